//! Changes to the particles that are not steps: the opening, a new count, a new world, the brush.

use std::ops::Range;

use super::{Brush, Setup, State, state};
use crate::Result;
use crate::gpu::{Bindings, Gpu, Recorder, shared_struct, wgsl};
use crate::sort::{Pairs, Sort};

/// In the order of their numbers in `wgsl/engine/patterns.wgsl`.
pub(super) const PATTERNS: [&str; 8] = ["uniform", "disc", "ring", "stripes", "wheel", "bullseye", "clumps", "spiral"];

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
        counted: u32,
        deals: u32,
    }
}

/// What the brush does to the particles under it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stroke {
    Erase,
    /// Gives them this type.
    Paint(u32),
}

/// Records edits to one state, under one setup.
pub(super) struct Editor<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) setup: &'a Setup,
    pub(super) state: &'a State,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(super) id_gap: u32,
}

impl Editor<'_> {
    /// Fills the slots from `first` on with the particles that the seed gives them.
    pub(super) fn open(&self, recorder: &mut Recorder<'_>, first: u32) -> Result<()> {
        self.run(recorder, "particles_open", &[], self.over(first..self.state.count))
    }

    /// Wraps every particle into the world, unless that is open.
    pub(super) fn fit(&self, recorder: &mut Recorder<'_>) -> Result<()> {
        self.run(recorder, "particles_fit", &[], self.over(0..self.state.count))
    }

    /// Gives every particle the type that the opening would.
    pub(super) fn deal(&self, recorder: &mut Recorder<'_>) -> Result<()> {
        self.run(recorder, "particles_deal", &[], self.over(0..self.state.count))
    }

    /// Moves the particles from slot `first` on to the brush.
    pub(super) fn place(&self, recorder: &mut Recorder<'_>, first: u32, brush: Brush) -> Result<()> {
        self.run(recorder, "particles_place", &[("brush", &self.gpu.shared(brush))], self.over(first..self.state.count))
    }

    pub(super) fn stroke(&self, recorder: &mut Recorder<'_>, brush: Brush, stroke: Stroke) -> Result<()> {
        let (entry, paint) = match stroke {
            Stroke::Erase => ("particles_erase", 0),
            Stroke::Paint(species) => ("particles_paint", species.min(self.setup.step_params.species - 1)),
        };
        self.run(
            recorder,
            entry,
            &[("brush", &self.gpu.shared(brush))],
            Edit { paint, ..self.over(0..self.state.count) },
        )
    }

    /// Fills the state with the particles of `old` that have the lowest ids, and then with new ones.
    pub(super) fn take_over(&self, recorder: &mut Recorder<'_>, old: &State) -> Result<()> {
        let over = |count| Edit { old_pairs: state::tail_words(old.layout) as u32 / 2, ..self.over(0..count) };
        if self.state.count >= old.count {
            self.run(recorder, "particles_copy", &old.to_read(), over(old.count))?;
            return self.open(recorder, old.count);
        }
        let ids = Pairs::new(self.gpu, old.count);
        let listing = [old.to_read(), [("keys", &ids.keys), ("indices", &ids.values)]].concat();
        self.run(recorder, "ids_list", &listing, over(old.count))?;
        let (sort, by_id) = Sort::fastest(self.gpu, ids, old.count, u32::BITS)?;
        sort.record_as(recorder, "edit");
        let keeping = [&old.to_read()[..], &[("order", &by_id.values)]].concat();
        self.run(recorder, "particles_keep", &keeping, over(self.state.count))
    }

    fn over(&self, slots: Range<u32>) -> Edit {
        let Self { setup, state, id_gap, .. } = *self;
        let pattern = PATTERNS.iter().position(|&name| name == setup.rule.values.text("particles.pattern"));
        Edit {
            first: slots.start,
            end: slots.end,
            id_gap,
            initial_state: setup.rule.rule.initial_state() as u32,
            speed: setup.initial_speed(),
            pattern: pattern.unwrap_or_default() as u32,
            per_world: (state.count / setup.worlds).max(1),
            counted: setup.ends.len() as u32,
            deals: setup.rule.species().is_some().into(),
            ..Edit::default()
        }
    }

    fn run(&self, recorder: &mut Recorder<'_>, entry: &'static str, bindings: &Bindings<'_>, edit: Edit) -> Result<()> {
        let Self { gpu, setup, state, .. } = *self;
        let own = [
            ("edit", &gpu.shared(edit)),
            ("step_params", &gpu.shared(setup.step_params)),
            ("ends", &gpu.buffer_of("ends", &setup.ends)),
        ];
        let shader =
            super::writing_shader(state.layout).with(wgsl!("engine/patterns.wgsl")).with(wgsl!("engine/edit.wgsl"));
        let bindings = [bindings, &own, &state.to_write()].concat();
        recorder.run("edit", [&gpu.dispatch(&shader, entry, &bindings, edit.end - edit.first)?]);
        Ok(())
    }
}
