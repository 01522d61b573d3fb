//! The particles, and the step that moves them.
//!
//! The [`Engine`] owns the state. Others read it, or ask for an explicit change. It records and
//! never waits, and knows nothing of scene files, cues or time on a wall.

mod brush;
mod clock;
mod edit;
mod emitter;
mod faults;
mod forces;
mod keys;
mod probe;
mod rebirth;
pub(crate) mod reference;
mod setup;
mod state;
mod step;
mod tables;

pub(crate) use brush::{Brush, Pointer};
pub use clock::Clock;
use edit::Editor;
pub(crate) use edit::Stroke;
pub(crate) use emitter::{MAX_EMITTERS, Pool};
pub(crate) use faults::Faults;
pub(crate) use forces::MAX_ATTRACTORS;
pub(crate) use probe::Probe;
pub(crate) use rebirth::Rebirth;
pub(crate) use setup::{Boundary, MAX_PARTICLES, Setup, StepParams, World};
pub(crate) use state::{Slots, State};
use step::{Plan, Step};
use tables::Tables;

use crate::gpu::{Buffer, Gpu, Pending, Readback, Recorder, Shader, wgsl};
use crate::grid::{self, Lattice};
use crate::particle::Layout;
use crate::rule::InitialState;
use crate::{Error, Particle, Result};

/// For [`Engine::run`]. Reading the faults takes a browser several milliseconds, so that is done less often.
const STEPS_IN_A_SUBMISSION: u64 = 16;
const STEPS_BETWEEN_CHECKS: u64 = 100;

/// How far a run has got: with the setup, the slots and the pool, all that its future depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub(crate) steps: u64,
    pub(crate) elapsed: f64,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(crate) id_gap: u32,
}

/// Particles under a setup.
#[derive(Debug)]
pub(crate) struct Engine {
    gpu: Gpu,
    setup: Setup,
    state: State,
    progress: Progress,
    /// Whether some slots may be empty that are not a pool's.
    has_gaps: bool,
    tables: Tables,
    step: Step,
}

impl Engine {
    /// The opening that the setup's seed gives to `count` particles.
    pub(crate) fn seeded(gpu: &Gpu, setup: Setup, count: u32) -> Result<Self> {
        let state = State::new(gpu, setup.layout(), count)?;
        let engine = Self::new(gpu, setup, state, Progress::default(), Pool::default())?;
        gpu.submit(|recorder| {
            engine.editor().open(recorder, 0)?;
            engine.let_rule_place(recorder, 0)
        })?;
        Ok(engine)
    }

    /// These particles in these slots. Their types must be among the rule's.
    pub(crate) fn given(gpu: &Gpu, setup: Setup, slots: &[Particle], progress: Progress, pool: Pool) -> Result<Self> {
        let state = State::of(gpu, setup.layout(), slots)?;
        let has_gaps = !state.layout.has_lifetime && !slots.iter().all(Particle::is_alive);
        let engine = Self { has_gaps, ..Self::new(gpu, setup, state, progress, pool)? };
        if engine.setup.world.wraps() {
            gpu.submit(|recorder| engine.editor().fit(recorder))?;
        }
        Ok(engine)
    }

    /// `count` of the particles as they are at this point of the recording, under another setup.
    pub(crate) fn fork(&self, recorder: &mut Recorder<'_>, setup: Setup, count: u32) -> Result<Self> {
        let state = State::new(&self.gpu, setup.layout(), count)?;
        let fork =
            Self { has_gaps: self.has_gaps, ..Self::new(&self.gpu, setup, state, self.progress, Pool::default())? };
        fork.editor().take_over(recorder, &self.state)?;

        fork.let_rule_place(recorder, 0)?;
        Ok(fork)
    }

