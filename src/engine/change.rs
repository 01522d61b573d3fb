//! Changes the setup or the particle count of a running engine, completely or not at all.
//!
//! [`Engine::prepare`] does everything that can fail, and changes nothing. [`Engine::commit`] cannot
//! fail. A caller with two engines prepares both before it commits either.

use std::sync::Arc;

use super::edit::Editor;
use super::tables::Tables;
use super::{Engine, Plan, Setup, State, Step, obstacles, target};
use crate::gpu::{Dispatch, Gpu, Recorder};
use crate::rule::{InitialState, Table};
use crate::{Error, Result};

/// A change that is ready to be committed.
#[must_use]
pub(crate) struct Prepared {
    setup: Setup,
    state: State,
    id_gap: u32,
    step: StepChange,
    /// The dispatches that adapt the particles to the new setup.
    edits: Vec<Dispatch>,
}

enum StepChange {
    /// The kernels and buffers are kept, and only the contents of the tables change.
    Upload(Vec<Table>),
    /// The step is built again, with new tables.
    Rebuild(Box<(Tables, Step)>),
}

impl Engine {
    /// Prepares a change to `count` particles and a new setup. The setup must have the same number of axes.
    pub(crate) fn prepare(&self, setup: Setup, count: u32) -> Result<Prepared> {
        if count.checked_add(self.progress.id_gap).is_none() {
            return Err(Error::Limit(format!("there are no ids left for {count} particles")));
        }
        let gpu = &self.gpu;
        let keeps_state = count == self.state.count && setup.layout == self.state.layout;
        let state = if keeps_state { self.state.clone() } else { State::new(gpu, &setup.layout, count)? };

        let plan = Plan::new(gpu, &setup, count, self.crowding.is_crowded)?;
        let keeps_kernels = keeps_state && plan == self.step.plan;
        let upload = if keeps_kernels { self.tables.contents_if_same_size(gpu, &setup, count) } else { None };
        let step = match upload {
            Some(contents) => StepChange::Upload(contents),
            None => {
                let tables = self.tables.for_setup(gpu, &setup, count);
                let step = Step::new(gpu, plan, &setup, [&state; 2], &tables.bindings())?;
                StepChange::Rebuild(Box::new((tables, step)))
            }
        };

        let editor = Editor { setup: &setup, state: &state, ..self.editor() };
        let mut edits = if keeps_state { Vec::new() } else { editor.copy_from(&self.state)? };
        if setup.world != self.setup.world {
            edits.push(editor.fit()?);
        }
        let types = |setup: &Setup| (setup.rule.species(), setup.type_ends());
        if setup.rule.species().is_some() && types(&setup) != types(&self.setup) {
            edits.push(editor.assign_types()?);
        }
        // Adding particles always needs new buffers, so only a rebuild can have new particles to place.
        if let StepChange::Rebuild(rebuilt) = &step {
            let (tables, step) = &**rebuilt;
            edits.extend(rule_placement(gpu, &setup, &state, tables, step, self.state.count)?);
        }
        let tables = if let StepChange::Rebuild(rebuilt) = &step { &rebuilt.0 } else { &self.tables };
        let given_obstacles = &setup.settings.obstacles;
        if setup.obstacles.is_some() && *given_obstacles != self.setup.settings.obstacles {
            let count = given_obstacles.len();
            edits.push(obstacles::dispatch(gpu, "particles_push_out", &state, count, &tables.bindings())?);
        }
        if let Some(goals) = &tables.goals {
            let keeps_goals = self.tables.goals.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, goals));
            if !keeps_goals || setup.starts_pulling(&self.setup) {
                edits.extend(target::assignment(gpu, &state, goals, &tables.bindings())?);
            }
        }

        // Empty slots are dropped first, so the highest ids may still be in use.
        let dropped_slots = if self.has_gaps { self.state.count.saturating_sub(count) } else { 0 };
        Ok(Prepared { id_gap: self.progress.id_gap + dropped_slots, setup, state, step, edits })
    }

    /// Records a prepared change. The engine must not have changed since the change was prepared.
    pub(crate) fn commit(&mut self, recorder: &mut Recorder<'_>, change: Prepared) {
        match change.step {
            StepChange::Upload(contents) => self.tables.upload(&self.gpu, recorder, &contents),
            StepChange::Rebuild(rebuilt) => (self.tables, self.step) = *rebuilt,
        }
        // Most changes have no edits, and the profiler should show no pass for those.
        if !change.edits.is_empty() {
            recorder.run("edit", &change.edits);
            self.step.note_edit();
        }
        self.progress.id_gap = change.id_gap;
        self.setup = change.setup;
        self.state = change.state;
    }

    /// Prepares a second engine with another setup. It starts with a copy of this engine's particles as they will
    /// be after `change`. If `count` is given, the copy is cut or extended to that many.
    pub(crate) fn prepare_fork(
        &self,
        change: Option<&Prepared>,
        setup: Setup,
        count: Option<u32>,
    ) -> Result<PreparedFork> {
        let source = change.map_or(&self.state, |change| &change.state);
        let id_gap = change.map_or(self.progress.id_gap, |change| change.id_gap);
        let state = State::new(&self.gpu, &setup.layout, count.unwrap_or(source.count))?;
        let progress = super::Progress { id_gap, ..self.progress };
        let mut engine = Self::new(&self.gpu, setup, state, progress, Default::default())?;
        engine.has_gaps = self.has_gaps;
        let mut edits = engine.editor().copy_from(source)?;
        edits.extend(engine.rule_placement()?);
        Ok(PreparedFork { engine, edits })
    }

    /// The dispatch that places every particle, if the rule has its own initial state.
    pub(super) fn rule_placement(&self) -> Result<Option<Dispatch>> {
        rule_placement(&self.gpu, &self.setup, &self.state, &self.tables, &self.step, 0)
    }
}

/// A second engine that has no particles yet.
#[must_use]
pub(crate) struct PreparedFork {
    engine: Engine,
    edits: Vec<Dispatch>,
}

impl PreparedFork {
    /// Records the copy of the particles.
    pub(crate) fn commit(self, recorder: &mut Recorder<'_>) -> Engine {
        recorder.run("edit", &self.edits);
        self.engine
    }
}

/// The dispatch that places the particles from slot `first` on, if the rule has its own initial state.
fn rule_placement(
    gpu: &Gpu,
    setup: &Setup,
    state: &State,
    tables: &Tables,
    step: &Step,
    first: u32,
) -> Result<Option<Dispatch>> {
    if setup.rule.initial_state() != InitialState::Own || first >= state.count {
        return Ok(None);
    }
    let first_new_slot = gpu.buffer_of("first new slot", &[first]);
    let bindings = [&tables.bindings()[..], &state.to_write(), &[("first_new_slot", &first_new_slot)]].concat();
    gpu.dispatch(&step.plan.force, "particles_begin", &bindings, state.count - first).map(Some)
}
