//! Short messages that are shown over the picture, and then fade.

use flockfield::Result;

const INFO_SECONDS: f64 = 6.0;
const ERROR_SECONDS: f64 = 12.0;
const MAX_SHOWN: usize = 3;

#[derive(Debug)]
pub(super) struct Notice {
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) seconds_left: f64,
}

impl Notice {
    fn is_persistent(&self) -> bool {
        self.seconds_left.is_infinite()
    }
}

/// The visible notices, oldest first. A repeated message is shown only once.
#[derive(Debug, Default)]
pub(super) struct Notices(pub(super) Vec<Notice>);

impl Notices {
    /// Shows a message, with its first letter in upper case.
    pub(super) fn show_message(&mut self, mut text: String) {
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        self.add(Notice { text, is_error: false, seconds_left: INFO_SECONDS });
    }

    /// Shows the error, if there is one.
    pub(super) fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            // Dragging a slider through bad values gives a stream of errors. Keep only the last one.
            self.0.retain(|notice| !notice.is_error || notice.is_persistent());
            self.add(Notice { text: error.to_string(), is_error: true, seconds_left: ERROR_SECONDS });
        }
    }

    /// Shows an error that does not fade. It is for errors in watched files, which last until the file is fixed.
    pub(super) fn report_persistent(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.add(Notice { text: error.to_string(), is_error: true, seconds_left: f64::INFINITY });
        }
    }

    pub(super) fn has_persistent(&self) -> bool {
        self.0.iter().any(Notice::is_persistent)
    }

    pub(super) fn dismiss_persistent(&mut self) {
        self.0.retain(|notice| !notice.is_persistent());
    }

    /// Shows the success message or the error.
    pub(super) fn show_outcome(&mut self, outcome: Result<String>) {
        match outcome {
            Ok(message) => self.show_message(message),
            Err(error) => self.report(Err(error)),
        }
    }

    /// Advances the notices' timers by `seconds`, and removes those that have expired.
    pub(super) fn age(&mut self, seconds: f64) {
        // Count a long stall, such as a shader compilation, as a short frame, so that there is still time to read.
        for notice in &mut self.0 {
            notice.seconds_left -= seconds.min(0.25);
        }
        self.0.retain(|notice| notice.seconds_left > 0.0);
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn add(&mut self, notice: Notice) {
        self.0.retain(|old| old.text != notice.text);
        self.0.push(notice);
        if self.0.len() > MAX_SHOWN {
            let oldest_fading = self.0.iter().position(|old| !old.is_persistent());
            self.0.remove(oldest_fading.unwrap_or_default());
        }
    }
}