    fn new(gpu: &Gpu, setup: Setup, state: State, progress: Progress, pool: Pool) -> Result<Self> {
        let tables = Tables::new(gpu, &setup, state.count, progress.steps, pool);
        let step = Step::new(gpu, Plan::new(gpu, &setup, state.count)?, &setup, [&state; 2], &tables.bindings())?;
        Ok(Self { gpu: gpu.clone(), setup, state, progress, has_gaps: false, tables, step })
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

    /// The scene's count, which painting and erasing particles leaves as it is.
    pub(crate) fn nominal_count(&self) -> f32 {
        let count = self.setup.rule.values.optional("particles.count").filter(|&count| count > 0.0);
        count.unwrap_or(self.state.count.max(1).into()) as f32
    }

    /// The distance between particles that are spread evenly.
    pub(crate) fn spacing(&self) -> f32 {
        let World { axes, size, .. } = self.setup.world;
        let root = |length: f32| length.powf(1.0 / axes as f32);
        size.to_array()[..axes].iter().copied().map(root).product::<f32>() / root(self.nominal_count())
    }

    /// How many particles lie within `radius` of a point, if they are spread evenly.
    pub(crate) fn even_count(&self, radius: f32) -> f32 {
        let (gaps, pi) = (radius / self.spacing(), std::f32::consts::PI);
        if self.setup.world.axes == 2 { pi * gaps.powi(2) } else { 4.0 / 3.0 * pi * gaps.powi(3) }
    }

    /// How far an observer looks: the rule's radius, or three gaps if the rule sees nobody.
    pub(crate) fn observation_radius(&self) -> f32 {
        self.setup.rule.radius().unwrap_or_else(|| (3.0 * self.spacing()).max(2.0 * grid::LENGTH_RANGE[0] as f32))
    }

    pub(crate) fn record_step(&mut self, recorder: &mut Recorder<'_>) {
        self.record_step_as(recorder, None);
    }

    /// With a `pass`, the whole step is timed under that one name.
    pub(crate) fn record_step_as(&mut self, recorder: &mut Recorder<'_>, pass: Option<&'static str>) {
        self.step.record(recorder, pass);
        self.progress.steps += 1;
        self.progress.elapsed += self.setup.rule.values.number("motion.dt");
    }

    /// Runs `steps` steps, and looks for faults now and then.
    pub(crate) async fn run(&mut self, steps: u64) -> Result<()> {
        let (gpu, end) = (self.gpu.clone(), self.progress.steps + steps);
        while self.progress.steps < end {
            let stop = end.min(self.progress.steps + STEPS_BETWEEN_CHECKS);
            while self.progress.steps < stop {
                gpu.submit(|recorder| {
                    (0..STEPS_IN_A_SUBMISSION.min(stop - self.progress.steps)).for_each(|_| self.record_step(recorder));
                    Ok(())
                })?;
                // A window on the same device would wait behind all that is queued. A browser cannot wait here.
                gpu.wait()?;
            }
            gpu.submit(|recorder| Ok(self.request_check(recorder)))?.receive().await?;
        }
        Ok(())
    }

    /// Goes on under another setup of as many axes, with `count` particles. The grid is rebuilt
    /// only if it must be. After an error, nothing has changed.
    pub(crate) fn change(&mut self, recorder: &mut Recorder<'_>, setup: Setup, count: u32) -> Result<()> {
        if count.checked_add(self.progress.id_gap).is_none() {
            return Err(Error::Limit(format!("there are no ids left for {count} particles")));
        }
        let (gpu, layout) = (&self.gpu, setup.layout());
        let stays = (count, layout) == (self.state.count, self.state.layout);
        let state = if stays { self.state.clone() } else { State::new(gpu, layout, count)? };
        let plan = Plan::new(gpu, &setup, count)?;
        if !(stays && plan == self.step.plan && self.tables.rewrite(gpu, recorder, &setup, count)) {
            let tables = self.tables.renewed(gpu, &setup, count);
            self.step = Step::new(gpu, plan, &setup, [&state; 2], &tables.bindings())?;
            self.tables = tables;
        }

        let editor = Editor { setup: &setup, state: &state, ..self.editor() };
        if !stays {
            editor.take_over(recorder, &self.state)?;
        }
        if setup.world != self.setup.world {
            editor.fit(recorder)?;
        }
        let types = |setup: &Setup| (setup.rule.species(), setup.ends.clone());
        if setup.rule.species().is_some() && types(&setup) != types(&self.setup) {
            editor.deal(recorder)?;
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
        if self.setup.rule.rule.initial_state() == InitialState::Own && first < self.state.count {
            let own = [("first_new_slot", &self.gpu.buffer_of("first new slot", &[first]))];
            let bindings = [&self.tables.bindings()[..], &self.state.to_write(), &own].concat();
            let begin =
                self.gpu.dispatch(&self.step.plan.force, "particles_begin", &bindings, self.state.count - first)?;
            recorder.run("edit", [&begin]);
        }
        Ok(())
    }

    /// Pulls toward the brush in every step, until it is given another.
    pub(crate) fn pull(&self, recorder: &mut Recorder<'_>, brush: Brush) {
        self.gpu.upload(recorder, &self.tables.brush, &[brush.brought_into(&self.setup.world)]);
    }

    /// Says where the pointer is, for the emitters and attractors that follow it.
    pub(crate) fn point(&self, recorder: &mut Recorder<'_>, pointer: Pointer) {
        let position = Brush { centre: pointer.position, ..Brush::default() }.brought_into(&self.setup.world).centre;
        self.gpu.upload(recorder, &self.tables.pointer, &[Pointer { position, ..pointer }]);
    }

    /// Adds `count` particles under the brush. A pool has no room for that.
    pub(crate) fn add(&mut self, recorder: &mut Recorder<'_>, brush: Brush, count: u32) -> Result<()> {
        let first = self.state.count;
        if self.state.layout.has_lifetime {
            return Ok(());
        }
        self.change(recorder, self.setup.clone(), first.saturating_add(count))?;
        self.editor().place(recorder, first, brush.brought_into(&self.setup.world))
    }

    /// Changes the particles under the brush. Erased ones leave their slots empty, until
    /// [`sweep`](Self::sweep).
    pub(crate) fn stroke(&mut self, recorder: &mut Recorder<'_>, brush: Brush, stroke: Stroke) -> Result<()> {
        self.has_gaps |= matches!(stroke, Stroke::Erase) && !self.state.layout.has_lifetime;
        self.editor().stroke(recorder, brush.brought_into(&self.setup.world), stroke)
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
    pub(crate) fn request_check(&self, recorder: &mut Recorder<'_>) -> Pending<()> {
        self.faults(recorder).pending().and_then(|faults| faults[0].check())
    }

    pub(crate) fn faults(&self, recorder: &mut Recorder<'_>) -> Readback<Faults> {
        Readback::start(&self.gpu, recorder, self.tables.faults.raw(), 1)
    }

    /// The step in which each particle was last reborn, by its id modulo the count, if the scene has rebirth.
    pub(crate) fn rebirth_steps(&self) -> Option<&Buffer> {
        self.tables.rebirth_steps.as_ref().map(|(buffer, _)| buffer)
    }

    /// Asks for the count of births.
    pub(crate) fn pool(&self, recorder: &mut Recorder<'_>) -> Readback<Pool> {
        Readback::start(&self.gpu, recorder, self.tables.pool.raw(), 1)
    }

    fn editor(&self) -> Editor<'_> {
        Editor { gpu: &self.gpu, setup: &self.setup, state: &self.state, id_gap: self.progress.id_gap }
    }
}

/// The start of every shader that changes particles.
fn writing_shader(layout: Layout) -> Shader {
    State::shader(layout)
        .with(wgsl!("random.wgsl"))
        .with(wgsl!("engine/store.wgsl"))
        .with(wgsl!("engine/step_params.wgsl"))
        .with(wgsl!("engine/brush.wgsl"))
}
