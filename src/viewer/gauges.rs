//! The statistics that the viewer shows. They come back from the device late, and none is waited for.

use super::meters::Series;
use crate::analysis::{Comparer, Difference, STATISTICS, Summaries, Summariser, Summary};
use crate::engine::{Faults, Pool};
use crate::gpu::{Readback, Recorder};
use crate::{Gpu, Result, Simulation};

/// How far back the plots go.
const HISTORY_SECONDS: f64 = 60.0;
/// The least time between two readings.
const SECONDS: f64 = 0.2;

/// A reading that is on its way.
#[derive(Debug)]
struct Pending {
    summaries: Vec<Summaries>,
    faults: Vec<Readback<Faults>>,
    pool: Readback<Pool>,
    difference: Option<Difference>,
    is_full: bool,
    /// Whether no particle has been added or erased since it was asked for.
    is_current: bool,
}

#[derive(Debug, Default)]
pub(super) struct Gauges {
    /// How many particles are alive, and how many births found the pool full.
    pub(super) alive: Option<u32>,
    pub(super) dropped_births: u64,
    /// The latest full summary of the scene's own particles.
    pub(super) summary: Option<Summary>,
    /// For those particles and any beside them, in the order of [`STATISTICS`].
    pub(super) series: [[Series; STATISTICS.len()]; 2],
    /// Of the learned rule beside the written one, on its own flock.
    pub(super) force_error: Series,
    summarisers: [Summariser; 2],
    comparer: Comparer,
    pending: Option<Pending>,
    next: f64,
    settled_count: Option<u32>,
    /// Whether a step has gone wrong. It is said once, and nothing more is measured.
    faulted: bool,
}

impl Gauges {
    /// Says that particles were added or removed, so a count that is on its way is out of date.
    pub(super) fn note_edit(&mut self) {
        self.settled_count = None;
        self.pending.iter_mut().for_each(|pending| pending.is_current = false);
    }

    /// The number of particles alive, if it has just arrived and nothing has changed it since.
    pub(super) fn take_settled_count(&mut self) -> Option<u32> {
        self.settled_count.take()
    }

    /// Asks for a reading, if one is due. Only a `full` one looks at neighbours.
    pub(super) fn request(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        now: f64,
        full: bool,
    ) -> Result<()> {
        if self.pending.is_some() || now < self.next || self.faulted {
            return Ok(());
        }
        let engines = simulation.engines();
        let summarise = |(engine, summariser): (_, &mut Summariser)| {
            if full { summariser.record(recorder, engine) } else { Summariser::record_motion_only(recorder, engine) }
        };
        let summaries = engines.iter().copied().zip(&mut self.summarisers).map(summarise).collect::<Result<_>>()?;
        let difference = simulation
            .student()
            .map(|student| self.comparer.difference(recorder, student, engines[0].setup()))
            .transpose()?;
        let faults = engines.iter().map(|engine| engine.faults(recorder)).collect();
        self.pending = Some(Pending {
            summaries,
            faults,
            pool: engines[0].pool(recorder),
            difference,
            is_full: full,
            is_current: true,
        });
        self.next = now + SECONDS;
        Ok(())
    }

    /// Takes in a reading that has arrived. A step that went wrong is an error.
    pub(super) fn collect(&mut self, gpu: &Gpu, now: f64) -> Result<()> {
        let is_ready = |pending: &mut Pending| {
            pending.summaries.iter().all(Summaries::is_ready)
                && pending.faults.iter().all(Readback::is_ready)
                && pending.pool.is_ready()
                && pending.difference.as_ref().is_none_or(Difference::is_ready)
        };
        let Some(pending) = self.pending.take_if(is_ready) else { return Ok(()) };
        pending
            .faults
            .into_iter()
            .try_for_each(|faults| faults.take()?[0].check())
            .inspect_err(|_| self.faulted = true)?;
        self.dropped_births = pending.pool.take()?[0].dropped();
        if let Some(difference) = pending.difference {
            self.force_error.push(now, difference.take()?);
        }
        for (index, summaries) in pending.summaries.into_iter().enumerate() {
            let summary = pollster::block_on(summaries.receive(gpu))?[0];
            for ((.., read), series) in STATISTICS.iter().zip(&mut self.series[index]).filter(|_| pending.is_full) {
                series.push(now, read(&summary));
            }
            if index == 0 {
                (self.alive, self.settled_count) =
                    (Some(summary.particles), pending.is_current.then_some(summary.particles));
                self.summary = pending.is_full.then_some(summary).or(self.summary);
            }
        }
        self.series
            .as_flattened_mut()
            .iter_mut()
            .chain([&mut self.force_error])
            .for_each(|series| series.forget_before(now - HISTORY_SECONDS));
        Ok(())
    }
}
