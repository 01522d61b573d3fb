//! The window. It looks at a simulation and asks it for changes; it owns no particles.
//!
//! Panels, keys and the pointer only push [`Action`]s. [`Viewer::advance`] then carries them out,
//! steps and draws, all without waiting for the device. So a [`Viewer`] needs no window, and tests
//! drive it without one.

mod action;
mod capture;
mod meters;
mod notices;
mod panels;
mod perform;
mod pointer;
mod screen;
#[cfg(test)]
mod tests;
mod training;
mod watch;
mod window;

use action::Action;
use capture::Captures;
use meters::Meters;
use notices::Notices;
use pointer::Pointer;
pub(crate) use window::show;

use crate::gpu::Recorder;
use crate::param::Values;
use crate::{Clock, Gpu, Renderer, Result, Scene, Simulation};

/// The particles that a built-in scene keeps on a software adapter.
const SOFTWARE_PARTICLES: u32 = 5_000;
/// A frame takes fewer steps than the clock allows, if those would keep the GPU longer than this.
const STEP_BUDGET_MS: f64 = 40.0;

/// A running scene, and everything about the window but the window.
struct Viewer {
    gpu: Gpu,
    simulation: Simulation,
    /// The keys as the scene was opened, which set the sliders' ranges.
    home: Values,
    clock: Clock,
    paused: bool,
    speed: f64,
    /// Steps asked for one at a time.
    single_steps: u32,
    /// The time that clocks before this one dropped.
    dropped: f64,
    renderer: Renderer,
    actions: Vec<Action>,
    pointer: Pointer,
    meters: Meters,
    captures: Captures,
    notices: Notices,
    training: training::Training,
    watch: watch::Watch,
    panels: panels::Panels,
    full_screen: bool,
    quitting: bool,
}

impl Viewer {
    /// A built-in scene `may_shrink` on a software adapter.
    fn new(gpu: &Gpu, scene: &Scene, may_shrink: bool) -> Result<Self> {
        let (scene, note) = scene.suited_to(may_shrink && gpu.is_software(), SOFTWARE_PARTICLES)?;
        let mut training = training::Training::default();
        // The window opens empty if the scene must be trained first.
        let is_ready = training.is_ready(gpu, scene.stages(), || Action::Begin(Box::new(scene.clone()), true));
        let first =
            if is_ready { scene } else { Scene::parse_as("particles.count = 0\nrule.kind = 'none'", scene.origin())? };
        let simulation = Simulation::stocked(gpu, &first, None, &training.shelf)?;
        let mut notices = Notices::default();
        note.into_iter().for_each(|note| notices.tell(note));
        Ok(Self {
            gpu: gpu.clone(),
            home: simulation.keys().values.clone(),
            clock: Clock::new(step_seconds(&simulation)),
            simulation,
            paused: false,
            speed: 1.0,
            single_steps: 0,
            dropped: 0.0,
            renderer: Renderer::new(gpu, [1, 1])?,
            actions: Vec::new(),
            pointer: Pointer::default(),
            meters: Meters::new(gpu),
            captures: Captures::default(),
            notices,
            training,
            watch: watch::Watch::default(),
            panels: panels::Panels::default(),
            full_screen: false,
            quitting: false,
        })
    }

    fn name(&self) -> &str {
        self.simulation.scene().title()
    }

    fn title(&self) -> String {
        format!("{}{} - flockfield", self.name(), if self.paused { " (paused)" } else { "" })
    }

    /// Carries out the actions, takes the steps that `seconds` pay for, and draws `size` pixels.
    /// `show` may then copy the frame. Only the device's own failure is an error.
    fn advance(&mut self, seconds: f64, size: [u32; 2], show: impl FnOnce(&mut Recorder<'_>, &Renderer)) -> Result<()> {
        self.gpu.poll(wgpu::PollType::Poll)?;
        self.notices.age(seconds);
        let measured = self.meters.collect(seconds);
        self.stop_at(measured);
        self.captures.collect(&self.gpu, &mut self.notices);
        let trained = self.training.collect().map(|waiting| self.actions.splice(..0, waiting).for_each(drop));
        self.notices.report(trained);
        self.actions.extend(self.watch.look(seconds, self.simulation.keys()));
        self.simulation.take_warnings().into_iter().for_each(|warning| self.notices.report(Err(warning)));

        let mut profiler = self.meters.profiler.take();
        let submitted = self.gpu.clone().submit_timed(profiler.as_mut(), |recorder| {
            for action in std::mem::take(&mut self.actions) {
                let performed = self.perform(recorder, action);
                self.notices.report(performed);
            }
            let stepped = self.step(recorder, seconds);
            self.stop_at(stepped);
            let drawn = self.draw(recorder, size);
            self.notices.report(drawn);
            show(recorder, &self.renderer);
            Ok(())
        });
        self.meters.profiler = profiler;
        submitted.map(drop)
    }

    fn stop_at(&mut self, outcome: Result<()>) {
        self.paused |= outcome.is_err();
        self.notices.report(outcome);
    }

    fn step(&mut self, recorder: &mut Recorder<'_>, seconds: f64) -> Result<()> {
        if let Some(alive) = self.meters.take_settled_count() {
            self.simulation.engine_mut().sweep(recorder, alive)?;
        }
        if self.pointer.apply(recorder, &mut self.simulation, seconds)? {
            self.meters.note_edit();
        }
        let period = step_seconds(&self.simulation);
        if period != self.clock.dt() {
            self.dropped += std::mem::replace(&mut self.clock, Clock::new(period)).dropped();
        }
        self.clock.set_speed(self.speed);
        let affordable = self.meters.step_ms().map_or(Clock::MOST_STEPS, |ms| (STEP_BUDGET_MS / ms) as u32);
        let steps = match self.captures.steps_per_frame() {
            _ if self.paused => std::mem::take(&mut self.single_steps),
            Some(steps) => steps,
            None => self.clock.tick_up_to(seconds, affordable.clamp(1, Clock::MOST_STEPS)),
        };
        self.simulation.record(recorder, steps)?;
        self.meters.request(recorder, self.simulation.engine())
    }

    fn draw(&mut self, recorder: &mut Recorder<'_>, size: [u32; 2]) -> Result<()> {
        if self.renderer.size() != size {
            self.renderer = Renderer::new(&self.gpu, size)?;
        }
        self.simulation.draw(recorder, &mut self.renderer)?;
        self.captures.record(recorder, &self.simulation, &self.renderer)
    }

    /// Closes the files that are still being written.
    fn close(mut self) -> Result<()> {
        self.gpu.wait()?;
        self.captures.close(&self.gpu)
    }
}

/// The real time that a step stands for at speed 1. A `dt` as long as 1 counts steps, not seconds.
fn step_seconds(simulation: &Simulation) -> f64 {
    let dt = simulation.keys().values.number("motion.dt");
    if dt > 0.1 { 1.0 / 60.0 } else { dt }
}
