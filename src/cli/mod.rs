//! The command line. Results go to standard output; progress and notes go to standard error.

mod bench;
mod compare;
mod discover;
mod guard;
mod info;
mod interrupt;
mod journey;
mod new;
mod numbers;
mod outputs;
mod paths;
mod run;
mod shaders;
mod shards;
mod source;
mod sweep;
mod timings;
mod train;
#[cfg(feature = "viewer")]
mod view;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use numbers::{at_least_one, picture_size, whole};
use serde_json::Value as Json;

use crate::analysis::{STATISTICS, Statistic, Summary};
use crate::stack::with_deep_stack;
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
    /// Record the viewer with its panels into a video, without a window, and report its frame times
    #[cfg(feature = "viewer")]
    RecordViewer(view::RecordViewer),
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
            #[cfg(feature = "viewer")]
            Some(Command::RecordViewer(record)) => record.run(),
            #[cfg(feature = "viewer")]
            None => view::show(&self.source),
            #[cfg(not(feature = "viewer"))]
            None => Err(Error::Device(
                "this build has no viewer; build it with the `viewer` feature, or use `flockfield run`".to_owned(),
            )),
        }
    }
}

/// Ends the program with clap's message. That takes a misspelt command for a scene, and does not know
/// that a scene with flags wants `run`.
fn explain(error: &clap::Error) -> ! {
    let command = Arguments::command();
    let names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
    let first = std::env::args_os().nth(1).unwrap_or_default().to_string_lossy().into_owned();
    if !error.use_stderr() || first.starts_with('-') || first == "help" || names.contains(&&*first) {
        error.exit();
    }
    let is_a_scene = std::path::Path::new(&first).exists() || crate::Scene::built_in_names().any(|name| name == first);
    match crate::text::nearest(&first, names).filter(|_| !is_a_scene) {
        Some(name) => say(format_args!("error: `{first}` is not a command; did you mean `{name}`?")),
        None => say(format_args!(
            "{error}\nWith no command, a scene opens in a window. For files, use `flockfield run {first}`."
        )),
    }
    std::process::exit(error.exit_code())
}

/// Runs the program. The exit status is 0 when done, 2 for bad input and 1 for anything else.
pub fn main() -> ExitCode {
    interrupt::listen();
    let arguments = Arguments::try_parse().unwrap_or_else(|error| explain(&error));
    // A window must be on the main thread. It has a deep stack of its own for reading files.
    let outcome = if arguments.command.is_none() { arguments.run() } else { with_deep_stack(|| arguments.run()) };
    if let Some((factor, longest)) = crate::gpu::longest_slowed_submission() {
        let seconds = longest.as_secs_f64();
        say(format_args!("note: on a GPU {factor} times slower, the longest submission would take {seconds:.2} s"));
    }
    outcome.map_or_else(
        |error| {
            say(format_args!("error: {error}"));
            ExitCode::from(if error.is_bad_input() { 2 } else { 1 })
        },
        |()| ExitCode::SUCCESS,
    )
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
