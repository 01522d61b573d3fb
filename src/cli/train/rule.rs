//! `flockfield train rule`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use glam::Vec3;
use serde_json::{Map, Value as Json, json};

use crate::cli::source::Source;
use crate::cli::timings::rounded;
use crate::cli::{print, progress_bar, say, with};
use crate::formats::{state, tracks, weights};
use crate::io::{self, Output};
use crate::particle::Layout;
use crate::simulation::AssetCache;
use crate::text::counted;
use crate::train::rule::tracks::{Boids, Motion, Reading};
use crate::train::rule::{self, Dataset, Request};
use crate::{Error, Gpu, Result, Scene, Value};

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct TrainRule {
    /// The scene whose rule is to be imitated: a built-in name, a file or a link
    #[arg(long, required_unless_present = "tracks", conflicts_with = "tracks")]
    scene: Option<String>,
    /// Change a key of that scene
    #[arg(long, value_name = "KEY=VALUE", requires = "scene")]
    set: Vec<String>,
    /// Recorded positions: an npy of (frames, particles, axes), or a CSV of frame, id, x, y
    #[arg(long, value_name = "FILE", requires_all = ["radius", "fps"])]
    tracks: Option<PathBuf>,
    /// How far a particle sees, in the tracks' own units
    #[arg(long, value_name = "R", requires = "tracks", value_parser = positive)]
    radius: Option<f32>,
    /// The frames in a unit of time
    #[arg(long, value_name = "HZ", requires = "tracks", value_parser = positive)]
    fps: Option<f32>,
    /// The size of the world, if it wraps
    #[arg(long, value_name = "WxH", requires = "tracks", value_delimiter = 'x', value_parser = positive)]
    wrap: Vec<f32>,
    /// Smooth the tracks over about this many frames to each side, against noise
    #[arg(long, value_name = "FRAMES", requires = "tracks", value_parser = positive)]
    smooth: Option<f32>,
    /// The weight file to write. From tracks, a scene and its opening are written beside it
    #[arg(short, long, value_name = "FILE.safetensors")]
    output: PathBuf,
    /// Rotation-equivariant, or plain Deep Sets
    #[arg(long, default_value = "equivariant", value_parser = ["equivariant", "plain"])]
    form: String,
    /// Whether psi sees velocities and angles as well as distance, which is slower to run
    #[arg(long, default_value = "auto", value_parser = ["auto", "on", "off"])]
    gate: String,
    /// The optimiser's iterations
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    steps: Option<u32>,
    /// Decides the examples and the first weights
    #[arg(long, default_value = "0")]
    seed: u32,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn positive(text: &str) -> Result<f32, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|number| (1e-6..=1e9).contains(number))
        .ok_or_else(|| "it must be a number from 1e-6 to 1e9".to_owned())
}

/// A recording, and the files that will run the rule learned from it.
struct Recorded {
    motion: Motion,
    scene: Output,
    start: Output,
}

impl TrainRule {
    pub(super) fn run(self) -> Result<()> {
        let inputs = self.scene.iter().map(PathBuf::from).chain(self.tracks.clone());
        let output = super::create(&self.output, &inputs.collect::<Vec<_>>())?;
        let scene = self
            .scene
            .as_ref()
            .map(|name| Source { scene: Some(name.clone()), set: self.set.clone() }.choose(name))
            .transpose()?;
        let recorded = self.tracks.as_deref().map(|path| self.recorded(path)).transpose()?;
        let gpu = Gpu::open()?;
        let (began, bar) = (Instant::now(), progress_bar(0, "steps"));
        let dataset = match (scene, recorded.as_ref().zip(self.tracks.as_ref())) {
            (Some(chosen), _) => {
                pollster::block_on(AssetCache::default().teacher(&gpu, &chosen.scene)?.dataset(&gpu, self.seed))?
            }
            (_, Some((recorded, path))) => recorded.motion.dataset(&path.display().to_string(), self.seed),
            _ => return Err(Error::input("train rule", "give --scene or --tracks")),
        };
        let gate = (self.gate != "auto").then_some(self.gate == "on");
        let request = Request { plain: self.form == "plain", gate, seed: self.seed, iterations: self.steps };
        let trained =
            pollster::block_on(rule::train(&gpu, &dataset, request, &mut |report| super::show(&bar, report)))?
                .ok_or(Error::Cancelled)?;
        let (seconds, trainer, gated) =
            (began.elapsed().as_secs_f64(), super::trainer(&gpu), trained.rule.design.gated);
        bar.finish_and_clear();
        output.finish_with(&weights::rule::to_bytes(&trained.rule))?;
        say(format_args!("wrote {}", self.output.display()));

        let errors: Map<_, _> =
            trained.errors.iter().map(|&(kind, error)| (kind.replace(' ', "_"), json!(error))).collect();
        let examples = dataset.fitted().count();
        let mut report = json!({ "form": self.form, "gate": gated, "examples": examples, "errors": errors, "seconds": rounded(seconds), "trained_on": trainer });
        let mut text = format!(
            "the {} form{}, fitted to {examples} examples in {seconds:.2} s on {trainer}\nrelative error: {}",
            self.form,
            if gated { " with a gate" } else { "" },
            trained.describe()
        );
        if let Some(recorded) = recorded {
            let (more, lines) = baselines(&dataset);
            (report, text) = (with(with(report, more), json!({ "scene": recorded.scene.path() })), text + &lines);
            self.write_scene(recorded)?;
        }
        if self.json { print(report) } else { print(text) }
    }

