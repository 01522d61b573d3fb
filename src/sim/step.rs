//! The dispatches of one step: hash, sort, ranges, force.

use super::{Setup, State};
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::grid::{Cells, Lattice, Placement};
use crate::rule::{Opening, Output, Sight};

/// What a [`Step`] is built from. While this stays equal, a change of setup is only an upload.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    begin: Shader,
    pub(super) force: Shader,
    pub(super) lattice: Option<Lattice>,
}

impl Plan {
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32) -> Result<Self> {
        let (rule, domain) = (&setup.rule.rule, setup.world.domain());
        let lattice = setup.rule.radius().map(|radius| Lattice::new(domain, radius, setup.cell, count)).transpose()?;
        let common = super::writing_shader(setup.world.axes).constant("SWAPPED", rule.sight() == Sight::Species);
        let begin = common.clone().with(wgsl!("sim/begin.wgsl"));
        let force =
            common.constant("SETS_VELOCITY", rule.output() == Output::Velocity).with(wgsl!("sim/integrate.wgsl"));
        let force = match lattice {
            None if rule.opening() == Opening::Own => force,
            None => force.with(wgsl!("sim/alone.wgsl")),
            Some(_) => Cells::with_spans(force, domain)
                .constant("LOOPS_MAY_BE_CUT", gpu.is_software())
                .with(wgsl!("sim/together.wgsl")),
        };
        Ok(Self { begin, force: setup.rule.add_to(force, gpu), lattice })
    }
}

/// One step, bound to its buffers.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) plan: Plan,
    cells: Option<Cells>,
    begin: Dispatch,
    force: Dispatch,
}

impl Step {
    /// `shared` has the laws, the moment, the faults and the rule's buffers.
    pub(super) fn new(gpu: &Gpu, plan: Plan, setup: &Setup, state: &State, shared: &Bindings<'_>) -> Result<Self> {
        let Some(lattice) = plan.lattice else {
            let begin = gpu.dispatch(&plan.begin, "moment_advance", shared, 1)?;
            let force =
                gpu.dispatch(&plan.force, "particles_move", &[shared, &state.to_write()].concat(), state.count)?;
            return Ok(Self { plan, cells: None, begin, force });
        };
        // The state goes to `sorted` and back, so between steps it is always in the same buffers.
        let sorted = State::new(gpu, state.axes, state.count)?;
        let cells = Cells::new(gpu, setup.world.domain(), lattice, &state.heads, Placement { stride: 4, offset: 0 })?;
        let grid = [("grid", &cells.uniform), ("grid_starts", &cells.starts), ("order", &cells.order)];
        let there = [shared, &grid, &state.to_read(), &sorted.to_write()].concat();
        let back = [shared, &grid, &sorted.to_read(), &state.to_write()].concat();
        let begin = gpu.dispatch(&plan.begin, "particles_gather", &there, state.count.max(1))?;
        let force = gpu.dispatch(&plan.force, "particles_move", &back, state.count)?;
        Ok(Self { plan, cells: Some(cells), begin, force })
    }

    pub(super) fn record(&self, recorder: &mut Recorder<'_>) {
        if let Some(cells) = &self.cells {
            cells.record(recorder, ["hash", "sort", "ranges"]);
            recorder.run("ranges", [&self.begin]);
        } else {
            recorder.run("force", [&self.begin]);
        }
        recorder.run("force", [&self.force]);
        recorder.end_span();
    }
}
