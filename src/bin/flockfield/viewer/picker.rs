//! The system's own dialogs for choosing a file.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// Nobody cancels a dialog this quickly, so one that ends sooner never appeared.
const MIN_TIME_TO_CANCEL: Duration = Duration::from_millis(700);

#[derive(Debug)]
pub(super) enum Answer {
    Chosen(PathBuf),
    Cancelled,
    /// This desktop has no dialog to offer.
    Missing,
}

/// A dialog that is open. It has a thread of its own, so the particles keep moving.
#[derive(Debug)]
pub(super) struct Picker(Receiver<Answer>);

impl Picker {
    /// With a suggested `name`, it is a dialog for saving. `formats` pairs descriptions with extensions.
    pub(super) fn open(folder: &Path, name: Option<&str>, formats: &[(&str, &str)]) -> Self {
        let dialog = rfd::AsyncFileDialog::new().set_directory(folder).set_file_name(name.unwrap_or_default());
        let dialog = formats.iter().fold(dialog, |dialog, &(label, extension)| dialog.add_filter(label, &[extension]));
        let saves = name.is_some();
        let (sender, answer) = channel();
        std::thread::spawn(move || {
            let began = Instant::now();
            let file =
                if saves { pollster::block_on(dialog.save_file()) } else { pollster::block_on(dialog.pick_file()) };
            let nothing = if began.elapsed() < MIN_TIME_TO_CANCEL { Answer::Missing } else { Answer::Cancelled };
            // The viewer may have closed its side by now.
            let _ = sender.send(file.map_or(nothing, |file| Answer::Chosen(file.path().to_owned())));
        });
        Self(answer)
    }

    pub(super) fn answer(&self) -> Option<Answer> {
        self.0.try_recv().ok()
    }
}
