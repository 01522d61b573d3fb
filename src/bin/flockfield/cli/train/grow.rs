//! `flockfield train grow`: trains particles to grow into a picture, and to heal it.

use std::path::PathBuf;
use std::time::Instant;

use flockfield::io::Guard;
use flockfield::train::{GrowOptions, GrowReport, GrowTarget, GrowTrainer, Likeness};
use flockfield::{Result, block_on};
use serde_json::json;

use crate::cli::{open_gpu, print, print_status, progress_bar, rounded, whole_number, with_flag_names};

#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
struct Target {
    /// The subject of a PNG, JPEG, WebP or GIF
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,

    /// An SVG, as a browser shows it
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,

    /// Text, in which \n starts a new line
    #[arg(long, allow_hyphen_values = true)]
    text: Option<String>,
}

#[derive(Debug, clap::Args)]
pub(in crate::cli) struct TrainGrow {
    #[command(flatten)]
    target: Target,

    /// An installed font's name, or a font file [default: DejaVu Sans, which is built in]
    #[arg(long, requires = "text")]
    font: Option<String>,

    /// The weight file to write
    #[arg(short, long, value_name = "FILE.safetensors")]
    output: PathBuf,

    /// The particles of one organism, a multiple of 32 up to 2048 [default: 1024, or 256 without a GPU]
    #[arg(long, value_name = "N", value_parser = whole_number::<u32>)]
    particles: Option<u32>,

    /// The units of the hidden layer, up to 128 [default: 128, or 64 without a GPU]
    #[arg(long, value_name = "N")]
    hidden: Option<usize>,

    /// The number of optimiser steps [default: 1500, or 1200 without a GPU]
    #[arg(long, value_name = "N", value_parser = whole_number::<u32>)]
    steps: Option<u32>,

    /// The random seed for the organisms and the initial weights
    #[arg(long, default_value = "0")]
    seed: u32,

    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

fn rows(report: &GrowReport) -> [(&'static str, Likeness); 3] {
    [("step_128", report.grown), ("step_1024", report.kept), ("healed", report.healed)]
}

pub(crate) fn to_json(report: &GrowReport) -> serde_json::Value {
    let entry =
        |(name, Likeness { psnr, overlap, .. })| (name, json!({ "psnr": rounded(psnr), "overlap": rounded(overlap) }));
    rows(report).map(entry).into_iter().collect()
}

impl TrainGrow {
    pub(super) fn run(self) -> Result<()> {
        let Target { image, svg, text } = &self.target;
        let font = self.font.as_ref().map(PathBuf::from);
        let output = super::create(&self.output, &mut Guard::new([image, svg, &font].into_iter().flatten()))?;
        let target = match image.as_ref().or(svg.as_ref()) {
            Some(path) => GrowTarget::open(path)?,
            None => GrowTarget::text(&text.as_deref().unwrap_or_default().replace("\\n", "\n"), self.font.as_deref())?,
        };
        let gpu = open_gpu(false)?;
        let mut options = GrowOptions::for_adapter(&gpu);
        options.particles = self.particles.unwrap_or(options.particles);
        options.hidden = self.hidden.unwrap_or(options.hidden);
        options.iterations = self.steps.unwrap_or(options.iterations);
        options.seed = self.seed;
        let flags = [["particles", "--particles"], ["hidden", "--hidden"], ["iterations", "--steps"]];
        options.check().map_err(|error| with_flag_names(error, &flags))?;

        let start_time = Instant::now();
        let mut trainer = GrowTrainer::new(&gpu, &target, &options)?;
        block_on(trainer.train(u32::MAX, &mut progress_bar("steps")))?;
        output.finish_with(&block_on(trainer.weights())?.to_bytes())?;
        let seconds = start_time.elapsed().as_secs_f64();
        print_status(format_args!("wrote {}", self.output.display()));

        let report = block_on(trainer.report())?;
        if !(report.kept.psnr >= 25.0 && report.kept.overlap >= 0.9) {
            log::warn!(
                "the organism is not much like its picture; give more --steps, or a simpler picture in one piece"
            );
        }
        let trained_on = super::device_name(&gpu);
        if self.json {
            let mut json = to_json(&report);
            json["particles"] = options.particles.into();
            json["seconds"] = json!(rounded(seconds));
            json["trained_on"] = trained_on.into();
            return print(json);
        }
        let line = |(name, Likeness { psnr, overlap, .. }): (&str, _)| {
            format!("\n{}: {psnr:.1} dB, overlap {overlap:.3}", name.replace('_', " "))
        };
        print(format_args!(
            "{} particles, trained in {seconds:.2} s on {}{}",
            options.particles,
            trained_on,
            rows(&report).map(line).concat()
        ))
    }
}
