//! The particles, and the step that moves them.
//!
//! The [`Engine`] owns the particle state. Other modules read it, or request a change through its methods. The
//! engine records GPU work, and only [`Engine::run`] waits for it. It does not know about scene files, cues or
//! wall-clock time.

mod brush;
mod change;
mod clock;
mod crowding;
mod edit;
mod emitter;
mod fates;
mod faults;
mod forces;
mod obstacles;
mod packing;
mod plan;
mod probe;
mod rebirth;
pub(crate) mod reference;
mod setup;
mod sorting;
mod state;
mod step;
mod tables;
mod target;
#[cfg(test)]
mod tests;

pub(crate) use brush::BrushInput;
use brush::PointerInput;
pub use brush::{Brush, Pointer};
pub(crate) use change::{Prepared, PreparedFork};
pub use clock::Clock;
use crowding::CrowdingTracker;
use edit::Editor;
pub(crate) use edit::Stroke;
pub(crate) use emitter::Pool;
use faults::Faults;
pub(crate) use obstacles::Outlines;
use packing::writing_shader;
use plan::Plan;
pub(crate) use plan::rule_library;
pub(crate) use probe::Probe;
use rebirth::Rebirth;
pub(crate) use setup::{Setup, StepParams, World};
pub(crate) use state::State;
use step::Step;
use tables::Tables;
pub(crate) use target::Landing;

use crate::gpu::{Buffer, Dispatch, Gpu, Pending, Readback, Recorder};
use crate::grid::{self, Lattice};
use crate::particle::ParticleTable;
use crate::settings::SortMethod;
use crate::{Particle, Result};

/// The batch sizes of [`Engine::run`]. A browser takes several milliseconds to read the faults back, so they are
/// not checked after every submission.
const STEPS_PER_SUBMISSION: u64 = 16;
const STEPS_BETWEEN_CHECKS: u64 = 100;

/// How far a run has progressed. This, the setup, the slots and the pool determine all later steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Progress {
    pub(crate) steps: u64,
    pub(crate) elapsed: f64,
    /// A new particle's id is its slot plus this, which is zero unless a file skipped some ids.
    pub(crate) id_gap: u32,
    pub(crate) landing: Landing,
}

/// The particles on the GPU, and the step that advances them under a [`Setup`].
#[derive(Debug)]
pub(crate) struct Engine {
    gpu: Gpu,
    setup: Setup,
    state: State,
    progress: Progress,
    /// Whether erasing may have left empty slots. The free slots of an emitter pool do not count.
    has_gaps: bool,
    tables: Tables,
    step: Step,
    crowding: CrowdingTracker,
}

impl Engine {
    /// Creates an engine with `count` particles that are generated from the setup's seed.
    pub(crate) fn seeded(gpu: &Gpu, setup: Setup, count: u32) -> Result<Self> {
        let state = State::new(gpu, &setup.layout, setup.slots_for(count))?;
        let starts_with_ids = setup.layout.has_fates() && !setup.layout.has_lifetime();
        let pool = Pool { next_id: if starts_with_ids { count } else { 0 }, ..Pool::default() };
        let engine = Self::new(gpu, setup, state, Progress::default(), pool)?;
        let initialise = engine.editor().initialise(0, count)?;
        let placement = engine.rule_placement()?;
        let scatter = engine.setup.obstacles.as_ref().map(|_| {
            let count = engine.setup.settings.obstacles.len();
            obstacles::dispatch(gpu, "particles_scatter_out", &engine.state, count, &engine.tables.bindings())
        });
        engine.submit_edits(std::iter::once(initialise).chain(placement).chain(scatter.transpose()?))?;
        engine.assign_goals()?;
        Ok(engine)
    }

    /// Gives every particle a goal in the target, if there is one.
    pub(crate) fn assign_goals(&self) -> Result<()> {
        let Some(goals) = &self.tables.goals else { return Ok(()) };
        self.submit_edits(target::assignment(&self.gpu, &self.state, goals, &self.tables.bindings())?)
    }

    /// Creates an engine with these particles, in this order. They must have the setup's layout, and types that the
    /// rule has.
    pub(crate) fn given(
        gpu: &Gpu,
        setup: Setup,
        slots: &ParticleTable,
        progress: Progress,
        pool: Pool,
    ) -> Result<Self> {
        let state = State::from_table(gpu, slots)?;
        let has_gaps = !state.layout.has_pool() && !slots.particles().iter().all(Particle::is_alive);
        let engine = Self { has_gaps, ..Self::new(gpu, setup, state, progress, pool)? };
        if engine.setup.world.wraps() {
            engine.submit_edits([engine.editor().fit()?])?;
        }
        Ok(engine)
    }

