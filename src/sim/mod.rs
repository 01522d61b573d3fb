//! The particles, and the step that moves them.
//!
//! The [`Engine`] owns the state. Others read it, or ask for an explicit change. It records and
//! never waits, and knows nothing of scene files, cues or time on a wall.

mod brush;
mod clock;
mod edit;
mod faults;
mod setup;
mod state;
mod step;
pub(crate) mod twin;

pub(crate) use brush::Brush;
pub use clock::Clock;
use edit::Editor;
pub(crate) use faults::{CUT_SHORT, Faults};
pub(crate) use setup::{Boundary, Laws, MOST_PARTICLES, Setup, World};
pub(crate) use state::State;
use step::{Plan, Step};

use crate::gpu::{Buffer, Gpu, Readback, Recorder, Shader, shared_struct, wgsl};
use crate::grid::{self, Lattice};
use crate::rule::{Opening, Table};
use crate::{Error, Particle, Result};

shared_struct! {
    /// `Moment` in `wgsl/sim/laws.wgsl`.
    struct Moment {
        driver: [f32; 3],
        step: u32,
    }
}

/// How far a run has got: with the setup and the slots, all that its future depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub(crate) steps: u64,
    pub(crate) elapsed: f64,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(crate) id_gap: u32,
}

/// The buffers that last as long as the engine.
#[derive(Debug)]
struct Fixtures {
    moment: Buffer,
    faults: Buffer,
    brush: Buffer,
}

/// Particles under a setup.
#[derive(Debug)]
pub(crate) struct Engine {
    gpu: Gpu,
    setup: Setup,
    state: State,
    progress: Progress,
    /// Whether some slots may be empty.
    has_gaps: bool,
    fixtures: Fixtures,
    /// The laws and the rule's tables, each with its length in words.
    tables: Vec<(&'static str, Buffer, usize)>,
    step: Step,
}

impl Engine {
    /// The opening that the setup's seed gives to `count` particles.
    pub(crate) fn seeded(gpu: &Gpu, setup: Setup, count: u32) -> Result<Self> {
        let state = State::new(gpu, setup.world.axes, count)?;
        let engine = Self::new(gpu, setup, state, Progress::default())?;
        gpu.submit(|recorder| {
            engine.editor().open(recorder, &engine.state, 0)?;
            engine.let_rule_place(recorder, 0)
        })?;
        Ok(engine)
    }

    /// These particles in these slots. Their types must be among the rule's.
    pub(crate) fn given(gpu: &Gpu, setup: Setup, slots: &[Particle], progress: Progress) -> Result<Self> {
        let state = State::of(gpu, setup.world.axes, slots)?;
        let engine =
            Self { has_gaps: !slots.iter().all(Particle::is_alive), ..Self::new(gpu, setup, state, progress)? };
        if engine.setup.world.wraps() {
            gpu.submit(|recorder| engine.editor().fit(recorder, &engine.state))?;
        }
        Ok(engine)
    }

    fn new(gpu: &Gpu, setup: Setup, state: State, progress: Progress) -> Result<Self> {
        let fixtures = Fixtures {
            moment: gpu.shared(Moment { driver: [0.0; 3], step: progress.steps as u32 }),
            faults: gpu.shared(Faults::NONE),
            brush: gpu.shared(Brush::default()),
        };
        let plan = Plan::new(gpu, &setup, state.count)?;
        let tables = upload(gpu, &contents(gpu, &setup, state.count));
        let step = Step::new(gpu, plan, &setup, &state, &fixtures.beside(&tables))?;
        Ok(Self { gpu: gpu.clone(), setup, state, progress, has_gaps: false, fixtures, tables, step })
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.setup
    }

    pub(crate) fn state(&self) -> &State {
        &self.state
    }

    pub(crate) fn progress(&self) -> Progress {
        self.progress
    }

    /// The step's cells, unless the rule sees nobody.
    pub(crate) fn lattice(&self) -> Option<&Lattice> {
        self.step.plan.lattice.as_ref()
    }

    /// The height of a row of cells in radii, as the scene or its density chose it.
    pub(crate) fn cell(&self) -> f32 {
        let (domain, radius) = (self.setup.world.domain(), self.setup.rule.radius().unwrap_or(1.0));
        self.setup.cell.unwrap_or_else(|| grid::default_cell(domain, radius, self.state.count))
    }

    pub(crate) fn record_step(&mut self, recorder: &mut Recorder<'_>) {
        self.step.record(recorder);
        self.progress.steps += 1;
        self.progress.elapsed += self.setup.rule.values.number("motion.dt");
    }