    fn recorded(&self, path: &Path) -> Result<Recorded> {
        let recording = tracks::read(path)?;
        if ![0, recording.axes].contains(&self.wrap.len()) {
            return Err(Error::input(
                "--wrap",
                format!("it has {} sides, and the tracks have {} axes", self.wrap.len(), recording.axes),
            ));
        }
        if self.smooth.is_some_and(|frames| frames > 100.0) {
            return Err(Error::input("--smooth", "the most is 100 frames"));
        }
        let (frames, particles) =
            (counted(recording.frames() as u64, "frame"), counted(recording.particles as u64, "track"));
        say(format_args!("read {frames} of {particles} in {}D", recording.axes));
        if self.wrap.is_empty() && recording.leaps() > 0 {
            say(format_args!(
                "warning: {} across most of the recording's extent. If the world wraps, give --wrap; an array must be (frames, particles, axes)",
                counted(recording.leaps() as u64, "leap")
            ));
        }
        let wrap = (!self.wrap.is_empty())
            .then(|| std::array::from_fn(|axis| self.wrap.get(axis).copied().unwrap_or_default()).into());
        let reading = Reading {
            radius: self.radius.unwrap_or_default(),
            fps: self.fps.unwrap_or_default(),
            wrap,
            smoothing: self.smooth.unwrap_or_default(),
        };
        let (scene, start) = (self.output.with_extension("toml"), self.output.with_extension("start.csv"));
        if io::read_text(&scene).is_ok_and(|text| !text.contains("kind = \"tracks\"")) {
            return Err(Error::input(
                scene.display(),
                "the scene for the result would replace this file; give the weights another name",
            ));
        }
        super::guard::spare_inputs(&start, &[path.to_owned()])?;
        Ok(Recorded {
            motion: Motion::new(&path.display().to_string(), recording, reading)?,
            scene: Output::create(&scene)?,
            start: Output::create(&start)?,
        })
    }

    /// A scene that starts as the recording does, and replays that beside it.
    fn write_scene(&self, Recorded { motion, scene: output, start }: Recorded) -> Result<()> {
        let (axes, radius) = (motion.recording.axes, self.radius.unwrap_or_default());
        let [low, high] = motion.recording.bounds();
        let origin = if self.wrap.is_empty() { low } else { Vec3::ZERO };
        let size = if self.wrap.is_empty() {
            (high - low).max(Vec3::splat(radius)).to_array().to_vec()
        } else {
            self.wrap.clone()
        };

        let point = |floats: &[f32]| Value::from(floats[..axes].to_vec());
        let path = |path: &Path| Value::from(&*path.to_string_lossy());
        let [slowest, fastest] = [0, 1].map(|end| Value::from(motion.limits[end].unwrap_or(motion.usual_speeds[end])));
        let mut scene = Scene::parse(
            "rule.kind = 'learned'\nview = { outline = true, tile = false, trails = 4, size = 1.5, zoom = 0.95 }",
        )?;
        scene.set_all([
            ("world.size", point(&size)),
            ("world.boundary", if self.wrap.is_empty() { "bounce" } else { "wrap" }.into()),
            ("particles.from", path(start.path())),
            ("rule.weights", path(&self.output)),
            ("motion.dt", (1.0 / f64::from(self.fps.unwrap_or_default())).into()),
            ("motion.min_speed", slowest),
            ("motion.max_speed", fastest),
            ("beside.kind", "tracks".into()),
            ("beside.tracks", path(self.tracks.as_deref().unwrap_or(Path::new("")))),
            ("beside.origin", point(&origin.to_array())),
        ])?;
        let mut particles = (1..motion.recording.frames())
            .map(|frame| motion.frame(frame))
            .find(|frame| !frame.is_empty())
            .unwrap_or_default();
        particles.iter_mut().for_each(|particle| particle.position = (Vec3::from(particle.position) - origin).into());
        state::write(start, Layout::plain(axes), &particles)?;
        let (text, place) = (scene.moved_to(output.path()).to_string(), output.path().display().to_string());
        output.finish_with(text.as_bytes())?;
        say(format_args!("wrote {place}, which runs the rule beside the recording"));
        Ok(())
    }
}

/// The errors of predicting zero and of the written boids that fit best, as JSON and as lines.
fn baselines(dataset: &Dataset) -> (Json, String) {
    let boids = Boids::fit(dataset);
    let error =
        dataset.errors(|sample| boids.predict(sample, dataset.radius)).first().map_or(f64::NAN, |&(_, error)| error);
    let (Boids { separation_fraction, min_distance_fraction, .. }, [separation, alignment, cohesion]) =
        (boids, boids.weights.to_array());
    let json = json!({
        "zero_error": 1.0,
        "boids": {
            "error": error,
            "separation": separation,
            "alignment": alignment,
            "cohesion": cohesion,
            "separation_fraction": separation_fraction,
            "min_distance_fraction": min_distance_fraction,
        },
    });
    let weights = format!(
        "separation {separation:.4e} within {separation_fraction} radii, alignment {alignment:.4}, cohesion {cohesion:.4}"
    );
    (json, format!("\npredicting zero: 1.000\nthe best written boids: {error:.3} ({weights})"))
}
