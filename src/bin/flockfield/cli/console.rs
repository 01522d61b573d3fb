//! Console output. Results go to standard output. Progress, notes and errors go to standard error.

use std::fmt::Display;
use std::io::Write;
use std::sync::LazyLock;

use flockfield::{Error, Progress, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// The visible progress bars. They are hidden while a line of text is written, so that the two do not mix.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

struct Logger;

impl log::Log for Logger {
    /// Ignores other crates, whose logs are of no use to a user.
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target().starts_with("flockfield")
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata()) {
            let kind = if record.level() == log::Level::Info { "note" } else { "warning" };
            print_status(format_args!("{kind}: {}", record.args()));
        }
    }

    fn flush(&self) {}
}

/// Installs a logger that prints the notes and warnings of the library and the program.
pub(crate) fn start_logging() {
    if log::set_logger(&Logger).is_ok() {
        log::set_max_level(log::LevelFilter::Info);
    }
}

/// Writes a line to standard error. A failure is ignored, because there is nowhere else to report it.
pub(super) fn print_status(line: impl Display) {
    let _ = BARS.suspend(|| writeln!(std::io::stderr(), "{line}"));
}

/// Writes a result to standard output. It is not an error if the reader has closed the pipe, as `head` does.
pub(super) fn print(text: impl Display) -> Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Error::io("standard output".as_ref(), error))
        }
        _ => Ok(()),
    }
}

/// Returns a progress callback that never cancels. It shows a bar on standard error, if that is a terminal.
pub(super) fn progress_bar(noun: &str) -> impl FnMut(Progress<'_>) -> bool + use<> {
    let template = format!("{{bar:40.cyan/blue}} {{human_pos}}/{{human_len}} {noun}, {{eta}} left  {{msg}}");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = BARS.add(ProgressBar::new(0).with_style(style.progress_chars("━╸─")));
    move |progress| {
        bar.set_length(progress.total);
        bar.set_position(progress.done);
        if let Some(loss) = progress.losses.last() {
            bar.set_message(format!("{}, loss {loss:.1e}", progress.subject));
        }
        true
    }
}