    /// Goes on under another setup of as many axes, with `count` particles. The grid is rebuilt
    /// only if it must be. After an error, nothing has changed.
    pub(crate) fn change(&mut self, recorder: &mut Recorder<'_>, setup: Setup, count: u32) -> Result<()> {
        if count.checked_add(self.progress.id_gap).is_none() {
            return Err(Error::Limit(format!("there are no ids left for {count} particles")));
        }
        let gpu = &self.gpu;
        let state =
            if count == self.state.count { self.state.clone() } else { State::new(gpu, self.state.axes, count)? };
        let plan = Plan::new(gpu, &setup, count)?;
        let contents = contents(gpu, &setup, count);
        let lengths = contents.iter().map(|table| table.words.len());
        let fits =
            plan == self.step.plan && state.is(&self.state) && lengths.eq(self.tables.iter().map(|table| table.2));
        let rebuild = || {
            let tables = upload(gpu, &contents);
            Step::new(gpu, plan, &setup, &state, &self.fixtures.beside(&tables)).map(|step| (tables, step))
        };
        let rebuilt = (!fits).then(rebuild).transpose()?;

        let editor = Editor { setup: &setup, ..self.editor() };
        if !state.is(&self.state) {
            editor.recount(recorder, &self.state, &state)?;
        }
        if setup.world != self.setup.world {
            editor.fit(recorder, &state)?;
        }
        if setup.rule.species().is_some_and(|types| Some(types) != self.setup.rule.species()) {
            editor.deal(recorder, &state)?;
        }
        if let Some(rebuilt) = rebuilt {
            (self.tables, self.step) = rebuilt;
        } else {
            self.tables
                .iter()
                .zip(&contents)
                .for_each(|((_, buffer, _), table)| gpu.upload(recorder, buffer, &table.words));
        }
        if self.has_gaps {
            // Empty slots go first, so the highest id may not have gone with them.
            self.progress.id_gap += self.state.count.saturating_sub(count);
        }
        let first_new = self.state.count.min(count);
        (self.setup, self.state) = (setup, state);
        self.let_rule_place(recorder, first_new)
    }

    /// Has a rule with an opening of its own place the particles from slot `first` on.
    fn let_rule_place(&self, recorder: &mut Recorder<'_>, first: u32) -> Result<()> {
        if self.setup.rule.rule.opening() == Opening::Own && first < self.state.count {
            let own = [("first_new_slot", &self.gpu.buffer_of("first new slot", &[first]))];
            let bindings = [&self.fixtures.beside(&self.tables)[..], &self.state.to_write(), &own].concat();
            let begin =
                self.gpu.dispatch(&self.step.plan.force, "particles_begin", &bindings, self.state.count - first)?;
            recorder.run("edit", [&begin]);
        }
        Ok(())
    }

    /// Pulls toward the brush in every step, until it is given another.
    pub(crate) fn pull(&self, recorder: &mut Recorder<'_>, brush: Brush) {
        self.gpu.upload(recorder, &self.fixtures.brush, &[brush.brought_into(&self.setup.world)]);
    }

    /// Adds `count` particles under the brush.
    pub(crate) fn add(&mut self, recorder: &mut Recorder<'_>, brush: Brush, count: u32) -> Result<()> {
        let first = self.state.count;
        self.change(recorder, self.setup.clone(), first.saturating_add(count))?;
        self.editor().place(recorder, &self.state, first, brush.brought_into(&self.setup.world))
    }

    /// Removes the particles under the brush. Their slots stay, empty, until [`sweep`](Self::sweep).
    pub(crate) fn erase(&mut self, recorder: &mut Recorder<'_>, brush: Brush) -> Result<()> {
        self.has_gaps = true;
        self.editor().erase(recorder, &self.state, brush.brought_into(&self.setup.world))
    }

    /// Drops the empty slots, given how many particles are alive, which only the device knows.
    pub(crate) fn sweep(&mut self, recorder: &mut Recorder<'_>, alive: u32) -> Result<()> {
        if std::mem::take(&mut self.has_gaps) && alive < self.state.count {
            let empty = self.state.count - alive;
            self.change(recorder, self.setup.clone(), alive)?;
            self.progress.id_gap += empty;
        }
        Ok(())
    }

    /// Asks whether any step so far went wrong.
    pub(crate) fn faults(&self, recorder: &mut Recorder<'_>) -> Readback<Faults> {
        Readback::start(&self.gpu, recorder, self.fixtures.faults.raw(), 1)
    }

    fn editor(&self) -> Editor<'_> {
        Editor { gpu: &self.gpu, setup: &self.setup, id_gap: self.progress.id_gap }
    }
}

impl Fixtures {
    fn beside<'a>(&'a self, tables: &'a [(&'static str, Buffer, usize)]) -> Vec<(&'static str, &'a Buffer)> {
        let own = [("moment", &self.moment), ("faults", &self.faults), ("brush", &self.brush)];
        tables.iter().map(|(name, buffer, _)| (*name, buffer)).chain(own).collect()
    }
}

/// What the device holds of a setup.
fn contents(gpu: &Gpu, setup: &Setup, count: u32) -> Vec<Table> {
    [vec![Table::shared("laws", Laws { count, ..setup.laws })], setup.rule.tables(gpu)].concat()
}

fn upload(gpu: &Gpu, contents: &[Table]) -> Vec<(&'static str, Buffer, usize)> {
    let buffer = |table: &Table| gpu.buffer_of(table.name, &table.words).holding(table.fields);
    contents.iter().map(|table| (table.name, buffer(table), table.words.len())).collect()
}

/// The start of every shader that changes particles.
fn writing_shader(axes: usize) -> Shader {
    State::shader(axes)
        .with(wgsl!("random.wgsl"))
        .with(wgsl!("sim/store.wgsl"))
        .with(wgsl!("sim/laws.wgsl"))
        .with(wgsl!("sim/brush.wgsl"))
}
