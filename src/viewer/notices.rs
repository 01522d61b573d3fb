//! Short messages that fade by themselves.

use crate::Result;

const NEWS_SECONDS: f64 = 6.0;
const ERROR_SECONDS: f64 = 12.0;
const MAX_SHOWN: usize = 3;

#[derive(Debug)]
pub(super) struct Notice {
    pub(super) text: String,
    pub(super) is_error: bool,
    pub(super) seconds_left: f64,
}

impl Notice {
    fn is_lasting(&self) -> bool {
        self.seconds_left.is_infinite()
    }
}

/// Oldest first. One that repeats is shown once.
#[derive(Debug, Default)]
pub(super) struct Notices(pub(super) Vec<Notice>);

impl Notices {
    pub(super) fn tell(&mut self, mut text: String) {
        if let Some(first) = text.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        self.add(Notice { text, is_error: false, seconds_left: NEWS_SECONDS });
    }

    pub(super) fn report(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            // A slider that is dragged through bad values gives a stream of errors; the last counts.
            self.0.retain(|notice| !notice.is_error || notice.is_lasting());
            self.add(Notice { text: error.to_string(), is_error: true, seconds_left: ERROR_SECONDS });
        }
    }

    /// For a mistake in a watched file, which stays until that is mended.
    pub(super) fn report_lasting(&mut self, outcome: Result<()>) {
        if let Err(error) = outcome {
            self.add(Notice { text: error.to_string(), is_error: true, seconds_left: f64::INFINITY });
        }
    }

    pub(super) fn has_lasting(&self) -> bool {
        self.0.iter().any(Notice::is_lasting)
    }

    pub(super) fn dismiss_lasting(&mut self) {
        self.0.retain(|notice| !notice.is_lasting());
    }

    /// Tells the news, or the error.
    pub(super) fn pass_on(&mut self, outcome: Result<String>) {
        let told = outcome.map(|news| self.tell(news));
        self.report(told);
    }

    pub(super) fn age(&mut self, seconds: f64) {
        // A stall, such as the first compilation of a kernel, is not time spent reading.
        self.0.iter_mut().for_each(|notice| notice.seconds_left -= seconds.min(0.25));
        self.0.retain(|notice| notice.seconds_left > 0.0);
    }

    pub(super) fn clear(&mut self) {
        self.0.clear();
    }

    fn add(&mut self, notice: Notice) {
        self.0.retain(|old| old.text != notice.text);
        self.0.push(notice);
        if self.0.len() > MAX_SHOWN {
            self.0.remove(self.0.iter().position(|old| !old.is_lasting()).unwrap_or_default());
        }
    }
}
