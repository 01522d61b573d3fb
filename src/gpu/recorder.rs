//! Records passes into an encoder, and splits long work among submissions where it may.

use std::ops::Range;

use super::tally::Tally;
use super::{Dispatch, Gpu, Profiler};

/// WebGPU's limit on the workgroups along one side of a dispatch.
const MAX_GROUPS: u32 = 65_535;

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
    splitter: Option<Splitter<'a>>,
    tally: Option<Tally>,
}

/// What a recorder needs to submit its encoder early. Only [`Gpu::submit`] gives it one.
#[derive(Debug)]
struct Splitter<'a> {
    gpu: &'a Gpu,
    /// The most work that what is in the encoder can be.
    work: f64,
    /// The submission before this one.
    running: Option<wgpu::SubmissionIndex>,
}

impl Splitter<'_> {
    /// How many of `groups` workgroups, each of this much work, still fit in the encoder.
    fn room_for(&self, groups: u32, work: f64) -> u32 {
        if Gpu::is_always_safe(self.work + f64::from(groups) * work) {
            return groups;
        }
        (((self.gpu.max_work() - self.work) / work) as u32).min(groups)
    }
}

impl<'a> Recorder<'a> {
    /// Records into `encoder`. With a `profiler`, each named pass is timed.
    ///
    /// All the work goes into that one encoder, so it is for the caller to keep it short. Windows
    /// resets a GPU that spends two seconds on a submission. [`Gpu::submit`] splits long work itself.
    pub fn new(encoder: &'a mut wgpu::CommandEncoder, profiler: Option<&'a mut Profiler>) -> Self {
        Self { pass: None, encoder, profiler, splitter: None, tally: None }
    }

    /// A recorder that may submit the encoder to `gpu` and go on in a new one.
    pub(super) fn splitting(
        gpu: &'a Gpu,
        encoder: &'a mut wgpu::CommandEncoder,
        profiler: Option<&'a mut Profiler>,
    ) -> Self {
        let mut recorder = Self::new(encoder, profiler);
        recorder.splitter = Some(Splitter { gpu, work: 0.0, running: None });
        recorder
    }

    /// The encoder, for commands of the caller's own between ours. All that is recorded from here on
    /// stays in this encoder.
    pub fn encoder(&mut self) -> &mut wgpu::CommandEncoder {
        // The caller may open a debug group, which has to end in the encoder where it began.
        self.splitter = None;
        self.commands()
    }

    /// The encoder, for copies between passes.
    pub(crate) fn commands(&mut self) -> &mut wgpu::CommandEncoder {
        self.end_pass();
        self.encoder
    }

    /// Records dispatches as part of the pass called `name`.
    pub(crate) fn run<'d>(&mut self, name: &'static str, dispatches: impl IntoIterator<Item = &'d Dispatch>) {
        if self.profiler.is_some() && self.pass.as_ref().is_some_and(|(open, _)| *open != name) {
            self.end_pass();
        }
        self.begin_pass(name, false);
        for dispatch in dispatches {
            if self.tally.is_none() && dispatch.gpu().hides_aborts() {
                // Its kernel has one binding and is tested, so this only fails with the device, which is reported.
                self.tally = Tally::new(dispatch.gpu()).ok();
            }
            let mut first = 0;
            while first < dispatch.groups() {
                let part = self.next_part(dispatch, first);
                first = part.end;
                dispatch.record(self.begin_pass(name, true), part);
            }
        }
    }

    /// The workgroups of `dispatch`, from `first` on, to record next. It may submit to make room for them.
    fn next_part(&mut self, dispatch: &Dispatch, first: u32) -> Range<u32> {
        let wanted = (dispatch.groups() - first).min(MAX_GROUPS);
        let work = dispatch.work_per_group();
        if self
            .splitter
            .as_ref()
            .is_some_and(|splitter| splitter.work > 0.0 && splitter.room_for(wanted, work) < wanted)
        {
            self.submit_early();
        }
        let Some(splitter) = &mut self.splitter else { return first..first + wanted };
        let mut groups = wanted;
        if dispatch.is_divisible() {
            // Parts of equal size, so that none is too small to fill the GPU.
            let parts = wanted.div_ceil(splitter.room_for(wanted, work).max(1));
            groups = wanted.div_ceil(parts);
        }
        splitter.work += f64::from(groups) * work;
        first..first + groups
    }

    /// Submits what has been recorded, and goes on in a new encoder.
    fn submit_early(&mut self) {
        self.end_pass();
        let Some(splitter) = &mut self.splitter else { return };
        let gpu = splitter.gpu;
        let full = std::mem::replace(self.encoder, gpu.device().create_command_encoder(&Default::default()));
        splitter.work = 0.0;
        // With at most two in the queue, a window on the same device gets its turns in between.
        if let Some(earlier) = splitter.running.replace(gpu.submit_bounded(full.finish())) {
            // A failure is reported by the caller's next poll.
            let _ = gpu.poll(wgpu::PollType::Wait { submission_index: Some(earlier), timeout: None });
        }
    }

    /// The open pass, or a new one. With `continues`, its time is added to that of the pass before it.
    fn begin_pass(&mut self, name: &'static str, continues: bool) -> &mut wgpu::ComputePass<'static> {
        let (_, pass) = self.pass.get_or_insert_with(|| {
            let timestamp_writes = self.profiler.as_deref_mut().and_then(|profiler| profiler.time(name, continues));
            let descriptor = wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes };
            let mut pass = self.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            if let Some(nudge) = self.profiler.as_ref().and_then(|profiler| profiler.nudge.as_ref()) {
                nudge.record_whole(&mut pass);
                nudge.record_whole(&mut pass);
            }
            (name, pass)
        });
        pass
    }

    fn end_pass(&mut self) {
        if let Some(((_, mut pass), tally)) = self.pass.take().zip(self.tally.as_mut()) {
            tally.count(&mut pass);
        }
    }

    /// Ends the timed pass that is open, so that the next is timed apart even under the same name.
    pub(crate) fn end_span(&mut self) {
        if self.profiler.is_some() {
            self.end_pass();
        }
    }
}

impl Drop for Recorder<'_> {
    fn drop(&mut self) {
        self.end_pass();
        if let Some(profiler) = self.profiler.take() {
            profiler.end_recording(self);
        }
        if let Some(tally) = self.tally.take() {
            tally.check(self.encoder);
        }
    }
}
