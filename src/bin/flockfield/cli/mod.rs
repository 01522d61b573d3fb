//! The command line. Results go to standard output; progress and notes go to standard error.

mod bench;
pub(crate) mod compare;
pub(crate) mod console;
mod discover;
mod export;
mod guard;
mod info;
mod interrupt;
mod live;
mod new;
mod numbers;
mod paths;
pub(crate) mod run;
mod shards;
pub(crate) mod source;
mod sweep;
pub(crate) mod train;
#[cfg(feature = "viewer")]
mod view;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};
use console::{print, print_status, progress_bar};
use numbers::{at_least_one, picture_size, whole_number};
use serde_json::Value as Json;

use crate::stack::with_large_stack;
use flockfield::analysis::{Statistic, Summary};
use flockfield::{Error, Gpu, Result};

/// Millions of interacting particles on the GPU, with bit-identical results on every run.
///
/// With no command, it shows SCENE in a window.
#[derive(Debug, Parser)]
#[command(name = "flockfield", version, max_term_width = 110, args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    source: source::Source,

    #[command(flatten)]
    live: live::Live,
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
    /// Compare learned rules with the scene's written rule
    Compare(compare::Compare),
    /// Search for interesting Particle Life matrices
    Discover(discover::Discover),
    /// Measure statistics over a range of values of one key, with several seeds
    Sweep(sweep::Sweep),
    /// Print a short link that opens the scene
    #[command(mut_arg("scene", |scene| scene.required(true)))]
    Share(source::Source),
    /// Write a web page that plays the scene, as a folder that any static host can serve
    Export(export::Export),
    /// Write a starter scene and a starter rule in WGSL
    New(new::New),
    /// Time a standard workload, and check its result against the CPU
    Bench(bench::Bench),
    /// List the adapters, their limits and the built-in scenes, or a scene's keys
    Info(info::Info),
    /// Print a shell completion script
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
            Some(Command::Share(source)) => print(source.to_read().load("boids")?.scene.link()?),
            Some(Command::Export(export)) => export.run(),
            Some(Command::New(new)) => new.run(),
            Some(Command::Completions { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "flockfield", &mut script);
                print(String::from_utf8_lossy(&script).trim_end())
            }
            #[cfg(feature = "viewer")]
            Some(Command::RecordViewer(record)) => record.run(),
            #[cfg(feature = "viewer")]
            None => view::show(&self.source, &self.live),
            #[cfg(not(feature = "viewer"))]
            None => Err(Error::Device(
                "this build has no viewer; build it with the `viewer` feature, or use `flockfield run`".to_owned(),
            )),
        }
    }
}

/// Prints a parsing error and ends the program.
///
/// Clap mistakes a misspelt command for a scene name, and does not know that most flags need `run`. This gives better
/// advice in those two cases.
fn exit_with_usage_error(error: &clap::Error, words: &[OsString]) -> ! {
    let command = Arguments::command();
    let names: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
    let first = words.get(1).cloned().unwrap_or_default().to_string_lossy().into_owned();
    if !error.use_stderr() || first.starts_with('-') || first == "help" || names.contains(&&*first) {
        error.exit();
    }
    let is_a_scene =
        std::path::Path::new(&first).exists() || flockfield::Scene::built_in_names().any(|name| name == first);
    match crate::text::nearest(&first, names).filter(|_| !is_a_scene) {
        Some(name) => print_status(format_args!("error: `{first}` is not a command; did you mean `{name}`?")),
        None => print_status(format_args!(
            "{error}\nWith no command, a scene opens in a window. For files, use `flockfield run {first}`."
        )),
    }
    std::process::exit(error.exit_code())
}

/// Runs the program with the words of its command line. It returns the exit status: 0 for success, 2 for bad input and 1 for any other failure.
pub(crate) fn run(words: &[OsString]) -> u8 {
    console::start_logging();
    interrupt::listen();
    let arguments = Arguments::try_parse_from(words).unwrap_or_else(|error| exit_with_usage_error(&error, words));
    // A window must run on the main thread. The viewer reads files on a worker thread that has a large stack.
    let outcome = if arguments.command.is_none() { arguments.run() } else { with_large_stack(|| arguments.run()) };
    if let Some((factor, longest)) = flockfield::gpu::longest_slowed_submission() {
        let seconds = longest.as_secs_f64();
        log::info!("on a GPU {factor} times slower, the longest submission would take {seconds:.2} s");
    }
    let Err(error) = outcome else { return 0 };
    // A command that was interrupted has already reported how far it got.
    if !matches!(error, Error::Cancelled) {
        print_status(format_args!("error: {error}"));
    }
    if error.is_bad_input() { 2 } else { 1 }
}

/// Opens the fastest adapter. With `portable`, only plain WebGPU kernels are used.
fn open_gpu(portable: bool) -> Result<Gpu> {
    if portable { Gpu::open_portable() } else { Gpu::open() }
}

/// Rewrites an error about a library option so that it names the flag. Each pair in `names` is `[option, flag]`.
fn with_flag_names(error: Error, names: &[[&str; 2]]) -> Error {
    let Error::Input { place, cause, .. } = &error else { return error };
    names.iter().find(|[option, _]| option == place).map(|[_, flag]| Error::input(flag, cause)).unwrap_or(error)
}

/// Rounds a number to six decimal places, for JSON output.
fn rounded(number: f64) -> f64 {
    (number * 1e6).round() / 1e6
}

/// Merges two JSON objects.
fn merge_json(mut first: Json, second: Json) -> Json {
    if let (Json::Object(first), Json::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}

/// Returns the statistics as a JSON object. Counts become integers, and NaN becomes null.
pub(crate) fn statistics(summary: &Summary) -> Json {
    let entry = |statistic: &Statistic| match (statistic.name(), statistic.of(summary)) {
        (name @ ("particles" | "clusters"), count) if count.is_finite() => (name.to_owned(), Json::from(count as u64)),
        (name, number) => (name.to_owned(), Json::from(number)),
    };
    Json::Object(Statistic::ALL.iter().map(entry).collect())
}
