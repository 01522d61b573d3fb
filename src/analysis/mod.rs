//! Measures particles on the device. It only reads them, so it never changes a trajectory.

mod summary;

pub use summary::Summary;
pub(crate) use summary::{Summariser, Totals};

use crate::Result;
use crate::gpu::Recorder;
use crate::grid::{Domain, Grid};
use crate::sim::{Engine, State};

/// A grid over an engine's particles for someone who only looks. It is kept between uses, and
/// made anew when the particles' buffers, the world or the size of the cells change.
#[derive(Debug, Default)]
pub(crate) struct Survey(Option<(State, Shape, Grid)>);

/// The domain, the radius and the scene's choice of cell.
type Shape = (Domain, f32, Option<f32>);

impl Survey {
    /// Records a rebuild of the grid as part of `pass`. At the rule's radius, it is the step's grid.
    pub(crate) fn record(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        radius: f32,
        pass: &'static str,
    ) -> Result<&Grid> {
        let (state, setup) = (engine.state(), engine.setup());
        let shape = (setup.world.domain(), radius, setup.cell);
        let kept = match self.0.take().filter(|kept| kept.0.is(state) && kept.1 == shape) {
            Some(kept) => kept,
            None => (state.clone(), shape, Grid::with_cell(engine.gpu(), state.points(), shape.0, radius, setup.cell)?),
        };
        let (.., grid) = self.0.insert(kept);
        grid.record_as(recorder, [pass; 3]);
        Ok(grid)
    }
}
