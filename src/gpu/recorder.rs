//! Records compute passes into an encoder, and splits long work into several submissions when that is allowed.

use std::ops::Range;

use super::pass_counter::PassCounter;
use super::{Dispatch, Gpu, Profiler};

/// WebGPU's default limit on the number of workgroups in one dimension of a dispatch.
const MAX_GROUPS: u32 = 65_535;

/// Records this crate's work into the caller's encoder, and optionally times it with a [`Profiler`].
///
/// Without a profiler, dispatches share one compute pass, which keeps the CPU cost of a step low. Drop the recorder,
/// then finish and submit the encoder. Everything that was recorded must be submitted, in order, because a simulation
/// counts a step as done once it is recorded.
#[derive(Debug)]
pub struct Recorder<'a> {
    pass: Option<(&'static str, wgpu::ComputePass<'static>)>,
    encoder: &'a mut wgpu::CommandEncoder,
    profiler: Option<&'a mut Profiler>,
    splitter: Option<Splitter<'a>>,
    pass_counter: Option<PassCounter>,
}

/// The state that a recorder needs to submit its encoder early. Only recorders from [`Gpu::submit`] have it.
#[derive(Debug)]
struct Splitter<'a> {
    gpu: &'a Gpu,
    /// An upper bound on the work in the current encoder.
    work: f64,
    /// The latest early submission, which may still be running.
    previous_submission: Option<wgpu::SubmissionIndex>,
}

impl Splitter<'_> {
    /// Returns how many of `groups` workgroups still fit in the encoder, if each one costs `work`.
    fn groups_that_fit(&self, groups: u32, work: f64) -> u32 {
        if Gpu::is_always_safe(self.work + f64::from(groups) * work) {
            return groups;
        }
        let available_work = self.gpu.max_work() - self.work;
        ((available_work / work) as u32).min(groups)
    }
}

impl<'a> Recorder<'a> {
    /// Records into `encoder`. With a `profiler`, each named pass is timed.
    ///
    /// All the work goes into that one encoder, so the caller must keep it short. Windows resets a GPU that spends
    /// two seconds on a submission. [`Gpu::submit`] splits long work automatically.
    pub fn new(encoder: &'a mut wgpu::CommandEncoder, profiler: Option<&'a mut Profiler>) -> Self {
        Self { pass: None, encoder, profiler, splitter: None, pass_counter: None }
    }

    /// Creates a recorder that may submit the encoder to `gpu` early and continue in a new one.
    pub(super) fn splitting(
        gpu: &'a Gpu,
        encoder: &'a mut wgpu::CommandEncoder,
        profiler: Option<&'a mut Profiler>,
    ) -> Self {
        let mut recorder = Self::new(encoder, profiler);
        recorder.splitter = Some(Splitter { gpu, work: 0.0, previous_submission: None });
        recorder
    }

    /// Returns the encoder, so that the caller can record its own commands. After this call, the recorder no longer
    /// splits work: everything stays in this encoder.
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
        if self.profiler.is_some() && self.pass.as_ref().is_some_and(|(open_name, _)| *open_name != name) {
            self.end_pass();
        }
        self.begin_pass(name, false);
        for dispatch in dispatches {
            if self.pass_counter.is_none() && dispatch.gpu().may_abort_silently() {
                // This can only fail if the device has failed, and the next poll reports that.
                self.pass_counter = PassCounter::new(dispatch.gpu()).ok();
            }
            let mut first = 0;
            while first < dispatch.groups() {
                let part = self.next_part(dispatch, first);
                first = part.end;
                dispatch.record(self.begin_pass(name, true), part);
            }
        }
    }

    /// Reports the pass called `name` as taking no time, because another pass has done its work.
    pub(crate) fn skip(&mut self, name: &'static str) {
        self.end_span();
        if let Some(profiler) = &mut self.profiler {
            profiler.merged = Some(name);
        }
    }

    /// Returns the range of workgroups to record next, starting at `first`. If they do not fit in the encoder, it is
    /// submitted first.
    fn next_part(&mut self, dispatch: &Dispatch, first: u32) -> Range<u32> {
        let remaining = (dispatch.groups() - first).min(MAX_GROUPS);
        let work = dispatch.work_per_group();
        if let Some(splitter) = &self.splitter
            && splitter.work > 0.0
            && splitter.groups_that_fit(remaining, work) < remaining
        {
            self.submit_early();
        }
        let Some(splitter) = &mut self.splitter else { return first..first + remaining };
        let mut groups = remaining;
        if dispatch.is_splittable() {
            // Make the parts equal in size, so that the last one is not too small to fill the GPU.
            let parts = remaining.div_ceil(splitter.groups_that_fit(remaining, work).max(1));
            groups = remaining.div_ceil(parts);
        }
        splitter.work += f64::from(groups) * work;
        first..first + groups
    }

    /// Submits what has been recorded, and continues in a new encoder.
    fn submit_early(&mut self) {
        self.end_pass();
        let Some(splitter) = &mut self.splitter else { return };
        let gpu = splitter.gpu;
        let full_encoder = std::mem::replace(self.encoder, gpu.device().create_command_encoder(&Default::default()));
        splitter.work = 0.0;
        let submission = gpu.submit_bounded(full_encoder.finish());
        // Keep at most two submissions in the queue, so that a window on the same device can draw between them.
        if let Some(earlier) = splitter.previous_submission.replace(submission) {
            // A failure is reported by the caller's next poll.
            let _ = gpu.poll(wgpu::PollType::Wait { submission_index: Some(earlier), timeout: None });
        }
    }

    /// Returns the open pass, or begins a new one. If `continues` is true, the profiler adds the new pass's time to
    /// that of the previous pass.
    fn begin_pass(&mut self, name: &'static str, continues: bool) -> &mut wgpu::ComputePass<'static> {
        let (_, pass) = self.pass.get_or_insert_with(|| {
            let timestamp_writes = self.profiler.as_deref_mut().and_then(|profiler| profiler.time(name, continues));
            let descriptor = wgpu::ComputePassDescriptor { label: Some(name), timestamp_writes };
            let mut pass = self.encoder.begin_compute_pass(&descriptor).forget_lifetime();
            if let Some(barrier_dispatch) =
                self.profiler.as_ref().and_then(|profiler| profiler.barrier_dispatch.as_ref())
            {
                barrier_dispatch.record_whole(&mut pass);
                barrier_dispatch.record_whole(&mut pass);
            }
            (name, pass)
        });
        pass
    }

    fn end_pass(&mut self) {
        let Some((_, mut pass)) = self.pass.take() else { return };
        if let Some(pass_counter) = &mut self.pass_counter {
            pass_counter.count(&mut pass);
        }
    }

    /// Ends the open pass if it is timed, so that the next pass is timed separately even if it has the same name.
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
        if let Some(pass_counter) = self.pass_counter.take() {
            pass_counter.check(self.encoder);
        }
    }
}
