//! Computes a rule's output for each particle without moving anything. It runs the same kernel as a step does.

use super::edit::Editor;
use super::tables::Tables;
use super::{Plan, Setup, State, Step, StepParams};
use crate::gpu::{Buffer, Dispatch, Gpu, Pending, Recorder};
use crate::{Error, Result};

/// The dispatches that evaluate one rule on one particle state.
#[derive(Debug)]
pub(crate) struct Probe {
    tables: Tables,
    /// Copies the state to a layout with the rule's attributes. It is empty if the state already has them.
    convert: Vec<Dispatch>,
    step: Step,
    collect: Dispatch,
    state: State,
    /// For each slot of the state, a `vec4f` with the rule's output and its length.
    pub(crate) outputs: Buffer,
}

impl Probe {
    /// `steps_done` decides the rule's random draws.
    pub(crate) fn new(gpu: &Gpu, setup: &Setup, state: &State, steps_done: u64) -> Result<Self> {
        let setup = setup_for_probe(setup, state);
        let plan = Plan::new(gpu, &setup, state.count, false)?;
        if plan.lattice.is_none() {
            let cause = format!("this `{}` rule sees no neighbours", setup.settings.rule.kind().name());
            return Err(Error::input("rule.kind", cause));
        }
        let tables = Tables::new(gpu, &setup, state.count, steps_done, Default::default());
        let (input, convert) = if setup.layout == state.layout {
            (state.clone(), Vec::new())
        } else {
            let input = State::new(gpu, &setup.layout, state.count)?;
            let convert = Editor { gpu, setup: &setup, state: &input, id_gap: 0 }.copy_from(state)?;
            (input, convert)
        };
        let probed = State::new(gpu, &setup.layout, state.count)?;
        let outputs = gpu.buffer("outputs", 16 * u64::from(state.count));
        let step = Step::new(gpu, plan, &setup, [&input, &probed], &tables.bindings())?;
        let collect = step.collector(gpu, &probed, &outputs, &tables.bindings())?;
        Ok(Self { tables, convert, step, collect, state: state.clone(), outputs })
    }

    /// Records the probe in `cached`. A new one replaces it if the state's buffers, the plan or the tables' sizes
    /// differ.
    pub(crate) fn record_cached<'a>(
        cached: &'a mut Option<Self>,
        gpu: &Gpu,
        recorder: &mut Recorder<'_>,
        setup: &Setup,
        state: &State,
    ) -> Result<&'a Self> {
        let probe_setup = setup_for_probe(setup, state);
        let plan = Plan::new(gpu, &probe_setup, state.count, false)?;
        let suitable = cached.take().filter(|probe| probe.state.is(state) && probe.step.plan == plan);
        let reused = suitable.and_then(|probe| {
            let contents = probe.tables.contents_if_same_size(gpu, &probe_setup, state.count)?;
            probe.tables.upload(gpu, recorder, &contents);
            Some(probe)
        });
        let mut probe = reused.map_or_else(|| Self::new(gpu, setup, state, 0), Ok)?;
        probe.record(recorder);
        Ok(cached.insert(probe))
    }

    fn record(&mut self, recorder: &mut Recorder<'_>) {
        recorder.run("analysis", &self.convert);
        self.step.record(recorder, Some("analysis"));
        recorder.run("analysis", [&self.collect]);
    }

    /// Requests a check of whether the probe could visit every neighbour.
    pub(crate) fn request_check(&self, gpu: &Gpu, recorder: &mut Recorder<'_>) -> Pending<()> {
        self.tables.request_check(gpu, recorder)
    }

    /// Runs the probe, and returns the output for each slot.
    pub(crate) async fn read(&mut self, gpu: &Gpu) -> Result<Vec<glam::Vec3>> {
        let check = gpu.submit(|recorder| {
            self.record(recorder);
            Ok(self.request_check(gpu, recorder))
        })?;
        check.receive().await?;
        let outputs = gpu.fetch::<[f32; 4]>(&self.outputs, self.state.count as usize).await?;
        Ok(outputs.into_iter().map(|output| glam::Vec3::from_slice(&output)).collect())
    }
}

/// A copy of `setup` whose step writes the rule's output in place of each velocity.
fn setup_for_probe(setup: &Setup, state: &State) -> Setup {
    Setup {
        step_params: StepParams { probing: 1, ..setup.step_params },
        layout: state.layout.clone().with(setup.rule.attributes()),
        ..setup.clone()
    }
}
