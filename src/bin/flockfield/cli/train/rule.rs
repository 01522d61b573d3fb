//! `flockfield train rule`: learns a rule from a scene or from recorded tracks.

use std::path::{Path, PathBuf};
use std::time::Instant;

use flockfield::experiment::{Behaviour, Calibration};
use flockfield::io::{Guard, Output};
use flockfield::rule::Arena;
use flockfield::train::{BestBoids, Examples, RuleNetwork, RuleOptions, TrackOptions, TrackedFlock, Tracks};
use flockfield::{Error, Gpu, Result, block_on};
use serde_json::{Map, Value as Json, json};

use crate::cli::source::Source;
use crate::cli::{merge_json, print, print_status, progress_bar, rounded, with_flag_names};
use crate::text::counted;

/// The relative difference beyond which a file's own frame rate contradicts `--fps`.
const FPS_TOLERANCE: f64 = 0.02;

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct TrainRule {
    /// The scene whose rule is to be imitated: a built-in name, a file or a link
    #[arg(long, required_unless_present = "tracks", conflicts_with = "tracks")]
    scene: Option<String>,
    /// Change a key of that scene
    #[arg(long, value_name = "KEY=VALUE", requires = "scene")]
    set: Vec<String>,
    /// Recorded positions: a tracker's CSV, a folder with a file for each animal, or an npy of (frames, particles, axes)
    #[arg(long, value_name = "FILE", requires_all = ["radius", "fps"])]
    tracks: Option<PathBuf>,
    /// Which columns to read, by name or by number, as in frame=slice,id=cell,x=XM,y=YM. The others are found by name
    #[arg(long, value_name = "ROLE=COLUMN,...", requires = "tracks")]
    columns: Option<String>,
    /// The neighbour radius, in the same units as the tracks
    #[arg(long, value_name = "R", requires = "tracks", value_parser = positive)]
    radius: Option<f32>,
    /// The number of frames per unit of time, as the file numbers them
    #[arg(long, value_name = "HZ", requires = "tracks", value_parser = positive)]
    fps: Option<f32>,
    /// The size of the world, if it wraps
    #[arg(long, value_name = "WxH", requires = "tracks", value_delimiter = 'x', value_parser = positive)]
    wrap: Vec<f32>,
    /// Smooth the tracks over about this many frames on each side, to reduce noise
    #[arg(long, value_name = "FRAMES", requires = "tracks", value_parser = positive)]
    smooth: Option<f32>,
    /// Measure each acceleration over this many frames on each side; 0 inverts one step exactly [default: chosen from the tracks]
    #[arg(long, value_name = "FRAMES", requires = "tracks")]
    window: Option<u32>,
    /// The shape of the wall that the animals see; auto takes the one that explains their motion best
    #[arg(long, default_value = "auto", requires = "tracks", value_parser = ["auto", "none", "box", "round"])]
    arena: String,
    /// Draw the distributions of speed, nearest distance, alignment and milling, for the recording and the learned rule
    #[arg(long, value_name = "FILE.png", requires_all = ["tracks", "output"])]
    png: Option<PathBuf>,
    /// The weight file to write. With --tracks, a scene and its initial state are written beside it
    #[arg(short, long, value_name = "FILE.safetensors", required_unless_present = "examples_out")]
    output: Option<PathBuf>,
    /// Write the training examples, for a script such as examples/train_rule.py. Without --output, nothing is trained
    #[arg(long, value_name = "FILE.npz")]
    examples_out: Option<PathBuf>,
    /// A spline in distance, or two perceptrons; auto keeps the spline if it fits within 0.03, or else the better one
    #[arg(long, default_value = "auto", value_parser = ["auto", "spline", "mlp"])]
    network: String,
    /// The hidden layers of the perceptron that sees one neighbour [default: 32,32]
    #[arg(long, value_name = "WIDTH,...", value_delimiter = ',')]
    psi: Option<Vec<usize>>,
    /// The number of that perceptron's outputs [default: 16]
    #[arg(long, value_name = "N")]
    message: Option<usize>,
    /// The hidden layers of the perceptron that sees the pooled messages [default: 64,64]
    #[arg(long, value_name = "WIDTH,...", value_delimiter = ',')]
    phi: Option<Vec<usize>>,
    /// The network's architecture: rotation-equivariant, or plain Deep Sets
    #[arg(long, default_value = "equivariant", value_parser = ["equivariant", "plain"])]
    form: String,
    /// Whether the spline sees velocities and angles as well as distance, which is slower to run. On or off chooses the spline
    #[arg(long, default_value = "auto", value_parser = ["auto", "on", "off"])]
    gate: String,
    /// Run the WGSL that a link holds
    #[arg(long, requires = "scene")]
    allow_code: bool,
    /// The number of optimiser iterations [default: 60 for the spline, 12000 for perceptrons]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100_000))]
    steps: Option<u32>,
    /// The random seed for the examples and the initial weights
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

/// The output files for a scene that runs a learned rule beside its recording.
struct Replay {
    scene: Output,
    start: Output,
}

impl Replay {
    /// Creates the files beside the weight file.
    fn create(weights: &Path, files: &mut Guard) -> Result<Self> {
        let scene = weights.with_extension("toml");
        let start = weights.with_extension("start.csv");
        // Only a scene that this command wrote may be replaced.
        if std::fs::read(&scene).is_ok_and(|bytes| !String::from_utf8_lossy(&bytes).contains("kind = \"tracks\"")) {
            let cause = "the scene for the result would replace this file; give the weights another name";
            return Err(Error::input(scene.display(), cause));
        }
        Ok(Self { scene: files.create(&scene)?, start: files.create(&start)? })
    }
}

impl TrainRule {
    pub(super) fn run(self) -> Result<()> {
        let load = |name: &String| {
            Source { scene: Some(name.clone()), set: self.set.clone(), allow_code: self.allow_code }.load(name)
        };
        let scene = self.scene.as_ref().map(load).transpose()?;
        let mut files = Guard::new(scene.iter().flat_map(|loaded| loaded.scene.inputs()).chain(self.tracks.clone()));
        let options = self.options()?;
        let output = self.output.as_ref().map(|path| super::create(path, &mut files)).transpose()?;
        let examples_out =
            self.examples_out.as_ref().map(|path| super::create_as(path, "npz", &mut files)).transpose()?;
        let png = self.png.as_ref().map(|path| super::create_as(path, "png", &mut files)).transpose()?;
        let flock = self.tracks.as_deref().map(|path| self.flock(path)).transpose()?;
        let replay =
            flock.as_ref().and(self.output.as_deref()).map(|path| Replay::create(path, &mut files)).transpose()?;
        let gpu = Gpu::open()?;
        let start_time = Instant::now();
        let examples = match (scene, &flock) {
            (Some(loaded), _) => block_on(Examples::from_scene(&gpu, &loaded.scene, self.seed))?,
            (_, Some(flock)) => flock.examples(self.seed),
            _ => return Err(Error::input("train rule", "give --scene or --tracks")),
        };
        if let Some(file) = examples_out {
            let path = file.path().to_owned();
            file.finish_with(&block_on(examples.to_npz(&gpu, options.plain))?)?;
            print_status(format_args!("wrote {}", path.display()));
        }
        let Some(output) = output else {
            return if self.json { print(json!({ "examples_out": self.examples_out })) } else { Ok(()) };
        };
        let trained = block_on(examples.train_with(&gpu, options, &mut progress_bar("steps")))?;
        let seconds = start_time.elapsed().as_secs_f64();
        let weights_path = output.path().to_owned();
        output.finish_with(&trained.weights().to_bytes())?;
        print_status(format_args!("wrote {}", weights_path.display()));

        let network = trained.weights().network();
        let device_name = super::device_name(&gpu);
        let has_gate = trained.weights().has_gate();
        let count = examples.fitted_count();
        let errors: Map<_, _> =
            trained.errors().iter().map(|&(kind, error)| (kind.replace(' ', "_"), json!(error))).collect();
        let mut report = json!({
            "form": self.form,
            "network": network.name(),
            "gate": has_gate,
            "examples": count,
            "held_out_examples": examples.held_out_count(),
            "errors": errors,
            "warning": trained.warning(),
            "seconds": rounded(seconds),
            "trained_on": device_name,
        });
        let errors: Vec<_> = trained.errors().iter().map(|(kind, error)| format!("{error:.3} {kind}")).collect();
        let mut text = format!(
            "the {} form{}, fitted to {count} examples in {seconds:.2} s on {device_name}\nrelative error: {}",
            self.form,
            match network {
                RuleNetwork::Mlp => " with perceptrons",
                _ if has_gate => " with a gate",
                _ => "",
            },
            errors.join(", ")
        );
        if let Some((flock, Replay { scene, start })) = flock.zip(replay) {
            let (baseline_json, lines) = baselines(examples.best_boids());
            let calibration = block_on(Calibration::run(&gpu, &flock, &trained.weights(), &mut progress_bar("runs")))?;
            let (behaviour_json, table) = behaviour(&flock, &calibration);
            let scene_path = scene.path().to_owned();
            report = merge_json(report, behaviour_json);
            report = merge_json(report, baseline_json);
            report = merge_json(report, json!({ "scene": scene_path }));
            text += &(lines + &table);
            let mut replay = flock.scene(&weights_path, start.path())?;
            calibration.apply(&mut replay)?;
            flock.write_initial_state(start)?;
            replay.write(scene)?;
            print_status(format_args!("wrote {}, which runs the rule beside the recording", scene_path.display()));
            if let Some((file, path)) = png.zip(self.png) {
                calibration.figure().write_png(file)?;
                print_status(format_args!("wrote {}", path.display()));
            }
        }
        if self.json { print(report) } else { print(text) }
    }

    fn options(&self) -> Result<RuleOptions> {
        let mut options = RuleOptions::default();
        let network = RuleNetwork::ALL.iter().find(|network| network.name() == self.network);
        options.network = network.copied().unwrap_or(options.network);
        options.plain = self.form == "plain";
        options.gate = (self.gate != "auto").then_some(self.gate == "on");
        options.psi = self.psi.clone().unwrap_or(options.psi);
        options.message = self.message.unwrap_or(options.message);
        options.phi = self.phi.clone().unwrap_or(options.phi);
        options.seed = self.seed;
        options.iterations = self.steps;
        let has_shape = self.psi.is_some() || self.message.is_some() || self.phi.is_some();
        if has_shape && (options.network == RuleNetwork::Spline || options.gate.is_some()) {
            return Err(Error::input(
                "--psi, --message and --phi",
                "they shape the perceptrons, and a spline has none",
            ));
        }
        let flags = [["gate", "--gate"], ["psi", "--psi"], ["message", "--message"], ["phi", "--phi"]];
        options.check().map_err(|error| with_flag_names(error, &flags))?;
        Ok(options)
    }

    /// Reads the tracks at `path`.
    fn flock(&self, path: &Path) -> Result<TrackedFlock> {
        let tracks =
            self.columns.as_deref().unwrap_or_default().parse().and_then(|columns| Tracks::open_with(path, &columns));
        let tracks = tracks.map_err(|error| with_flag_names(error, &[["columns", "--columns"]]))?;
        for note in tracks.notes() {
            log::info!("{}: {note}", path.display());
        }
        let fps = f64::from(self.fps.unwrap_or_default());
        // A column of times may be in milliseconds.
        let agrees = |stated: f64| [stated, 1e3 * stated].iter().any(|rate| (rate / fps - 1.0).abs() < FPS_TOLERANCE);
        if let Some(stated) = tracks.stated_fps().filter(|&stated| !agrees(stated)) {
            log::warn!("{} has {} frames per unit of time, but --fps {fps} is used", path.display(), rounded(stated));
        }
        let frames = counted(tracks.frames() as u64, "frame");
        print_status(format_args!(
            "read {frames} of {} in {}D",
            counted(tracks.particles() as u64, "track"),
            tracks.axes()
        ));
        if self.wrap.is_empty() && tracks.jumps() > 0 {
            log::warn!(
                "{} across most of the recording's extent. If the world wraps, give --wrap; an array must be \
                 (frames, particles, axes)",
                counted(tracks.jumps() as u64, "jump")
            );
        }

        let mut options = TrackOptions::new(self.radius.unwrap_or_default(), self.fps.unwrap_or_default());
        options.wrap = Some(self.wrap.clone()).filter(|sides| !sides.is_empty());
        options.smoothing = self.smooth.unwrap_or_default();
        options.window = self.window;
        options.arena = Arena::ALL.iter().copied().find(|arena| arena.name() == self.arena);
        let flags = [["wrap", "--wrap"], ["smoothing", "--smooth"], ["window", "--window"], ["arena", "--arena"]];
        let flock = TrackedFlock::new(tracks, options).map_err(|error| with_flag_names(error, &flags))?;
        if self.window.is_none() && flock.window() > 0 {
            let frames = counted(flock.window(), "frame");
            log::info!("the tracks are noisy or have a low frame rate, so accelerations span {frames} on each side");
        }
        Ok(flock)
    }
}

/// Reports how the recording and the learned rule behave, as JSON and as text.
fn behaviour(flock: &TrackedFlock, calibration: &Calibration) -> (Json, String) {
    let Calibration { push, noise, noise_time, recorded, learned, .. } = calibration;
    let means = |group: &Behaviour| Behaviour::NAMES.into_iter().zip(group.means()).collect::<Json>();
    let arena = flock.arena().name();
    let json = json!({
        "window": flock.window(),
        "arena": arena,
        "calibration": { "push": push, "noise": noise, "noise_time": noise_time },
        "behaviour": { "recorded": means(recorded), "learned": means(learned) },
    });
    let row =
        |label: &str, cells: [String; 4]| format!("\n{label:10}{}", cells.map(|cell| format!("{cell:>12}")).concat());
    let mut text = format!("\nits own run, with arena {arena}, push {push} and noise {noise}:");
    text += &row("", Behaviour::NAMES.map(str::to_owned));
    for (label, group) in [("recorded", recorded), ("learned", learned)] {
        text += &row(label, group.means().map(|mean| format!("{mean:.4}")));
    }
    (json, text)
}

/// Reports two baselines, as JSON and as text: predicting zero, and the written boids rule that fits best.
fn baselines(boids: BestBoids) -> (Json, String) {
    let BestBoids { error, separation, alignment, cohesion, separation_fraction, min_distance_fraction, .. } = boids;
    let json = json!({
        // Errors are relative to the size of the target, so this is 1 by definition.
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
