//! The command line. Results go to standard output; progress and notes go to standard error.

mod bench;
mod info;
mod outputs;
mod run;
mod source;
mod timings;
mod train;

use std::io::Write;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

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
    /// Time a standard workload, and check its result against the CPU
    Bench(bench::Bench),
    /// List the adapters, their limits and the built-in scenes, or a scene's keys
    Info(info::Info),
}

impl Arguments {
    fn run(self) -> Result<()> {
        match self.command {
            Some(Command::Run(run)) => run.run(),
            Some(Command::Train(train)) => train.run(),
            Some(Command::Bench(bench)) => bench.run(),
            Some(Command::Info(info)) => info.run(),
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
    let source::Chosen { scene, may_shrink } = source.choose("boids")?;
    crate::viewer::show(scene, may_shrink)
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
fn progress_bar(steps: u64) -> ProgressBar {
    let template = "{bar:40.cyan/blue} {human_pos}/{human_len} steps, {eta} left  {msg}";
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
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
