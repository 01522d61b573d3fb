//! The command line. Results go to standard output; progress and notes go to standard error.

mod bench;
mod compare;
mod discover;
mod info;
mod journey;
mod new;
mod outputs;
mod run;
mod source;
mod study;
mod sweep;
mod timings;
mod train;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use serde_json::Value as Json;

use crate::analysis::{STATISTICS, Statistic, Summary};
use crate::render::LONGEST_SIDE;
use crate::{Error, Result};

/// Millions of interacting particles on the GPU, with the same bits on every run.
///
/// With no command, it shows SCENE in a window.
#[derive(Debug, Parser)]
#[command(name = "flockfield", version, max_term_width = 110, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    source: source::Source,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a scene without a window, and write pictures, video or data
    Run(Box<run::Run>),
    /// Train a network
    #[command(subcommand)]
    Train(train::Train),
    /// Hold learned rules to a scene's own
    Compare(compare::Compare),
    /// Search for Particle Life matrices that are worth a look
    Discover(discover::Discover),
    /// Measure statistics over a range of one key, and several seeds
    Sweep(sweep::Sweep),
    /// Print a short link that opens as the scene
    #[command(mut_arg("scene", |scene| scene.required(true)))]
    Share(source::Source),
    /// Write a scene and a rule in WGSL to start from
    New(new::New),
    /// Time a standard workload, and check its result against the CPU
    Bench(bench::Bench),
    /// List the adapters, their limits and the built-in scenes, or a scene's keys
    Info(info::Info),
    /// Print the script that makes a shell complete these commands
    Completions { shell: clap_complete::Shell },
}

impl Arguments {
    fn run(self) -> Result<()> {
        match self.command {
            Some(Command::Run(run)) => run.run(),
            Some(Command::Train(train)) => train.run(),
            Some(Command::Bench(bench)) => bench.run(),
            Some(Command::Info(info)) => info.run(),
            Some(Command::Compare(compare)) => compare.run(),
            Some(Command::Discover(discover)) => discover.run(),
            Some(Command::Sweep(sweep)) => sweep.run(),
            Some(Command::Share(source)) => print(source.choose("boids")?.scene.link()?),
            Some(Command::New(new)) => new.run(),
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "flockfield", &mut script);
                print(String::from_utf8_lossy(&script).trim_end())
            }
            None => view(&self.source),
        }
    }
}

/// Runs the program. The exit status is 0 when done, 2 for bad input and 1 for anything else.
pub fn main() -> ExitCode {
    Arguments::parse().run().map_or_else(
        |error| {
            say(format_args!("error: {error}"));
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        },
        |()| ExitCode::SUCCESS,
    )
}

#[cfg(feature = "viewer")]
fn view(source: &source::Source) -> Result<()> {
    use crate::viewer::{Opening, show};

    let is_snapshot =
        |path: &std::path::PathBuf| crate::disk::read(path).is_ok_and(|bytes| crate::files::snapshot::is_one(&bytes));
    match source
        .file()
        .filter(|path| source.set.is_empty() && (crate::disk::extension(path) == "safetensors" || is_snapshot(path)))
    {
        Some(path) => show(Opening::File(path)),
        None => source
            .choose("boids")
            .and_then(|source::Chosen { scene, may_shrink }| show(Opening::Scene(Box::new(scene), may_shrink))),
    }
}

#[cfg(not(feature = "viewer"))]
fn view(_source: &source::Source) -> Result<()> {
    Err(Error::Device(
        "this build has no viewer; build it with the `viewer` feature, or use `flockfield run`".to_owned(),
    ))
}

/// Writes a line to standard error. If that is closed there is nobody to tell.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// Writes the result. A reader that has seen enough and left, as `head` does, is no failure.
fn print(text: impl std::fmt::Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::io("standard output".as_ref(), error))
        }
        _ => Ok(()),
    }
}

/// A bar on standard error, if that is a terminal.
fn progress_bar(steps: u64, noun: &str) -> ProgressBar {
    let template = format!("{{bar:40.cyan/blue}} {{human_pos}}/{{human_len}} {noun}, {{eta}} left  {{msg}}");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(steps).with_style(style.progress_chars("━╸─"))
}

/// A whole number, which may be written 1000000, 1_000_000, 1e6, 1M or 1000k.
fn whole<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let digits = text.replace('_', "").replace(['k', 'K'], "e3").replace('M', "e6");
    let number = digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && *number >= 0.0);
    let number = number.ok_or("it must be a whole number, such as 600, 1e6 or 1M")?;
    T::try_from(number as u64).ok().filter(|_| number <= 1e15).ok_or_else(|| "it is too large".to_owned())
}

fn at_least_one<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    if whole::<u64>(text)? == 0 { Err("it must be at least 1".to_owned()) } else { whole(text) }
}

fn picture_size(text: &str) -> Result<[u32; 2], String> {
    let side = |side: &str| side.trim().parse().ok().filter(|side| (1..=LONGEST_SIDE).contains(side));
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or_else(|| format!("it must be WIDTHxHEIGHT, such as 1920x1080, with each side from 1 to {LONGEST_SIDE}"))
}

/// The keys of two objects together.
fn with(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// Each statistic by its name. A count is a whole number, and NaN is null.
fn statistics(summary: &Summary) -> Json {
    let entry = |(name, _, read): Statistic| match (name, read(summary)) {
        ("particles" | "clusters", count) if count.is_finite() => (name.to_owned(), Json::from(count as u64)),
        (_, number) => (name.to_owned(), Json::from(number)),
    };
    Json::Object(STATISTICS.into_iter().map(entry).collect())
}
