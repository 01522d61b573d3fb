//! The small buffers that a step binds beside the particles.

use glam::Vec3;

use super::{Brush, Faults, Pointer, Pool, Setup, StepParams};
use crate::gpu::{Buffer, Gpu, Recorder, shared_struct};
use crate::rule::Table;
use crate::settings::MAX_SPECIES;

shared_struct! {
    /// `StepState` in `wgsl/engine/step_params.wgsl`.
    struct StepState {
        driver: Vec3,
        step: u32,
        pointer: Vec3,
        is_pressed: u32,
        pointer_velocity: Vec3,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tables {
    step_state: Buffer,
    pub(super) faults: Buffer,
    pub(super) pool: Buffer,
    pub(super) brush: Buffer,
    pub(super) pointer: Buffer,
    /// If the scene has rebirth: the step in which each particle was last reborn, and how many it has room for.
    pub(super) rebirth_steps: Option<(Buffer, u32)>,
    /// Those that follow from the setup, each with its length in words.
    derived: Vec<(&'static str, Buffer, usize)>,
}

impl Tables {
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32, steps_done: u64, pool: Pool) -> Self {
        let lasting = Self {
            step_state: gpu.shared(StepState { step: steps_done as u32, ..StepState::default() }),
            faults: gpu.shared(Faults::NONE),
            pool: gpu.shared(pool),
            brush: gpu.shared(Brush::default()),
            pointer: gpu.shared(Pointer::default()),
            rebirth_steps: None,
            derived: Vec::new(),
        };
        lasting.renewed(gpu, setup, count)
    }

    /// The same run's tables, with new buffers for another setup.
    pub(super) fn renewed(&self, gpu: &Gpu, setup: &Setup, count: u32) -> Self {
        let upload = |table: Table| {
            (table.name, gpu.buffer_of(table.name, &table.words).with_signature(table.signature), table.words.len())
        };
        let kept = self.rebirth_steps.clone().filter(|(_, room)| *room == count);
        let fresh = || (gpu.buffer("rebirth steps", 4 * u64::from(count)), count);
        Self {
            derived: contents(gpu, setup, count).into_iter().map(upload).collect(),
            rebirth_steps: setup.rebirth.map(|_| kept.unwrap_or_else(fresh)),
            ..self.clone()
        }
    }

    /// Records a write of another setup into the same buffers, if it has the same sizes.
    pub(super) fn rewrite(&self, gpu: &Gpu, recorder: &mut Recorder<'_>, setup: &Setup, count: u32) -> bool {
        let contents = contents(gpu, setup, count);
        let fits = contents.iter().map(|table| table.words.len()).eq(self.derived.iter().map(|table| table.2));
        for ((_, buffer, _), table) in self.derived.iter().zip(&contents).filter(|_| fits) {
            gpu.upload(recorder, buffer, &table.words);
        }
        fits
    }

    pub(super) fn bindings(&self) -> Vec<(&'static str, &Buffer)> {
        let Self { step_state, faults, pool, brush, pointer, rebirth_steps, derived } = self;
        let lasting = [
            ("step_state", step_state),
            ("faults", faults),
            ("pool", pool),
            ("brush", brush),
            ("pointer_input", pointer),
        ];
        let rebirth_steps = rebirth_steps.iter().map(|(buffer, _)| ("rebirth_steps", buffer));
        derived.iter().map(|(name, buffer, _)| (*name, buffer)).chain(lasting).chain(rebirth_steps).collect()
    }
}

fn contents(gpu: &Gpu, setup: &Setup, count: u32) -> Vec<Table> {
    let mut frictions = setup.frictions.clone();
    frictions.resize(MAX_SPECIES as usize, setup.step_params.friction);
    let own = vec![
        Table::shared("step_params", StepParams { count, ..setup.step_params }),
        Table::shared("forces", setup.forces),
        Table::shared("rebirth", setup.rebirth.unwrap_or_default()),
        Table::new("frictions", &frictions),
        Table::new("emitters", &setup.emitters),
    ];
    [own, setup.rule.tables(gpu)].concat()
}