    fn new(gpu: &Gpu, setup: Setup, state: State, progress: Progress, pool: Pool) -> Result<Self> {
        let tables = Tables::new(gpu, &setup, state.count, progress.steps, pool);
        let plan = Plan::new(gpu, &setup, state.count, false)?;
        let step = Step::new(gpu, plan, &setup, [&state; 2], &tables.bindings())?;
        Ok(Self {
            gpu: gpu.clone(),
            setup,
            state,
            progress,
            has_gaps: false,
            tables,
            step,
            crowding: CrowdingTracker::default(),
        })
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

    /// The layout of the step's grid cells, or `None` if the rule has no neighbours.
    pub(crate) fn lattice(&self) -> Option<&Lattice> {
        self.step.plan.lattice.as_ref()
    }

    /// The sort that is in use. It is never `Auto`.
    pub(crate) fn sort_method(&self) -> SortMethod {
        self.step.plan.sort
    }

    /// The height of a row of cells, in radii. If the scene does not set it, it follows from the density.
    pub(crate) fn cell(&self) -> f32 {
        let domain = self.setup.world.domain();
        let radius = self.setup.radius().unwrap_or(1.0);
        self.setup.cell().unwrap_or_else(|| grid::default_cell(domain, radius, self.state.count))
    }

    /// The particle count in the scene's settings. Adding or erasing particles with the brush does not change it.
    pub(crate) fn nominal_count(&self) -> f32 {
        let count = self.setup.settings.particles.count.filter(|&count| count > 0);
        count.unwrap_or(self.state.count.max(1)) as f32
    }

    /// The distance between particles that are spread evenly.
    pub(crate) fn spacing(&self) -> f32 {
        let World { axes, size, .. } = self.setup.world;
        let root = |length: f32| length.powf(1.0 / axes as f32);
        let volume_root: f32 = size.to_array()[..axes].iter().copied().map(root).product();
        volume_root / root(self.nominal_count())
    }

    /// How many particles lie within `radius` of a point, if they are spread evenly.
    pub(crate) fn uniform_neighbour_count(&self, radius: f32) -> f32 {
        let spacings = radius / self.spacing();
        let pi = std::f32::consts::PI;
        if self.setup.world.axes == 2 { pi * spacings.powi(2) } else { 4.0 / 3.0 * pi * spacings.powi(3) }
    }

    /// The radius that statistics and drawing use: the rule's, or three times the spacing if the rule has no
    /// neighbours.
    pub(crate) fn observation_radius(&self) -> f32 {
        self.setup.radius().unwrap_or_else(|| (3.0 * self.spacing()).max(2.0 * grid::LENGTH_RANGE[0] as f32))
    }

    pub(crate) fn record_step(&mut self, recorder: &mut Recorder<'_>) {
        self.record_step_as(recorder, None);
    }

    /// Records one step. If `pass` is given, the profiler times the whole step under that one name.
    pub(crate) fn record_step_as(&mut self, recorder: &mut Recorder<'_>, pass: Option<&'static str>) {
        if let Some(is_crowded) = self.crowding.poll() {
            self.switch_sort(is_crowded);
        }
        self.step.record(recorder, pass);
        let is_due = self.crowding.is_due(self.progress.steps, self.state.count);
        if let Some(sampler) = self.step.crowding.as_ref().filter(|_| is_due) {
            recorder.run(pass.unwrap_or("force"), [&sampler.dispatch]);
            self.crowding.set_pending(sampler.request(&self.gpu, recorder), self.progress.steps);
        }
        recorder.end_span();
        self.progress.landing = self.progress.landing.advanced(&self.setup, self.tables.goals.as_deref());
        self.progress.steps += 1;
        self.progress.elapsed += self.setup.settings.motion.dt;
    }

    /// Rebuilds the step with the sort that suits the crowding. A failure is only logged, because the current sort
    /// gives the same result.
    fn switch_sort(&mut self, is_crowded: bool) {
        let Self { gpu, setup, state, tables, .. } = &*self;
        let plan = Plan::new(gpu, setup, state.count, is_crowded);
        match plan.and_then(|plan| Step::new(gpu, plan, setup, [state; 2], &tables.bindings())) {
            Ok(step) => {
                self.step = step;
                self.crowding.is_crowded = is_crowded;
            }
            Err(error) => log::debug!("the step keeps its sort: {error}"),
        }
    }

    /// Runs `steps` steps, and checks for faults at intervals and at the end.
    pub(crate) async fn run(&mut self, steps: u64) -> Result<()> {
        let gpu = self.gpu.clone();
        let end = self.progress.steps + steps;
        while self.progress.steps < end {
            let stop = end.min(self.progress.steps + STEPS_BETWEEN_CHECKS);
            while self.progress.steps < stop {
                gpu.submit(|recorder| {
                    let batch = STEPS_PER_SUBMISSION.min(stop - self.progress.steps);
                    for _ in 0..batch {
                        self.record_step(recorder);
                    }
                    Ok(())
                })?;
                // Keep the queue short, or a window on the same device would wait behind it. In a browser this does
                // not block.
                gpu.wait()?;
            }
            gpu.submit(|recorder| Ok(self.request_check(recorder)))?.receive().await?;
        }
        Ok(())
    }

    /// Pulls the particles toward the brush in every step, until this is called again.
    pub(crate) fn pull(&self, recorder: &mut Recorder<'_>, brush: Brush, strength: f32) {
        let input = BrushInput { strength, ..brush.input(&self.setup.world) };
        self.gpu.upload(recorder, &self.tables.brush, &[input]);
    }

    /// Sets the pointer that emitters and attractors can follow.
    pub(crate) fn set_pointer(&self, recorder: &mut Recorder<'_>, pointer: Option<Pointer>) {
        let input = pointer.map_or_else(PointerInput::default, |pointer| pointer.input(&self.setup.world));
        self.gpu.upload(recorder, &self.tables.pointer, &[input]);
    }

    /// Adds `count` particles under the brush. It does nothing if the slots are a pool, which has a fixed size.
    pub(crate) fn add(&mut self, recorder: &mut Recorder<'_>, brush: Brush, count: u32) -> Result<()> {
        let first = self.state.count;
        if self.state.layout.has_pool() {
            return Ok(());
        }
        self.recount(recorder, first.saturating_add(count))?;
        recorder.run("edit", [&self.editor().place(first, brush.input(&self.setup.world))?]);
        Ok(())
    }

    /// Changes the particles under the brush. Erased ones leave their slots empty, until
    /// [`compact`](Self::compact).
    pub(crate) fn stroke(&mut self, recorder: &mut Recorder<'_>, brush: Brush, stroke: Stroke) -> Result<()> {
        recorder.run("edit", [&self.editor().stroke(brush.input(&self.setup.world), stroke)?]);
        self.step.note_edit();
        self.has_gaps |= matches!(stroke, Stroke::Erase) && !self.state.layout.has_pool();
        Ok(())
    }

    /// Removes the empty slots. The caller passes the number of live particles, which it has read back from the
    /// device.
    pub(crate) fn compact(&mut self, recorder: &mut Recorder<'_>, alive: u32) -> Result<()> {
        if self.has_gaps && alive < self.state.count {
            self.recount(recorder, alive)?;
        }
        self.has_gaps = false;
        Ok(())
    }

    /// Requests a check of whether any step so far had a fault.
    pub(crate) fn request_check(&self, recorder: &mut Recorder<'_>) -> Pending<()> {
        self.tables.request_check(&self.gpu, recorder)
    }

    /// The step in which each particle was last reborn, by its id modulo the count, if the scene has rebirth.
    pub(crate) fn rebirth_steps(&self) -> Option<&Buffer> {
        self.tables.rebirth_steps.as_ref().map(|(buffer, _)| buffer)
    }

    /// The buffers that `wgsl/engine/obstacle_shapes.wgsl` reads, among others.
    pub(crate) fn table_bindings(&self) -> Vec<(&'static str, &Buffer)> {
        self.tables.bindings()
    }

    /// Requests the pool's counters of births.
    pub(crate) fn pool(&self, recorder: &mut Recorder<'_>) -> Pending<Pool> {
        Readback::start(&self.gpu, recorder, self.tables.pool.raw(), 1).pending().map(|pools| pools[0])
    }

    fn recount(&mut self, recorder: &mut Recorder<'_>, count: u32) -> Result<()> {
        let change = self.prepare(self.setup.clone(), count)?;
        self.commit(recorder, change);
        Ok(())
    }

    fn submit_edits(&self, edits: impl IntoIterator<Item = Dispatch>) -> Result<()> {
        let edits = Vec::from_iter(edits);
        self.gpu.submit(|recorder| {
            recorder.run("edit", &edits);
            Ok(())
        })
    }

    fn editor(&self) -> Editor<'_> {
        Editor { gpu: &self.gpu, setup: &self.setup, state: &self.state, id_gap: self.progress.id_gap }
    }
}
