//! Changes to the particles that are not steps: the initial state, a new count, a new world, the brush.
//!
//! An [`Editor`] creates dispatches but does not record them. A change with several parts can therefore fail before
//! any part has been recorded.

use std::ops::Range;

use glam::UVec2;

use super::packing::{tail_words, word_sources};
use super::{BrushInput, Setup, State};
use crate::Result;
use crate::gpu::{Bindings, Dispatch, Gpu, shared_struct, wgsl};
use crate::sort::{Pairs, Sort};

shared_struct! {
    /// `Edit` in `wgsl/engine/edit.wgsl`, which describes the fields.
    struct Edit {
        first: u32,
        end: u32,
        id_gap: u32,
        initial_state: u32,
        speed: f32,
        pattern: u32,
        per_world: u32,
        paint: u32,
        old_pairs: u32,
        type_count: u32,
        has_types: u32,
        alive: u32,
        organism_size: u32,
        block_spacing: f32,
        block_rows: UVec2,
    }
}

/// What the brush does to the particles under it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stroke {
    Erase,
    /// Gives them this type.
    Paint(u32),
}

/// Creates the dispatches that edit one state, under one setup.
pub(super) struct Editor<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) setup: &'a Setup,
    pub(super) state: &'a State,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(super) id_gap: u32,
}

impl Editor<'_> {
    /// Fills the slots from `first` on with initial particles, which are generated from the seed. Those from
    /// `alive` on stay empty.
    pub(super) fn initialise(&self, first: u32, alive: u32) -> Result<Dispatch> {
        self.dispatch("particles_initialise", &[], Edit { alive, ..self.edit_params(first..self.state.count) })
    }

    /// Wraps every particle into the world, unless the boundary is open.
    pub(super) fn fit(&self) -> Result<Dispatch> {
        self.dispatch("particles_fit", &[], self.edit_params(0..self.state.count))
    }

    /// Gives every particle the type that it would have in the initial state.
    pub(super) fn assign_types(&self) -> Result<Dispatch> {
        self.dispatch("particles_assign_types", &[], self.edit_params(0..self.state.count))
    }

    /// Moves the particles from slot `first` on to the brush.
    pub(super) fn place(&self, first: u32, brush: BrushInput) -> Result<Dispatch> {
        self.dispatch(
            "particles_place",
            &[("brush", &self.gpu.shared(brush))],
            self.edit_params(first..self.state.count),
        )
    }

    /// Erases or paints the particles under the brush.
    pub(super) fn stroke(&self, brush: BrushInput, stroke: Stroke) -> Result<Dispatch> {
        let (entry, paint) = match stroke {
            Stroke::Erase => ("particles_erase", 0),
            Stroke::Paint(species) => ("particles_paint", species.min(self.setup.step_params.species - 1)),
        };
        let edit = Edit { paint, ..self.edit_params(0..self.state.count) };
        self.dispatch(entry, &[("brush", &self.gpu.shared(brush))], edit)
    }

    /// Copies the particles of `old` into this state. If this state is larger, new particles fill the rest. If it
    /// is smaller, the particles with the lowest ids are kept.
    pub(super) fn copy_from(&self, old: &State) -> Result<Vec<Dispatch>> {
        let old_pairs = tail_words(&old.layout) as u32 / 2;
        let copy_params = |count| Edit { old_pairs, ..self.edit_params(0..count) };
        let to_index = |source: Option<usize>| source.map_or(u32::MAX, |word| word as u32);
        let sources: Vec<_> = word_sources(&old.layout, &self.state.layout).into_iter().map(to_index).collect();
        let sources = self.gpu.buffer_of("word sources", &sources);
        let copy_bindings = [&old.to_read()[..], &[("sources", &sources)]].concat();
        if self.state.count >= old.count {
            let copy = self.dispatch("particles_copy", &copy_bindings, copy_params(old.count))?;
            let alive = if self.state.layout.has_pool() { 0 } else { self.state.count };
            return Ok(vec![copy, self.initialise(old.count, alive)?]);
        }
        // The slots are not in id order, so a sort is needed to find the lowest ids.
        let ids = Pairs::new(self.gpu, old.count);
        let list_bindings = [old.to_read(), [("keys", &ids.keys), ("indices", &ids.values)]].concat();
        let mut dispatches = vec![self.dispatch("ids_list", &list_bindings, copy_params(old.count))?];
        let (sort, by_id) = Sort::fastest(self.gpu, ids, old.count, u32::BITS)?;
        dispatches.extend(sort.into_dispatches());
        let keep_bindings = [&copy_bindings[..], &[("order", &by_id.values)]].concat();
        dispatches.push(self.dispatch("particles_keep", &keep_bindings, copy_params(self.state.count))?);
        Ok(dispatches)
    }

    /// The kernel parameters for an edit of these slots.
    fn edit_params(&self, slots: Range<u32>) -> Edit {
        let Self { setup, state, id_gap, .. } = *self;
        let (block_spacing, block_rows) = setup.block();
        Edit {
            block_spacing,
            block_rows,
            organism_size: setup.rule.organism_size().unwrap_or(1),
            first: slots.start,
            end: slots.end,
            id_gap,
            initial_state: setup.rule.initial_state() as u32,
            speed: setup.initial_speed(),
            pattern: setup.settings.particles.pattern as u32,
            per_world: (state.count / setup.worlds).max(1),
            type_count: setup.type_ends().len() as u32,
            has_types: setup.rule.species().is_some().into(),
            ..Edit::default()
        }
    }

    fn dispatch(&self, entry: &'static str, bindings: &Bindings<'_>, edit: Edit) -> Result<Dispatch> {
        let Self { gpu, setup, state, .. } = *self;
        let common = [
            ("edit", &gpu.shared(edit)),
            ("step_params", &gpu.shared(setup.step_params)),
            ("ends", &gpu.buffer_of("ends", &setup.type_ends())),
        ];
        let shader = super::writing_shader(&state.layout)
            .with(wgsl!("engine/patterns.wgsl"))
            .with(wgsl!("engine/seeds.wgsl"))
            .with(wgsl!("engine/edit.wgsl"));
        let bindings = [bindings, &common, &state.to_write()].concat();
        gpu.dispatch(&shader, entry, &bindings, edit.end - edit.first)
    }
}
