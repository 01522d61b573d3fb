//! The buffers that a step binds in addition to the particles.

use std::sync::Arc;

use glam::Vec3;

use super::target::TargetParams;
use super::{BrushInput, Faults, PointerInput, Pool, Setup, StepParams};
use crate::gpu::{Buffer, Gpu, Pending, Readback, Recorder, shared_struct};
use crate::keys::MAX_SPECIES;
use crate::rule::Table;
use crate::shape::Goals;

shared_struct! {
    /// `StepState` in `wgsl/engine/step_params.wgsl`.
    struct StepState {
        driver: Vec3,
        step: u32,
        pointer: Vec3,
        is_pressed: u32,
        pointer_velocity: Vec3,
        has_pointer: u32,
    }
}

/// The step's buffers. Those in `derived` and `large` are computed from the setup. The others hold state that lasts for
/// the whole run.
#[derive(Clone, Debug)]
pub(super) struct Tables {
    step_state: Buffer,
    faults: Buffer,
    pub(super) pool: Buffer,
    pub(super) brush: Buffer,
    pub(super) pointer: Buffer,
    /// If the scene has rebirth: a buffer with the step in which each particle was last reborn, and its length.
    pub(super) rebirth_steps: Option<(Buffer, u32)>,
    /// The buffers that are computed from the setup, each with its WGSL name and its length in words.
    derived: Vec<(&'static str, Buffer, usize)>,
    /// The buffers that are too large to upload for every change, each with its WGSL name and its contents.
    large: Vec<(&'static str, Buffer, SharedWords)>,
    pub(super) goals: Option<Arc<Goals>>,
}

/// Words that are compared by their address.
#[derive(Clone)]
struct SharedWords(Arc<[u32]>);

impl PartialEq for SharedWords {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for SharedWords {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} words", self.0.len())
    }
}

impl Tables {
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32, steps_done: u64, pool: Pool) -> Self {
        let persistent = Self {
            step_state: gpu.shared(StepState { step: steps_done as u32, ..StepState::default() }),
            faults: gpu.shared(Faults::NONE),
            pool: gpu.shared(pool),
            brush: gpu.shared(BrushInput::default()),
            pointer: gpu.shared(PointerInput::default()),
            rebirth_steps: None,
            derived: Vec::new(),
            large: Vec::new(),
            goals: None,
        };
        persistent.for_setup(gpu, setup, count)
    }

    /// Creates the derived buffers for another setup. The buffers that hold the run's state are shared with `self`.
    pub(super) fn for_setup(&self, gpu: &Gpu, setup: &Setup, count: u32) -> Self {
        let upload = |table: Table| {
            let buffer = gpu.buffer_of(table.name, &table.words).with_signature(table.signature);
            (table.name, buffer, table.words.len())
        };
        let kept = self.rebirth_steps.clone().filter(|(_, length)| *length == count);
        let fresh = || (gpu.buffer("rebirth steps", 4 * u64::from(count)), count);
        let keep_or_upload = |(name, words): (&'static str, SharedWords)| {
            let kept = self.large.iter().find(|(_, _, held)| *held == words).cloned();
            kept.unwrap_or_else(|| (name, gpu.buffer_of(name, &words.0), words))
        };
        Self {
            large: large_contents(setup, count).into_iter().map(keep_or_upload).collect(),
            goals: setup.goals(count),
            derived: contents(gpu, setup, count).into_iter().map(upload).collect(),
            rebirth_steps: setup.rebirth.map(|_| kept.unwrap_or_else(fresh)),
            ..self.clone()
        }
    }

    /// The contents of the derived buffers for another setup, if they have the same sizes as the current ones and the
    /// large buffers stay as they are.
    pub(super) fn contents_if_same_size(&self, gpu: &Gpu, setup: &Setup, count: u32) -> Option<Vec<Table>> {
        let contents = contents(gpu, setup, count);
        let new_lengths = contents.iter().map(|table| table.words.len());
        let old_lengths = self.derived.iter().map(|(_, _, length)| *length);
        let large = large_contents(setup, count);
        let keeps_large = large.iter().map(|(_, words)| words).eq(self.large.iter().map(|(_, _, words)| words));
        (keeps_large && new_lengths.eq(old_lengths)).then_some(contents)
    }

    /// Records the upload of what [`contents_if_same_size`](Self::contents_if_same_size) returned.
    pub(super) fn upload(&self, gpu: &Gpu, recorder: &mut Recorder<'_>, contents: &[Table]) {
        for ((_, buffer, _), table) in self.derived.iter().zip(contents) {
            gpu.upload(recorder, buffer, &table.words);
        }
    }

    /// Records the upload of the emitters alone. There must be as many as before.
    pub(super) fn upload_emitters(&self, gpu: &Gpu, recorder: &mut Recorder<'_>, setup: &Setup) {
        let table = Table::new("emitters", &setup.emitters);
        if let Some((_, buffer, _)) = self.derived.iter().find(|(name, ..)| *name == table.name) {
            gpu.upload(recorder, buffer, &table.words);
        }
    }

    /// Requests a check of whether any step so far had a fault.
    pub(super) fn request_check(&self, gpu: &Gpu, recorder: &mut Recorder<'_>) -> Pending<()> {
        Readback::<Faults>::start(gpu, recorder, self.faults.raw(), 1).pending().and_then(|faults| faults[0].check())
    }

    pub(super) fn bindings(&self) -> Vec<(&'static str, &Buffer)> {
        let Self { step_state, faults, pool, brush, pointer, rebirth_steps, derived, large, .. } = self;
        let persistent = [
            ("step_state", step_state),
            ("faults", faults),
            ("pool", pool),
            ("brush", brush),
            ("pointer_input", pointer),
        ];
        let rebirth_steps = rebirth_steps.iter().map(|(buffer, _)| ("rebirth_steps", buffer));
        let large = large.iter().map(|(name, buffer, _)| (*name, buffer));
        derived
            .iter()
            .map(|(name, buffer, _)| (*name, buffer))
            .chain(large)
            .chain(persistent)
            .chain(rebirth_steps)
            .collect()
    }
}

/// The contents of the derived buffers: first the engine's, and then the rule's.
fn contents(gpu: &Gpu, setup: &Setup, count: u32) -> Vec<Table> {
    let frictions: Vec<_> = (0..MAX_SPECIES).map(|species| setup.friction(species)).collect();
    let engine_tables = vec![
        Table::shared("step_params", StepParams { count, ..setup.step_params }),
        Table::shared("forces", setup.forces),
        Table::shared("rebirth", setup.rebirth.unwrap_or_default()),
        Table::new("frictions", &frictions),
        Table::new("emitters", &setup.emitters),
    ];
    let target = setup.goals(count).map(|goals| Table::shared("target_params", TargetParams::new(setup, &goals)));
    let obstacles =
        setup.obstacles.as_ref().map(|outlines| Table::new("obstacles", &outlines.table(&setup.settings.obstacles)));
    engine_tables.into_iter().chain(target).chain(obstacles).chain(setup.rule.all_tables(gpu)).collect()
}

fn large_contents(setup: &Setup, count: u32) -> Vec<(&'static str, SharedWords)> {
    let goals = setup.goals(count).map(|goals| ("goals", SharedWords(goals.words.clone())));
    let distances = setup.obstacles.as_ref().map(|outlines| ("distances", SharedWords(outlines.words.clone())));
    goals.into_iter().chain(distances).collect()
}
