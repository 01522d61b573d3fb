//! How long work reports its progress, and how it is cancelled.

/// How far a piece of long work has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// What is being made or run, such as "a field".
    pub subject: &'a str,
    /// The units of work that are finished. Each task has its own unit, such as steps or runs.
    pub done: u64,
    /// The units of work in all.
    pub total: u64,
    /// In training, the mean squared error after each step so far. Other work leaves it empty.
    pub losses: &'a [f32],
}

/// Is called from time to time during long work. If it returns `false`, the work ends with
/// [`Error::Cancelled`](crate::Error::Cancelled). Pass `&mut |_| true` to ignore progress.
pub type OnProgress<'a> = dyn FnMut(Progress<'_>) -> bool + 'a;
