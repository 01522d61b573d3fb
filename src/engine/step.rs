//! The dispatches of one step: hash, ranges, sort, force, and births.

use super::emitter::Births;
use super::{Setup, State};
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Recorder, Shader, wgsl};
use crate::grid::{self, Bins, Lattice};
use crate::rule::{InitialState, NeighbourAttributes, RuleOutput};

/// The work of comparing a particle with another in its cell, to find its slot.
const RANKING_WORK: f64 = 0.5;

/// What a [`Step`] is built from. While this stays equal, a change of setup is only an upload.
#[derive(Debug, PartialEq)]
pub(super) struct Plan {
    begin: Shader,
    pub(super) force: Shader,
    pub(super) lattice: Option<Lattice>,
}

impl Plan {
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32) -> Result<Self> {
        let (rule, domain) = (&setup.rule, setup.world.domain());
        let lattice = setup.rule.radius().map(|radius| setup.lattice(gpu, radius, count)).transpose()?;
        let common = super::writing_shader(setup.layout())
            .constant("SWAPPED", rule.neighbour_attributes() == NeighbourAttributes::Species);
        let begin = common.clone().with(wgsl!("engine/begin.wgsl"));
        let force = common.constant("SETS_VELOCITY", rule.output() == RuleOutput::Velocity);
        let force = force.with(wgsl!("engine/forces.wgsl")).with(wgsl!("engine/integrate.wgsl"));
        let force = force.with(if setup.rebirth.is_some() {
            wgsl!("engine/rebirth.wgsl")
        } else {
            wgsl!("engine/no_rebirth.wgsl")
        });
        let batch = rule.batch();
        let (begin, force) = match lattice {
            None if rule.initial_state() == InitialState::Own => (begin, force),
            None => (begin, force.with(wgsl!("engine/without_neighbours.wgsl"))),
            Some(_) => (
                Bins::with_slots(begin, domain).with(wgsl!("engine/gather.wgsl")),
                grid::with_spans(force, domain)
                    .constant("MAY_VISIT_ITSELF", rule.ignores_coincident())
                    .constant("BATCH", format!("{}u", batch))
                    .with(wgsl!("engine/with_neighbours.wgsl").unrolled(&[("BATCH", batch as usize)])),
            ),
        };
        Ok(Self { begin, force: setup.rule.add_to(force, gpu), lattice })
    }
}

/// One step, bound to its buffers.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) plan: Plan,
    bins: Option<Bins>,
    begin: Dispatch,
    force: Dispatch,
    births: Option<Births>,
}

impl Step {
    /// A step from `state` into `next`, which are the same but in a probe. `shared` has the laws,
    /// the moment, the faults and the rule's buffers.
    pub(super) fn new(
        gpu: &Gpu,
        plan: Plan,
        setup: &Setup,
        [state, next]: [&State; 2],
        shared: &Bindings<'_>,
    ) -> Result<Self> {
        let births =
            (state.layout.has_lifetime && state.is(next)).then(|| Births::new(gpu, state, shared)).transpose()?;
        let Some(lattice) = plan.lattice else {
            let threads = state.count.div_ceil(setup.rule.particles_per_thread());
            let force = gpu.dispatch(&plan.force, "particles_move", &[shared, &next.to_write()].concat(), threads)?;
            let force = force.with_work(setup.rule.work() * f64::from(setup.rule.particles_per_thread()));
            let begin = gpu.dispatch(&plan.begin, "step_state_advance", shared, 1)?;
            return Ok(Self { plan, bins: None, begin, force, births });
        };
        // The state goes to `sorted` and back, so between steps it is always in the same buffers.
        let sorted = State::new(gpu, state.layout, state.count)?;
        let bins = Bins::new(gpu, setup.world.domain(), lattice, &state.heads)?;
        let there = [shared, &bins.bindings(), &state.to_read(), &sorted.to_write()].concat();
        let back = [shared, &bins.bindings(), &sorted.to_read(), &next.to_write()].concat();
        let force = gpu.dispatch(&plan.force, "particles_move", &back, state.count)?;
        let force = force.with_work(setup.rule.work() * lattice.max_candidates());
        let begin = gpu.dispatch(&plan.begin, "particles_gather", &there, state.count.max(1))?;
        let begin = begin.with_work(RANKING_WORK * lattice.max_candidates());
        Ok(Self { plan, bins: Some(bins), begin, force, births })
    }

    /// What puts the outputs that a probe left in `probed` into the order of the state's slots.
    pub(super) fn collector(
        &self,
        gpu: &Gpu,
        probed: &State,
        outputs: &Buffer,
        shared: &Bindings<'_>,
    ) -> Result<Dispatch> {
        let bins = self.bins.iter().flat_map(Bins::bindings);
        let bindings: Vec<_> =
            bins.chain(probed.to_read()).chain([("outputs", outputs)]).chain(shared.iter().copied()).collect();
        let candidates = self.plan.lattice.map_or(0.0, |lattice| lattice.max_candidates());
        let collect = gpu.dispatch(&self.plan.begin, "outputs_collect", &bindings, probed.count)?;
        Ok(collect.with_work(RANKING_WORK * candidates))
    }

    /// Records the passes under their own names, or else all under `pass`.
    pub(super) fn record(&self, recorder: &mut Recorder<'_>, pass: Option<&'static str>) {
        let [hash, ranges, sort, force] = ["hash", "ranges", "sort", "force"].map(|own| pass.unwrap_or(own));
        if let Some(bins) = &self.bins {
            bins.record(recorder, [hash, ranges, sort]);
        }
        recorder.run(if self.bins.is_some() { sort } else { force }, [&self.begin]);
        recorder.run(force, [&self.force]);
        recorder.run(force, self.births.iter().flat_map(Births::dispatches));
        recorder.end_span();
    }
}
