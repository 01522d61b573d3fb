//! Results that arrive from the device asynchronously.

use std::fmt;

use wgpu::WasmNotSendSync as Shareable;

use super::readback::Signal;
use super::{Element, Gpu, Readback};
use crate::Result;

/// A result that is read back from the GPU. It arrives some time after the commands are submitted.
///
/// A frame loop keeps it, and calls [`take`](Self::take) once it [`is_ready`](Self::is_ready). Async code
/// awaits [`receive`](Self::receive). Native code can also block with [`wait`](Self::wait).
#[must_use]
pub struct Pending<T> {
    gpu: Gpu,
    /// One for each buffer that is being copied.
    signals: Vec<Signal>,
    finish: Box<dyn Finish<T>>,
}

/// Builds the result from the copies, once they have all arrived.
trait Finish<T>: FnOnce() -> Result<T> + Shareable {}
impl<T, F: FnOnce() -> Result<T> + Shareable> Finish<T> for F {}

impl<T> Pending<T> {
    /// Whether the result has arrived. In native code, that is only noticed when the device is polled
    /// or more commands are submitted.
    pub fn is_ready(&self) -> bool {
        self.signals.iter().all(Signal::is_set)
    }

    /// Returns the result without waiting. It is an error if the result is not ready.
    pub fn take(self) -> Result<T> {
        (self.finish)()
    }

    /// Returns the result when it arrives. The commands that ask for it must have been submitted.
    /// In a browser this lets the page run in the meantime. In native code it blocks its thread.
    pub async fn receive(self) -> Result<T> {
        for signal in &self.signals {
            signal.until_set(&self.gpu).await?;
        }
        self.take()
    }

    /// Blocks until the result arrives. A browser cannot do this.
    pub fn wait(self) -> Result<T> {
        pollster::block_on(self.receive())
    }
}

impl<T: Shareable + 'static> Pending<Option<T>> {
    /// Turns an optional pending result into a pending option.
    pub(crate) fn maybe(gpu: &Gpu, part: Option<Pending<T>>) -> Self {
        Pending::all(gpu, part).map(|mut parts| parts.pop())
    }
}

impl<T: 'static> Pending<T> {
    /// Converts the result when it is taken.
    pub(crate) fn map<U>(self, convert: impl FnOnce(T) -> U + Shareable + 'static) -> Pending<U> {
        self.and_then(|value| Ok(convert(value)))
    }

    /// Like [`map`](Self::map), for a conversion that can fail.
    pub(crate) fn and_then<U>(self, convert: impl FnOnce(T) -> Result<U> + Shareable + 'static) -> Pending<U> {
        let Self { gpu, signals, finish } = self;
        Pending { gpu, signals, finish: Box::new(move || convert(finish()?)) }
    }

    /// Combines two results into one. If both fail, the first error is returned.
    pub(crate) fn zip<U: 'static>(mut self, mut other: Pending<U>) -> Pending<(T, U)> {
        self.signals.append(&mut other.signals);
        self.and_then(move |first| Ok((first, other.take()?)))
    }

    /// Combines any number of results into one.
    pub(crate) fn all(gpu: &Gpu, parts: impl IntoIterator<Item = Self>) -> Pending<Vec<T>> {
        let parts: Vec<_> = parts.into_iter().collect();
        let signals = parts.iter().flat_map(|part| part.signals.clone()).collect();
        Pending { gpu: gpu.clone(), signals, finish: Box::new(|| parts.into_iter().map(Self::take).collect()) }
    }
}

impl<T: Element + Shareable + 'static> Readback<T> {
    pub(crate) fn pending(self) -> Pending<Vec<T>> {
        Pending { gpu: self.gpu.clone(), signals: vec![self.signal.clone()], finish: Box::new(|| self.take()) }
    }
}

impl<T> fmt::Debug for Pending<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pending").field("is_ready", &self.is_ready()).finish_non_exhaustive()
    }
}
