//! Measures a simulation repeatedly from a frame loop, without waiting.

use super::Simulation;
use crate::Result;
use crate::analysis::{Comparer, Summariser, Summary};
use crate::gpu::{Pending, Recorder};

/// How much a [`Monitor`] measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// The count, the mean speed and the polarisation, which cost almost nothing. Ignore the rest of the summary.
    Motion,
    /// Every statistic, which costs about three steps.
    Full,
}

/// The measurements of one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reading {
    /// The statistics of the scene's own particles.
    pub summary: Summary,
    /// The statistics of the particles beside them, if there are any.
    pub beside: Option<Summary>,
    /// If a learned rule runs beside the scene, its relative error on its own flock. A rule that always returns
    /// zero scores 1.
    pub force_error: Option<f64>,
    /// The number of births so far that were dropped because the pool was full.
    pub dropped_births: u64,
}

/// Takes [`Reading`]s of simulations on one device. It keeps its buffers from one to the next.
#[derive(Debug, Default)]
pub struct Monitor {
    summarisers: [Summariser; 2],
    comparer: Comparer,
}

impl Monitor {
    /// Requests a reading. The result is an error if an earlier step had a fault.
    pub fn request(
        &mut self,
        recorder: &mut Recorder<'_>,
        simulation: &Simulation,
        detail: Detail,
    ) -> Result<Pending<Reading>> {
        let gpu = simulation.gpu();
        let mut summaries = Vec::new();
        for (engine, summariser) in simulation.engines().into_iter().zip(&mut self.summarisers) {
            summaries.push(match detail {
                Detail::Motion => Summariser::record_motion_only(recorder, engine)?,
                Detail::Full => summariser.record(recorder, engine)?,
            });
        }
        let written = simulation.engine.setup();
        let force_error =
            simulation.learned_engine().map(|student| self.comparer.difference(recorder, student, written));
        let measured = Pending::all(gpu, summaries)
            .zip(Pending::maybe(gpu, force_error.transpose()?))
            .zip(simulation.engine.pool(recorder));
        Ok(simulation.request_check(recorder).zip(measured).map(|((), ((summaries, force_error), pool))| Reading {
            summary: summaries[0][0],
            beside: summaries.get(1).map(|worlds| worlds[0]),
            force_error,
            dropped_births: pool.dropped(),
        }))
    }
}
