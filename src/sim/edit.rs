//! Changes to the particles that are not steps: the opening, a new count, a new world.

use super::{Brush, Setup, State};
use crate::Result;
use crate::gpu::{Bindings, Gpu, Recorder, shared_struct, wgsl};
use crate::param::MOST_SPECIES;
use crate::sort::{Pairs, Sort};

shared_struct! {
    struct Edit {
        first: u32,
        end: u32,
        id_gap: u32,
        opening: u32,
        species: u32,
        speed: f32,
    }
}

/// Records edits under one setup.
pub(super) struct Editor<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) setup: &'a Setup,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(super) id_gap: u32,
}

impl Editor<'_> {
    /// Fills the slots from `first` on with the particles that the seed gives them.
    pub(super) fn open(&self, recorder: &mut Recorder<'_>, state: &State, first: u32) -> Result<()> {
        self.run(recorder, "particles_open", &state.to_write(), first..state.count)
    }

    /// Wraps every particle into the world, unless that is open.
    pub(super) fn fit(&self, recorder: &mut Recorder<'_>, state: &State) -> Result<()> {
        self.run(recorder, "particles_fit", &state.to_write(), 0..state.count)
    }

    /// Gives every particle the type that the opening would.
    pub(super) fn deal(&self, recorder: &mut Recorder<'_>, state: &State) -> Result<()> {
        self.run(recorder, "particles_deal", &state.to_write(), 0..state.count)
    }

    /// Moves the particles from slot `first` on to the brush.
    pub(super) fn place(&self, recorder: &mut Recorder<'_>, state: &State, first: u32, brush: Brush) -> Result<()> {
        let brush = self.gpu.shared(brush);
        self.run(
            recorder,
            "particles_place",
            &[&state.to_write()[..], &[("brush", &brush)]].concat(),
            first..state.count,
        )
    }

    /// Empties the slots of the particles under the brush.
    pub(super) fn erase(&self, recorder: &mut Recorder<'_>, state: &State, brush: Brush) -> Result<()> {
        let brush = self.gpu.shared(brush);
        self.run(recorder, "particles_erase", &[&state.to_write()[..], &[("brush", &brush)]].concat(), 0..state.count)
    }

    /// Fills `new` with the particles of `old` that have the lowest ids, and then with new ones.
    pub(super) fn recount(&self, recorder: &mut Recorder<'_>, old: &State, new: &State) -> Result<()> {
        if new.count >= old.count {
            old.copy_into(recorder, new);
            return self.open(recorder, new, old.count);
        }
        let ids = Pairs::new(self.gpu, old.count);
        let listing = [&old.to_read()[..], &[("keys", &ids.keys), ("indices", &ids.values)]].concat();
        self.run(recorder, "ids_list", &listing, 0..old.count)?;
        let (sort, by_id) = Sort::fastest(self.gpu, ids, old.count, u32::BITS)?;
        sort.record_as(recorder, "edit");
        let keeping = [&old.to_read()[..], &new.to_write(), &[("order", &by_id.values)]].concat();
        self.run(recorder, "particles_keep", &keeping, 0..new.count)
    }

    fn run(
        &self,
        recorder: &mut Recorder<'_>,
        entry: &'static str,
        bindings: &Bindings<'_>,
        slots: std::ops::Range<u32>,
    ) -> Result<()> {
        let Self { gpu, setup, id_gap } = *self;
        let edit = gpu.shared(Edit {
            first: slots.start,
            end: slots.end,
            id_gap,
            opening: setup.rule.rule.opening() as u32,
            species: setup.rule.species().unwrap_or(MOST_SPECIES),
            speed: setup.opening_speed(),
        });
        let laws = gpu.shared(setup.laws);
        let shader = super::writing_shader(setup.world.axes).with(wgsl!("sim/edit.wgsl"));
        let bindings = [bindings, &[("edit", &edit), ("laws", &laws)]].concat();
        recorder.run("edit", [&gpu.dispatch(&shader, entry, &bindings, slots.end - slots.start)?]);
        Ok(())
    }
}
