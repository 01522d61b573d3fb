//! Asks a rule what it would do, through the very kernel that a step runs, and moves nothing.

use super::step::{Plan, Step};
use super::tables::Tables;
use super::{Faults, Setup, State, StepParams};
use crate::gpu::{Buffer, Dispatch, Gpu, Recorder};
use crate::{Error, Result};

/// A rule, put to a state.
#[derive(Debug)]
pub(crate) struct Probe {
    tables: Tables,
    step: Step,
    collect: Dispatch,
    state: State,
    /// For each of the state's slots: the output, and its length.
    pub(crate) outputs: Buffer,
}

impl Probe {
    /// `steps_done` decides the rule's random draws.
    pub(crate) fn new(gpu: &Gpu, setup: &Setup, state: &State, steps_done: u64) -> Result<Self> {
        let setup = probing(setup, state);
        let plan = Plan::new(gpu, &setup, state.count)?;
        if plan.lattice.is_none() {
            return Err(Error::input("rule.kind", format!("this `{}` rule sees no neighbours", setup.rule.name())));
        }
        let tables = Tables::new(gpu, &setup, state.count, steps_done, Default::default());
        let (probed, outputs) =
            (State::new(gpu, state.layout, state.count)?, gpu.buffer("outputs", 16 * u64::from(state.count)));
        let step = Step::new(gpu, plan, &setup, [state, &probed], &tables.bindings())?;
        let collect = step.collector(gpu, &probed, &outputs, &tables.bindings())?;
        Ok(Self { tables, step, collect, state: state.clone(), outputs })
    }

    /// Records a probe in `kept`, which is made anew only if it does not suit.
    pub(crate) fn again<'a>(
        kept: &'a mut Option<Self>,
        gpu: &Gpu,
        recorder: &mut Recorder<'_>,
        setup: &Setup,
        state: &State,
    ) -> Result<&'a Self> {
        let probing = probing(setup, state);
        let plan = Plan::new(gpu, &probing, state.count)?;
        let suits = |probe: &Self| {
            probe.state.is(state)
                && probe.step.plan == plan
                && probe.tables.rewrite(gpu, recorder, &probing, state.count)
        };
        let probe = kept.take().filter(suits).map_or_else(|| Self::new(gpu, setup, state, 0), Ok)?;
        probe.record(recorder);
        Ok(kept.insert(probe))
    }

    fn record(&self, recorder: &mut Recorder<'_>) {
        self.step.record(recorder, Some("analysis"));
        recorder.run("analysis", [&self.collect]);
    }

    /// The output for each slot.
    pub(crate) async fn read(&self, gpu: &Gpu) -> Result<Vec<glam::Vec3>> {
        gpu.submit(|recorder| {
            self.record(recorder);
            Ok(())
        })?;
        gpu.fetch::<Faults>(&self.tables.faults, 1).await?[0].check()?;
        let outputs = gpu.fetch::<[f32; 4]>(&self.outputs, self.state.count as usize).await?;
        Ok(outputs.into_iter().map(|output| glam::Vec3::from_slice(&output)).collect())
    }
}

fn probing(setup: &Setup, state: &State) -> Setup {
    Setup {
        step_params: StepParams { probing: 1, ..setup.step_params },
        has_memory: state.layout.has_memory,
        ..setup.clone()
    }
}
