//! The small buffers that a step binds beside the particles.

use glam::Vec3;

use super::{Brush, Faults, Hand, Laws, Pool, Setup};
use crate::gpu::{Buffer, Gpu, Recorder, shared_struct};
use crate::param::MOST_SPECIES;
use crate::rule::Table;

shared_struct! {
    /// `Moment` in `wgsl/sim/laws.wgsl`.
    struct Moment {
        driver: Vec3,
        step: u32,
        pointer: Vec3,
        is_pressed: u32,
        pointer_velocity: Vec3,
    }
}

#[derive(Clone, Debug)]
pub(super) struct Tables {
    moment: Buffer,
    pub(super) faults: Buffer,
    pub(super) pool: Buffer,
    pub(super) brush: Buffer,
    pub(super) hand: Buffer,
    /// If the scene has rebirth: the step in which each particle was last reborn, and how many it has room for.
    pub(super) rebirth_steps: Option<(Buffer, u32)>,
    /// Those that follow from the setup, each with its length in words.
    derived: Vec<(&'static str, Buffer, usize)>,
}

impl Tables {
    pub(super) fn new(gpu: &Gpu, setup: &Setup, count: u32, steps_done: u64, pool: Pool) -> Self {
        let lasting = Self {
            moment: gpu.shared(Moment { step: steps_done as u32, ..Moment::default() }),
            faults: gpu.shared(Faults::NONE),
            pool: gpu.shared(pool),
            brush: gpu.shared(Brush::default()),
            hand: gpu.shared(Hand::default()),
            rebirth_steps: None,
            derived: Vec::new(),
        };
        lasting.renewed(gpu, setup, count)
    }

    /// The same run's tables, with new buffers for another setup.
    pub(super) fn renewed(&self, gpu: &Gpu, setup: &Setup, count: u32) -> Self {
        let upload = |table: Table| {
            (table.name, gpu.buffer_of(table.name, &table.words).holding(table.fields), table.words.len())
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
        let Self { moment, faults, pool, brush, hand, rebirth_steps, derived } = self;
        let lasting = [("moment", moment), ("faults", faults), ("pool", pool), ("brush", brush), ("hand", hand)];
        let rebirth_steps = rebirth_steps.iter().map(|(buffer, _)| ("rebirth_steps", buffer));
        derived.iter().map(|(name, buffer, _)| (*name, buffer)).chain(lasting).chain(rebirth_steps).collect()
    }
}

fn contents(gpu: &Gpu, setup: &Setup, count: u32) -> Vec<Table> {
    let mut frictions = setup.frictions.clone();
    frictions.resize(MOST_SPECIES as usize, setup.laws.friction);
    let own = vec![
        Table::shared("laws", Laws { count, ..setup.laws }),
        Table::shared("forces", setup.forces),
        Table::shared("rebirth", setup.rebirth.unwrap_or_default()),
        Table::new("frictions", &frictions),
        Table::new("emitters", &setup.emitters),
    ];
    [own, setup.rule.tables(gpu)].concat()
}
