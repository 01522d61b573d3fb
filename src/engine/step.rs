//! The dispatches of one step: hash, sort, cell ranges, the rule's passes, force, births, the target and obstacles.

use super::crowding::CrowdingSampler;
use super::emitter::Births;
use super::sorting::Sorting;
use super::target::Pull;
use super::{Plan, Setup, State, fates, obstacles};
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Recorder};
use crate::grid::Counts;
use crate::rule::Pass;

/// One step, bound to its buffers.
#[derive(Debug)]
pub(super) struct Step {
    pub(super) plan: Plan,
    sorting: Option<Sorting>,
    /// What the counting sort will find in its counts when the next step begins.
    counts: Counts,
    /// Counts the step. If the rule sees neighbours, it also copies the particles into cell order.
    begin: Dispatch,
    /// Each of the rule's passes, with its name.
    passes: Vec<(&'static str, Dispatch)>,
    force: Dispatch,
    ending: Ending,
    pub(super) crowding: Option<CrowdingSampler>,
}

/// What follows the force pass. A probe has none of it.
#[derive(Debug, Default)]
struct Ending {
    births: Option<Births>,
    fates: Vec<Dispatch>,
    target: Option<Pull>,
    obstacles: Option<Dispatch>,
}

impl Ending {
    /// `sorted` is the copy of the particles that the force pass reads, if it has one.
    fn new(
        gpu: &Gpu,
        plan: &Plan,
        setup: &Setup,
        (state, sorted): (&State, Option<&State>),
        shared: &Bindings<'_>,
    ) -> Result<Self> {
        if setup.step_params.probing == 1 {
            return Ok(Self::default());
        }
        let collide = || obstacles::dispatch(gpu, "particles_collide", state, setup.settings.obstacles.len(), shared);
        let fates = plan.fates.as_ref().map(|shader| fates::dispatches(gpu, shader, state, shared, setup.rule.work()));
        Ok(Self {
            fates: fates.transpose()?.unwrap_or_default(),
            births: state.layout.has_lifetime().then(|| Births::new(gpu, state, shared)).transpose()?,
            target: setup.target.is_some().then(|| Pull::new(gpu, state, sorted, shared)).transpose()?,
            obstacles: setup.obstacles.is_some().then(collide).transpose()?,
        })
    }
}

impl Step {
    /// Builds a step that reads `state` and writes `next`. They are the same buffers, except in a probe. `shared`
    /// binds the step's parameters and state, the faults, and the rule's buffers.
    pub(super) fn new(
        gpu: &Gpu,
        plan: Plan,
        setup: &Setup,
        [state, next]: [&State; 2],
        shared: &Bindings<'_>,
    ) -> Result<Self> {
        let counts = Counts::Empty;
        let Some(lattice) = plan.lattice else {
            let per_thread = setup.rule.particles_per_thread();
            let bindings = [shared, &next.to_write()].concat();
            let force = gpu.dispatch(&plan.force, "particles_move", &bindings, state.count.div_ceil(per_thread))?;
            let force = force.with_work(setup.rule.work() * f64::from(per_thread));
            let begin = gpu.dispatch(&plan.begin, "step_state_advance", shared, 1)?;
            let update = |(pass, shader): &(Pass, _)| {
                Ok((pass.name, gpu.dispatch(shader, "attributes_update", &bindings, state.count)?.with_work(pass.work)))
            };
            let passes = plan.passes.iter().map(update).collect::<Result<_>>()?;
            let ending = Ending::new(gpu, &plan, setup, (state, None), shared)?;
            return Ok(Self { plan, sorting: None, counts, begin, passes, force, ending, crowding: None });
        };

        let sorting = Sorting::new(gpu, plan.sort, setup.world.domain(), lattice, state)?;
        let dispatch = |shader, entry, from: &State, to: &State| {
            let bindings = [shared, &sorting.bindings(), &from.to_read(), &to.to_write()].concat();
            // Even with no particles, one thread must count the step.
            gpu.dispatch(shader, entry, &bindings, state.count.max(1))
        };
        // The state goes to a sorted copy and back, so between steps it is always in the same buffers.
        let mut sorted = State::new(gpu, &state.layout, state.count)?;
        let begin = dispatch(&plan.begin, "particles_gather", state, &sorted)?.with_work(sorting.gather_work(&lattice));
        // The rule's passes go back and forth between that copy and a second one.
        let mut spare = None;
        let mut passes = Vec::new();
        for (pass, shader) in &plan.passes {
            if pass.fold.is_none() {
                passes.push((pass.name, dispatch(shader, "attributes_update", state, &sorted)?.with_work(pass.work)));
                continue;
            }
            let updated = spare.take().map_or_else(|| State::new(gpu, &state.layout, state.count), Ok)?;
            let update = dispatch(shader, "attributes_update", &sorted, &updated)?;
            passes.push((pass.name, update.with_work(pass.work * lattice.max_candidates())));
            spare = Some(std::mem::replace(&mut sorted, updated));
        }
        let force = dispatch(&plan.force, "particles_move", &sorted, next)?;
        let force = force.with_work(setup.rule.work() * lattice.max_candidates());
        let crowding = plan.watches_crowding.then(|| CrowdingSampler::new(gpu, sorting.starts(), lattice.total));
        let crowding = crowding.transpose()?;
        let ending = Ending::new(gpu, &plan, setup, (state, Some(&sorted)), shared)?;
        Ok(Self { plan, sorting: Some(sorting), counts, begin, passes, force, ending, crowding })
    }

