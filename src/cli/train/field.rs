//! `flockfield train field`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use glam::Vec2;
use serde_json::json;

use crate::cli::timings::rounded;
use crate::cli::{print, progress_bar, say, whole};
use crate::formats::state::{self, Expected};
use crate::formats::weights;
use crate::io;
use crate::nn::Form;
use crate::shape::{Coupling, IMAGE_MEBIBYTES, Landing, SVG_MEBIBYTES, Sampling, Shape};
use crate::train::field::{self as train, MAX_STEPS, Request};
use crate::{Error, Gpu, Result};

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Target {
    /// Text, in which \n starts a new line
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,

    /// The paths of an SVG
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// The silhouette in a PNG or a JPEG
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

    /// An installed font's name, or a font file [default: DejaVu Sans, which is built in]
    #[arg(long, conflicts_with_all = ["svg", "image", "points"])]
    font: Option<String>,

    /// The weight file to write
    #[arg(short, long, value_name = "FILE.safetensors")]
    output: PathBuf,

    /// A true field v(x, t); a map from each start, whose paths may cross; or the field if it lands well
    #[arg(long, default_value = "auto", value_parser = ["auto", "field", "map"])]
    form: String,

    /// Fill the shape, in place of tracing its outline
    #[arg(long)]
    fill: bool,

    /// Which start goes with which target: along each contour, at random, or by minibatch optimal transport
    #[arg(long, default_value = "paired", value_parser = ["paired", "independent", "transport"])]
    coupling: String,

    /// Leave each ellipse unturned, to see why it is turned
    #[arg(long)]
    no_align_phase: bool,

    /// Begin from this field's source and weights, so that the two blend
    #[arg(long, value_name = "FILE.safetensors")]
    from: Option<PathBuf>,

    /// With --from, keep only its source, and begin from new weights
    #[arg(long, requires = "from")]
    fresh: bool,

    /// Train a field to bring back particles that start this far off its source, in cap heights
    #[arg(long, value_name = "DISTANCE")]
    noise: Option<f32>,

    /// The optimiser's steps
    #[arg(long, value_name = "N", value_parser = whole::<u32>)]
    steps: Option<u32>,

    /// Decides the samples and the first weights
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
        let inputs = [svg, image, points, &self.font.as_ref().map(PathBuf::from)].map(Clone::clone);
        let (request, output) =
            (self.request()?, super::create(&self.output, &Vec::from_iter(inputs.into_iter().flatten()))?);
        let began = Instant::now();
        let shape = self.shape()?;
        let reading = began.elapsed();
        let gpu = Gpu::open_with(!self.portable)?;

        let (began, bar) = (Instant::now(), progress_bar(0, "steps"));
        let trained =
            pollster::block_on(train::train(&gpu, &shape, &request, &mut |report| super::show(&bar, report)))?;
        let (trained, seconds) = (trained.ok_or(Error::Cancelled)?, (reading + began.elapsed()).as_secs_f64());
        bar.finish_and_clear();
        output.finish_with(&weights::field::to_bytes(&trained.field))?;

        let (form, unit) =
            (trained.field.form.name(), if self.target.text.is_some() { "cap height" } else { "the unit" });
        if let Some(field) = trained.passed_over {
            say(format_args!(
                "note: a true field landed worse ({}), so this is a map; --form field keeps the field",
                field.describe()
            ));
        }
        say(format_args!("wrote {}", self.output.display()));
        let trainer = super::trainer(&gpu);
        if !self.json {
            let (landing, loss) = (trained.landing.describe(), trained.loss);
            return print(format_args!(
                "a {form}, trained in {seconds:.2} s on {trainer}, with a loss of {loss:.1e}\nlanding error in % of {unit}: {landing}"
            ));
        }
        let figures = |landing: Landing| {
            let [mean, p95, coverage] =
                [landing.mean, landing.p95, landing.coverage].map(|percent| rounded(percent.into()));
            json!({ "mean": mean, "p95": p95, "coverage": coverage })
        };
        print(json!({
            "form": form,
            "landing_percent": figures(trained.landing),
            "field_landing_percent": trained.passed_over.map(figures),
            "loss": trained.loss,
            "seconds": rounded(seconds),
            "trained_on": trainer,
            "f16": gpu.has_matrix_units(),
            "parts": trained.field.source.len(),
            "network": trained.field.network.sizes,
        }))
    }

    fn shape(&self) -> Result<Shape> {
        match &self.target {
            Target { svg: Some(path), .. } => Shape::svg(path, &io::read_within(path, SVG_MEBIBYTES)?),
            Target { image: Some(path), .. } => Shape::image(path, &io::read_within(path, IMAGE_MEBIBYTES)?),
            Target { points: Some(path), .. } => {
                let rows =
                    state::read(path, Expected { layout: crate::particle::Layout::plain(2), species: u32::MAX })?;
                let points: Vec<_> = rows.iter().map(|row| Vec2::from_slice(&row.position)).collect();
                Shape::points(&path.display().to_string(), &points)
            }
            Target { text, .. } => {
                Shape::text(&text.as_deref().unwrap_or_default().replace("\\n", "\n"), self.font.as_deref())
            }
        }
    }

    fn request(&self) -> Result<Request> {
        if self.steps.is_some_and(|steps| !(1..=MAX_STEPS).contains(&steps)) {
            return Err(Error::input("--steps", format!("it must be from 1 to {MAX_STEPS}")));
        }
        if self.noise.is_some_and(|noise| !(0.0..=1.0).contains(&noise)) {
            return Err(Error::input("--noise", "it must be from 0 to 1"));
        }
        let coupling = match self.coupling.as_str() {
            "independent" => Coupling::Independent,
            "transport" => Coupling::Transport,
            _ => Coupling::Paired,
        };
        Ok(Request {
            sampling: Sampling {
                seed: self.seed,
                fill: self.fill,
                align_phase: !self.no_align_phase,
                coupling,
                ..Sampling::default()
            },
            form: Form::named(&self.form),
            steps: self.steps,
            noise: self.noise,
            parent: self.from.as_deref().map(weights::field::read).transpose()?.map(Arc::new),
            fine_tune: !self.fresh,
        })
    }
}
