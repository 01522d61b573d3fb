//! Records passes into a caller's encoder.

use super::{Dispatch, Profiler};

/// Where this crate records its work: a caller's encoder, and perhaps a [`Profiler`].
///
/// Untimed dispatches share one compute pass, which keeps a step cheap for the CPU. Drop the
/// recorder, then finish and submit the encoder. What was recorded must be submitted, in order:
/// a simulation counts a step as done once it is recorded.
#[derive(Debug)]
pub struct Recorder<'a> {
    pass: Option<(&'static str, wgpu::ComputePass<'static>)>,
    encoder: &'a mut wgpu::CommandEncoder,
    profiler: Option<&'a mut Profiler>,
}

impl<'a> Recorder<'a> {
    /// Records into `encoder`. With a `profiler`, each named pass is timed.
    pub fn new(encoder: &'a mut wgpu::CommandEncoder, profiler: Option<&'a mut Profiler>) -> Self {
        Self { pass: None, encoder, profiler }
    }

    /// The encoder, for commands of the caller's own between ours.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        self.pass = None;
        self.encoder
    }

    /// Records dispatches as part of the pass called `name`.
    pub(crate) fn run<'d>(&mut self, name: &'static str, dispatches: impl IntoIterator<Item = &'d Dispatch>) {
        if self.profiler.is_some() && self.pass.as_ref().is_some_and(|(open, _)| *open != name) {
            self.pass = None;
        }
        let (_, pass) = self.pass.get_or_insert_with(|| {
            let timestamp_writes = self.profiler.as_deref_mut().and_then(|profiler| profiler.time(name));
            let descriptor = wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes };
            let mut pass = self.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            if let Some(nudge) = self.profiler.as_ref().and_then(|profiler| profiler.nudge.as_ref()) {
                nudge.record(&mut pass);
                nudge.record(&mut pass);
            }
            (name, pass)
        });
        dispatches.into_iter().for_each(|dispatch| dispatch.record(pass));
    }

    /// Ends the timed pass that is open, so that the next is timed apart even under the same name.
    pub(crate) fn end_span(&mut self) {
        if self.profiler.is_some() {
            self.pass = None;
        }
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.pass = None;
        if let Some(profiler) = self.profiler.take() {
            profiler.resolve(self);
        }
    }
}
