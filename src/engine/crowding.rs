//! Chooses the sort for `grid.sort = "auto"`, from how crowded the cells are.
//!
//! The counting sort has the least work to do, but it ranks each particle against all the others in
//! its cell. The radix sort takes the same time however the particles are spread. Both give the same order, so
//! results stay deterministic although the measurement arrives a varying number of steps late.

use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Pending, Readback, Recorder, Shader, wgsl};

const SAMPLES: u32 = 256;
const STEPS_BETWEEN_SAMPLES: u64 = 64;
/// With fewer particles than this, the radix sort's extra dispatches cost more than crowded cells do.
const MIN_PARTICLES: u32 = 4096;
/// Cells become crowded when a particle shares its cell with this many others on average.
const CROWDED_FROM: f64 = 128.0;
/// They count as crowded until the average falls below this, so that the sort does not switch back and forth.
const CROWDED_UNTIL: f64 = 96.0;

/// Measures the crowding of one step's cells.
#[derive(Debug)]
pub(super) struct CrowdingSampler {
    pub(super) dispatch: Dispatch,
    populations: Buffer,
}

impl CrowdingSampler {
    /// `starts` holds the first slot of each of the `cells` cells, followed by the number of particles.
    pub(super) fn new(gpu: &Gpu, starts: &Buffer, cells: u32) -> Result<Self> {
        let populations = gpu.buffer("cell populations", 4 * u64::from(SAMPLES));
        let cell_count = gpu.buffer_of("cell count", &[cells]);
        let bindings = [("cell_count", &cell_count), ("starts", starts), ("populations", &populations)];
        let shader = Shader::new().constant("SAMPLES", format!("{SAMPLES}u")).with(wgsl!("engine/crowding.wgsl"));
        Ok(Self { dispatch: gpu.dispatch(&shader, "crowding_sample", &bindings, SAMPLES)?, populations })
    }

    /// Requests the mean cell population that the latest dispatch measured.
    pub(super) fn request(&self, gpu: &Gpu, recorder: &mut Recorder<'_>) -> Pending<f64> {
        let populations = Readback::<u32>::start(gpu, recorder, self.populations.raw(), SAMPLES as usize).pending();
        populations.map(|populations| populations.into_iter().map(f64::from).sum::<f64>() / f64::from(SAMPLES))
    }
}

/// Tracks whether the cells are crowded, and when to measure that again.
#[derive(Debug, Default)]
pub(super) struct CrowdingTracker {
    pub(super) is_crowded: bool,
    pending: Option<Pending<f64>>,
    next_step: u64,
}

impl CrowdingTracker {
    pub(super) fn is_due(&self, step: u64, particles: u32) -> bool {
        self.pending.is_none() && step >= self.next_step && (particles >= MIN_PARTICLES || self.is_crowded)
    }

    /// Stores a measurement that was requested at `step`, and schedules the next one.
    pub(super) fn set_pending(&mut self, population: Pending<f64>, step: u64) {
        self.pending = Some(population);
        self.next_step = step + STEPS_BETWEEN_SAMPLES;
    }

    /// The new value for `is_crowded`, if a measurement has arrived that changes it.
    pub(super) fn poll(&mut self) -> Option<bool> {
        // A failure of the device is reported by the next poll.
        let population = self.pending.take_if(|population| population.is_ready())?.take().ok()?;
        let threshold = if self.is_crowded { CROWDED_UNTIL } else { CROWDED_FROM };
        let is_crowded = population >= threshold;
        (is_crowded != self.is_crowded).then_some(is_crowded)
    }
}
