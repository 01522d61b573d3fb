//! `flockfield train field`: trains a network that moves particles onto a shape.

use std::path::PathBuf;
use std::time::Instant;

use flockfield::io::Guard;
use flockfield::rule::FieldForm;
use flockfield::shape::{Coupling, Landing, Shape};
use flockfield::train::{FieldOptions, FieldWeights, train_field};
use flockfield::{Result, block_on};
use serde_json::json;

use crate::cli::{open_gpu, print, print_status, progress_bar, rounded, whole_number, with_flag_names};

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Target {
    /// Text, in which \n starts a new line
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,

    /// An SVG, as a browser shows it
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// The subject of a PNG, JPEG, WebP or GIF
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,

    /// A CSV with the columns x and y, or an npy of (points, 2)
    #[arg(long, value_name = "FILE")]
    points: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct TrainField {
    #[command(flatten)]
    target: Target,

    /// An installed font's name, such as "Arial Bold", or a TTF, OTF or WOFF file [default: DejaVu Sans, which is built in]
    #[arg(long, conflicts_with_all = ["svg", "image", "points"])]
    font: Option<String>,

    /// The weight file to write
    #[arg(short, long, value_name = "FILE.safetensors")]
    output: PathBuf,

    /// What to train: a velocity field v(x, t), or a map from each start point, whose paths may cross; auto keeps the
    /// field if it is accurate enough
    #[arg(long, default_value = "auto", value_parser = ["auto", "field", "map"])]
    form: String,

    /// Fill the shape instead of tracing its outline
    #[arg(long)]
    fill: bool,

    /// How start points are matched with target points: along each contour, at random, or by minibatch optimal
    /// transport
    #[arg(long, default_value = "paired", value_parser = ["paired", "independent", "transport"])]
    coupling: String,

    /// Skip phase alignment (for demonstration: paths cross and the result is worse)
    #[arg(long)]
    no_align_phase: bool,

    /// Start from this field's source points and weights, so that the two fields can be blended
    #[arg(long, value_name = "FILE.safetensors")]
    from: Option<PathBuf>,

    /// With --from, keep only the source points, and start from new weights
    #[arg(long, requires = "from")]
    fresh: bool,

    /// Train the field to correct particles that start this far from its source points, in cap heights
    #[arg(long, value_name = "DISTANCE")]
    noise: Option<f32>,

    /// The hidden layers, which all have the same width [default: 64,64]
    #[arg(long, value_name = "WIDTH,...", value_delimiter = ',', conflicts_with = "from")]
    hidden: Option<Vec<usize>>,

    /// The number of optimiser steps
    #[arg(long, value_name = "N", value_parser = whole_number::<u32>)]
    steps: Option<u32>,

    /// The random seed for the samples and the initial weights
    #[arg(long, default_value = "0")]
    seed: u32,

    /// Use none of the device's optional features
    #[arg(long)]
    portable: bool,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

impl TrainField {
    pub(super) fn run(self) -> Result<()> {
        let Target { svg, image, points, .. } = &self.target;
        let font = self.font.as_ref().map(PathBuf::from);
        let mut files = Guard::new([svg, image, points, &font, &self.from].into_iter().flatten());
        let options = self.options()?;
        let output = super::create(&self.output, &mut files)?;
        let start_time = Instant::now();
        let shape = self.shape()?;
        let load_time = start_time.elapsed();
        let gpu = open_gpu(self.portable)?;

        let start_time = Instant::now();
        let trained = block_on(train_field(&gpu, &shape, &options, &mut progress_bar("steps")))?;
        let seconds = (load_time + start_time.elapsed()).as_secs_f64();
        output.finish_with(&trained.weights.to_bytes())?;

        let form = trained.weights.form().name();
        let unit = if self.target.text.is_some() { "cap height" } else { "the unit" };
        if let Some(landing) = trained.rejected_field_landing {
            log::info!("a true field landed worse ({landing}), so this is a map; --form field keeps the field");
        }
        print_status(format_args!("wrote {}", self.output.display()));
        let device_name = super::device_name(&gpu);
        if !self.json {
            let landing = trained.landing;
            let loss = trained.loss;
            return print(format_args!(
                "a {form}, trained in {seconds:.2} s on {device_name}, with a loss of {loss:.1e}\nlanding error in % of {unit}: {landing}"
            ));
        }
        let landing_json = |landing: Landing| {
            let [mean, p95, coverage] =
                [landing.mean, landing.p95, landing.coverage].map(|percent| rounded(percent.into()));
            json!({ "mean": mean, "p95": p95, "coverage": coverage })
        };
        print(json!({
            "form": form,
            "landing_percent": landing_json(trained.landing),
            "field_landing_percent": trained.rejected_field_landing.map(landing_json),
            "loss": trained.loss,
            "seconds": rounded(seconds),
            "trained_on": device_name,
            "f16": gpu.fast_paths().uses_f16(),
            "parts": trained.weights.parts(),
            "network": trained.weights.layer_sizes(),
        }))
    }

    fn shape(&self) -> Result<Shape> {
        match &self.target {
            Target { svg: Some(path), .. } => Shape::open_svg(path),
            Target { image: Some(path), .. } => Shape::open_image(path),
            Target { points: Some(path), .. } => Shape::open_points(path),
            Target { text, .. } => {
                Shape::text(&text.as_deref().unwrap_or_default().replace("\\n", "\n"), self.font.as_deref())
            }
        }
    }

    fn options(&self) -> Result<FieldOptions> {
        let mut options = FieldOptions::default();
        options.form = FieldForm::ALL.iter().copied().find(|form| form.name() == self.form).unwrap_or(options.form);
        options.coupling = match self.coupling.as_str() {
            "independent" => Coupling::Independent,
            "transport" => Coupling::Transport,
            _ => Coupling::Paired,
        };
        options.fill = self.fill;
        options.align_phase = !self.no_align_phase;
        options.hidden = self.hidden.clone();
        options.steps = self.steps;
        options.noise = self.noise;
        options.seed = self.seed;
        options.check().map_err(|error| {
            with_flag_names(error, &[["steps", "--steps"], ["noise", "--noise"], ["hidden", "--hidden"]])
        })?;
        options.parent = self.from.as_deref().map(FieldWeights::open).transpose()?;
        options.fine_tune = !self.fresh;
        Ok(options)
    }
}
