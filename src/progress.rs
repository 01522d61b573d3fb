//! How long work reports its progress, and how it is cancelled.

/// The progress of a long task.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being made or run, such as "a field".
    pub subject: &'a str,
    /// The units of work that are finished. Each task has its own unit, such as steps or runs.
    pub done: u64,
    /// The total units of work.
    pub total: u64,
    /// In training, the mean squared error after each step so far. Other work leaves it empty.
    pub losses: &'a [f32],
}

impl<'a> Progress<'a> {
    pub(crate) fn new(subject: &'a str, done: u64, total: u64) -> Self {
        Self { subject, done, total, losses: &[] }
    }
}

/// A callback that is called from time to time during long work. If it returns `false`, the work ends, usually with
/// [`Error::Cancelled`](crate::Error::Cancelled). Pass `&mut |_| true` to ignore progress.
pub type OnProgress<'a> = dyn FnMut(Progress<'_>) -> bool + 'a;
