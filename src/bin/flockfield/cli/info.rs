//! `flockfield info`: lists adapters, built-in scenes, or the keys of a scene.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::print;
use super::source::Source;
use crate::text::grouped;
use flockfield::io::Output;
use flockfield::keys::{KeyInfo, KeyKind, Value};
use flockfield::{Result, Scene, Simulation, gpu};

#[derive(Debug, clap::Args)]
pub(super) struct Info {
    #[command(flatten)]
    source: Source,

    /// Write every shader that the engine can compose into this folder, as .wgsl files
    #[arg(long, value_name = "DIR", conflicts_with = "scene")]
    shaders: Option<PathBuf>,

    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Info {
    pub(super) fn run(self) -> Result<()> {
        let (text, json) = match (&self.shaders, &self.source.scene) {
            (Some(folder), _) => shaders(folder)?,
            (None, Some(name)) => keys(&self.source.to_read().load(name)?.scene),
            (None, None) => adapters_and_scenes()?,
        };
        if self.json { print(json) } else { print(text.join("\n")) }
    }
}

/// Writes every shader into `folder`, and returns a summary as lines of text and as JSON.
fn shaders(folder: &Path) -> Result<(Vec<String>, Json)> {
    super::guard::create_folder(folder)?;
    let shaders = flockfield::shaders::all()?;
    for (name, text) in &shaders {
        Output::create(&folder.join(name))?.finish_with(text.as_bytes())?;
    }
    let count = shaders.len();
    Ok((vec![format!("wrote {count} shaders to {}", folder.display())], json!({ "shaders": count, "folder": folder })))
}

/// Describes the adapters and the built-in scenes, as lines of text and as JSON.
fn adapters_and_scenes() -> Result<(Vec<String>, Json)> {
    let instance = gpu::instance();
    let chosen = pollster::block_on(gpu::choose_adapter(&instance, None)).map(|adapter| adapter.get_info());
    let mut lines = vec!["Adapters".to_owned()];
    let mut adapters = Vec::new();
    let mut scenes = Vec::new();
    for adapter in pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY)) {
        let info = adapter.get_info();
        let limits = adapter.limits();
        let in_use = chosen.as_ref().is_ok_and(|chosen| *chosen == info);
        let software = info.device_type == wgpu::DeviceType::Cpu;
        let optional = [
            ("timestamps", wgpu::Features::TIMESTAMP_QUERY),
            ("subgroups", wgpu::Features::SUBGROUP),
            ("f16", wgpu::Features::SHADER_F16),
            ("cooperative matrices", wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
        ];
        let offered: Vec<_> =
            optional.iter().filter(|(_, bit)| adapter.features().contains(*bit)).map(|(name, _)| *name).collect();
        let fast_paths = gpu::FastPaths::from_adapter(&adapter).names();
        let binding = gpu::max_binding_size(&limits);
        let particles = Simulation::max_boids(&limits);
        let in_use_note = if in_use { "  (in use)" } else { "" };
        let software_note = if software { ", software" } else { "" };
        let offered_text = if offered.is_empty() { "plain WebGPU".to_owned() } else { offered.join(", ") };
        let fast_paths_text =
            if fast_paths.is_empty() { "none; every kernel is plain WebGPU".to_owned() } else { fast_paths.join(", ") };
        lines.extend([
            format!("  {}{in_use_note}", gpu::adapter_name(&info)),
            format!("    {}, {} {}{software_note}", info.backend, info.driver, info.driver_info),
            format!("    limits: {} MiB per binding, so at most {} particles", binding >> 20, grouped(particles)),
            format!("    offers: {offered_text}"),
            format!("    fast paths: {fast_paths_text}"),
        ]);
        adapters.push(json!({
            "name": gpu::adapter_name(&info),
            "in_use": in_use,
            "backend": info.backend.to_string(),
            "driver": format!("{} {}", info.driver, info.driver_info),
            "software": software,
            "largest_binding_bytes": binding,
            "most_particles": particles,
            "features": offered,
            "fast_paths": fast_paths,
        }));
    }
    lines.extend(chosen.err().map(|error| format!("  {error}")));
    lines.push("\nBuilt-in scenes".to_owned());
    for name in Scene::built_in_names() {
        let scene = Scene::built_in(name)?;
        let about = scene.settings().about.as_deref().unwrap_or_default();
        // A scene with no count runs one of the sample organisms, which have the default size.
        let count = scene.settings().particles.count.unwrap_or(flockfield::train::GrowOptions::default().particles);
        lines.push(format!("  {name:20}{:>10}  {about}", grouped(count)));
        scenes.push(json!({ "name": name, "particles": count, "about": about }));
    }
    Ok((lines, json!({ "version": env!("CARGO_PKG_VERSION"), "adapters": adapters, "scenes": scenes })))
}

/// Describes every key of a scene with its value and its help, as lines of text and as JSON.
fn keys(scene: &Scene) -> (Vec<String>, Json) {
    let infos = scene.keys();
    let line = |info: &KeyInfo| {
        let value = scene.get(&info.key).map_or("is not set".to_owned(), |value| format!("= {value}"));
        let choices = match &info.kind {
            KeyKind::Choice(names) | KeyKind::Palette(names) => format!(" ({})", names.join(", ")),
            _ => String::new(),
        };
        format!("{} {value}\n    {}{choices}", info.key, info.help)
    };
    // The JSON also lists a renamed key under its former name, which other programs may still look for.
    let names = infos.iter().flat_map(|info| std::iter::once(info.key.clone()).chain(info.former_key()));
    let entry = |key: String| {
        let value = scene.get(&key).map_or(Json::Null, to_json);
        (key, value)
    };
    (infos.iter().map(line).collect(), Json::Object(names.map(entry).collect()))
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Number(number) if number.fract() == 0.0 => json!(*number as i64),
        Value::Number(number) => json!(number),
        Value::Flag(flag) => json!(flag),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
        _ => Json::Null,
    }
}
