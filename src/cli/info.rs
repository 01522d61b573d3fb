//! `flockfield info`.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::print;
use super::source::Source;
use crate::engine::State;
use crate::settings::{KeyInfo, KeyKind, Value};
use crate::text::grouped;
use crate::{Result, Scene, gpu};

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
            (None, Some(name)) => keys(&self.source.choose(name)?.scene),
            (None, None) => machine()?,
        };
        if self.json { print(json) } else { print(text.join("\n")) }
    }
}

/// Writes the shaders, and says so as a line and as JSON.
fn shaders(folder: &Path) -> Result<(Vec<String>, Json)> {
    let count = super::shaders::write_all(folder)?;
    Ok((vec![format!("wrote {count} shaders to {}", folder.display())], json!({ "shaders": count, "folder": folder })))
}

/// The adapters and the built-in scenes, as lines and as JSON.
fn machine() -> Result<(Vec<String>, Json)> {
    let instance = gpu::instance();
    let chosen = pollster::block_on(gpu::choose_adapter(&instance, None)).map(|adapter| adapter.get_info());
    let (mut lines, mut adapters, mut scenes) = (vec!["Adapters".to_owned()], Vec::new(), Vec::new());
    for adapter in pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY)) {
        let (info, limits) = (adapter.get_info(), adapter.limits());
        let (in_use, software) =
            (chosen.as_ref().is_ok_and(|chosen| *chosen == info), info.device_type == wgpu::DeviceType::Cpu);
        let optional = [
            ("timestamps", wgpu::Features::TIMESTAMP_QUERY),
            ("subgroups", wgpu::Features::SUBGROUP),
            ("f16", wgpu::Features::SHADER_F16),
            ("cooperative matrices", wgpu::Features::EXPERIMENTAL_COOPERATIVE_MATRIX),
        ];
        let offered: Vec<_> =
            optional.iter().filter(|(_, bit)| adapter.features().contains(*bit)).map(|(name, _)| *name).collect();
        let fast_paths = gpu::FastPaths::of(&adapter).names();
        let (binding, particles) =
            (gpu::largest_binding(&limits), State::most(&limits, crate::particle::Layout::plain(2)));
        lines.extend([
            format!("  {}{}", gpu::name_of(&info), if in_use { "  (in use)" } else { "" }),
            format!(
                "    {}, {} {}{}",
                info.backend,
                info.driver,
                info.driver_info,
                if software { ", software" } else { "" }
            ),
            format!("    limits: {} MiB a binding, so at most {} particles", binding >> 20, grouped(particles)),
            format!("    offers: {}", if offered.is_empty() { "plain WebGPU".to_owned() } else { offered.join(", ") }),
            format!(
                "    fast paths: {}",
                if fast_paths.is_empty() {
                    "none; every kernel is plain WebGPU".to_owned()
                } else {
                    fast_paths.join(", ")
                }
            ),
        ]);
        adapters.push(json!({
            "name": gpu::name_of(&info),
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
        let (about, count) =
            (scene.settings().values.text("about"), scene.settings().values.number("particles.count") as u32);
        lines.push(format!("  {name:20}{:>10}  {about}", grouped(count)));
        scenes.push(json!({ "name": name, "particles": count, "about": about }));
    }
    Ok((lines, json!({ "version": env!("CARGO_PKG_VERSION"), "adapters": adapters, "scenes": scenes })))
}

/// Every key of a scene with its value and its help, as lines and as JSON.
fn keys(scene: &Scene) -> (Vec<String>, Json) {
    let params = scene.settings().params();
    let line = |param: &KeyInfo| {
        let value = scene.get(&param.key).map_or("is not set".to_owned(), |value| format!("= {value}"));
        let choices = match &param.kind {
            KeyKind::Choice(names) | KeyKind::Palette(names) => format!(" ({})", names.join(", ")),
            _ => String::new(),
        };
        format!("{} {value}\n    {}{choices}", param.key, param.help)
    };
    let entry = |param: &KeyInfo| (param.key.to_string(), scene.get(&param.key).map_or(Json::Null, to_json));
    (params.iter().map(line).collect(), Json::Object(params.iter().map(entry).collect()))
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Number(number) if number.fract() == 0.0 => json!(*number as i64),
        Value::Number(number) => json!(number),
        Value::Flag(flag) => json!(flag),
        Value::Text(text) => json!(text),
        Value::List(items) => items.iter().map(to_json).collect(),
    }
}
