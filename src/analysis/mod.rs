//! Measures particles on the GPU. It only reads them, so it never changes a trajectory.

pub(crate) mod attributes;
mod difference;
mod local_mean;
mod statistic;
mod summary;
mod sums;

pub(crate) use difference::Comparer;
pub use local_mean::LocalMean;
pub use statistic::Statistic;
pub use summary::Summary;
pub(crate) use summary::{Summaries, Summariser};
use sums::{Reducer, Sums};

use crate::Result;
use crate::engine::{Engine, State};
use crate::gpu::Recorder;
use crate::grid::{Domain, Grid, Lattice};

const PASS: &str = "analysis";

/// A grid over an engine's particles, for code that only reads them. It is cached between uses, and created again
/// when the particles' buffers, the world or the cells change.
#[derive(Debug, Default)]
pub(crate) struct ObserverGrid(Option<(State, (Domain, Lattice), Grid)>);

impl ObserverGrid {
    /// Records a rebuild of the grid as part of `pass`. At the rule's radius, it has the same cells as the step's
    /// grid.
    pub(crate) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        radius: f32,
        pass: &'static str,
    ) -> Result<&Grid> {
        let gpu = engine.gpu();
        let state = engine.state();
        let setup = engine.setup();
        let domain = setup.world.domain();
        let lattice = setup.lattice(gpu, radius, state.count)?;
        let shape = (domain, lattice);
        let cached = self.0.take().filter(|(old_state, old_shape, _)| old_state.is(state) && *old_shape == shape);
        let entry = match cached {
            Some(entry) => entry,
            None => (state.clone(), shape, Grid::on(gpu, state.points(), domain, lattice)?),
        };
        let (.., grid) = self.0.insert(entry);
        grid.record_as(recorder, [pass; 3]);
        Ok(grid)
    }
}