    /// The dispatch that copies a probe's outputs from `probed`, which is in cell order, back to the order of the
    /// state's slots.
    pub(super) fn collector(
        &self,
        gpu: &Gpu,
        probed: &State,
        outputs: &Buffer,
        shared: &Bindings<'_>,
    ) -> Result<Dispatch> {
        let grid = self.sorting.as_ref().map(Sorting::bindings).unwrap_or_default();
        let bindings = [shared, &grid, &probed.to_read(), &[("outputs", outputs)]].concat();
        let work = self.sorting.as_ref().zip(self.plan.lattice).map(|(sorting, lattice)| sorting.gather_work(&lattice));
        let collect = gpu.dispatch(&self.plan.begin, "outputs_collect", &bindings, probed.count)?;
        Ok(collect.with_work(work.unwrap_or_default()))
    }

    /// Tells the step that something else has changed the particles, so that it counts them again.
    pub(super) fn note_edit(&mut self) {
        if self.counts == Counts::Current {
            self.counts = Counts::Stale;
        }
    }

    /// Records the passes under their own names, or all under `one_name` if that is given. The profiler times each
    /// name as a span, and the caller ends the last one.
    pub(super) fn record(&mut self, recorder: &mut Recorder<'_>, one_name: Option<&'static str>) {
        let name = |pass| one_name.unwrap_or(pass);
        if let Some(sorting) = &self.sorting {
            sorting.record(recorder, self.counts, ["hash", "sort", "ranges"].map(name));
            // The copy into cell order is timed with the sort's last pass, so that the profiler has one span for each name.
            let last_pass = if matches!(sorting, Sorting::Radix(_)) { "ranges" } else { "sort" };
            recorder.run(name(last_pass), [&self.begin]);
        } else {
            recorder.run(name(self.passes.first().map_or("force", |&(pass, _)| pass)), [&self.begin]);
        }
        for (pass, dispatch) in &self.passes {
            recorder.run(name(pass), [dispatch]);
        }
        let Ending { births, fates, target, obstacles } = &self.ending;
        recorder.run(name("force"), target.iter().flat_map(|target| &target.keep).chain([&self.force]));
        recorder.run(name("force"), births.iter().flat_map(Births::dispatches));
        if !fates.is_empty() {
            recorder.run(name("births"), fates);
        }
        if let Some(target) = target {
            recorder.run(name("target"), [&target.pull]);
        }
        if let Some(obstacles) = obstacles {
            recorder.run(name("obstacles"), [obstacles]);
        }
        if self.plan.counts_ahead {
            self.counts = Counts::Current;
        }
    }
}
