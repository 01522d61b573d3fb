//! The window. It looks at a simulation and asks it for changes; it owns no particles.
//!
//! Panels, keys and the pointer only push [`Action`]s. [`Viewer::advance`] then carries them out,
//! steps and draws, all without waiting for the device. So a [`Viewer`] needs no window, and tests
//! drive it without one.

mod action;
mod apply;
mod busy;
mod capture;
mod checkpoints;
#[cfg(target_os = "linux")]
mod crash;
mod discovery;
mod documents;
mod fitting;
mod follow;
mod frames;
mod gauges;
mod governor;
mod host;
mod meters;
mod notices;
#[cfg(not(target_family = "wasm"))]
pub(crate) mod offscreen;
mod painter;
mod panels;
mod pointer;
mod scenes;
mod screen;
mod task;
#[cfg(test)]
mod tests;
mod training;
mod watch;
#[cfg(target_family = "wasm")]
mod web;
mod window;

use action::Action;
use capture::Captures;
use meters::Meters;
use notices::Notices;
pub(crate) use panels::Tab;
use pointer::Mouse;
#[cfg(not(target_family = "wasm"))]
pub(crate) use window::show;

use crate::gpu::Recorder;
use crate::scene::Change;
use crate::settings::Values;
use crate::simulation::MIN_PARTICLES;
use crate::{Clock, Gpu, Renderer, Result, Scene, Simulation};

/// A frame takes fewer steps than the clock allows, if those would keep the GPU longer than this.
const STEP_BUDGET_MS: f64 = 40.0;

/// What the viewer opens with.
#[derive(Clone, Debug)]
pub(crate) enum Startup {
    /// With `true` it is built in, and is fitted to the adapter.
    Scene(Box<Scene>, bool),
    /// Anything that can be dropped on the window.
    File(std::path::PathBuf),
}

/// A running scene, and everything about the window but the window.
struct Viewer {
    gpu: Gpu,
    simulation: Simulation,
    /// Whether that only stands in until the first scene is ready.
    is_placeholder: bool,
    /// Changes that wait for that scene.
    deferred: Vec<Action>,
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
    /// The pixels that the panels leave for the picture.
    stage_size: [u32; 2],
    fitting: fitting::Fitting,
    /// How the scene was fitted to the adapter, if it is a built-in one.
    fitted: Option<Box<fitting::Fitted>>,
    governor: governor::Governor,
    actions: Vec<Action>,
    pointer: Mouse,
    meters: Meters,
    gauges: gauges::Gauges,
    follower: Option<follow::Follower>,
    checkpoints: checkpoints::Checkpoints,
    discovery: discovery::Discovery,
    /// The changes that would undo each edit, and those that would redo them.
    history: [Vec<Vec<Change>>; 2],
    /// Text that is to go to the clipboard.
    copied: Option<String>,
    captures: Captures,
    notices: Notices,
    training: training::Training,
    watch: watch::Watch,
    panels: panels::Panels,
    full_screen: bool,
    quitting: bool,
}

impl Viewer {
    fn new(gpu: &Gpu, opening: &Startup) -> Result<Self> {
        let empty = |origin| Scene::parse_as("particles.count = 0\nrule.kind = 'none'", origin);
        let mut training = training::Training::default();
        let (first, actions) = match opening {
            Startup::File(path) => (empty("flockfield")?, vec![Action::Open(path.clone())]),
            // The window opens empty if the scene must be trained first.
            Startup::Scene(scene, false) => {
                let is_ready = training.is_ready(gpu, scene.stages(), || Action::Begin(scene.clone(), true));
                (if is_ready { Scene::clone(scene) } else { empty(scene.origin())? }, Vec::new())
            }
            // A small copy stands in during the timing, so that a mistake in the scene is found here.
            Startup::Scene(scene, true) => {
                let needs_training = scene.stages().iter().any(|keys| training.cache.lacks(keys));
                let first = if needs_training { empty(scene.origin()) } else { scene.reduced(MIN_PARTICLES) };
                (first?, vec![Action::Fit(scene.clone())])
            }
        };
        let is_placeholder = !actions.is_empty() || training.waiting().is_some();
        let simulation = Simulation::with_cache(gpu, &first, None, &training.cache)?;
        let mut viewer = Self {
            gpu: gpu.clone(),
            home: simulation.settings().values.clone(),
            clock: Clock::new(step_seconds(&simulation)),
            simulation,
            is_placeholder,
            deferred: Vec::new(),
            paused: false,
            speed: 1.0,
            single_steps: 0,
            dropped: 0.0,
            renderer: Renderer::new(gpu, [1, 1])?,
            stage_size: [1, 1],
            fitting: Default::default(),
            fitted: None,
            governor: Default::default(),
            actions,
            pointer: Mouse::default(),
            meters: Meters::new(gpu),
            gauges: Default::default(),
            follower: None,
            checkpoints: Default::default(),
            discovery: Default::default(),
            history: Default::default(),
            copied: None,
            captures: Captures::default(),
            notices: Notices::default(),
            training,
            watch: watch::Watch::of(&first),
            panels: panels::Panels::default(),
            full_screen: false,
            quitting: false,
        };
        viewer.suit_the_scene();
        Ok(viewer)
    }

    /// Goes on with another device, from the latest checkpoint or else from the opening.
    fn recover(&mut self, gpu: &Gpu, cause: &str) -> Result<()> {
        let (reached, cache) = (self.simulation.steps(), &self.training.cache);
        let mut simulation = match &self.checkpoints.latest {
            Some(snapshot) => Simulation::restore(gpu, "checkpoint".as_ref(), snapshot)?,
            None => Simulation::with_cache(gpu, self.simulation.scene(), None, cache)?,
        };
        simulation.share_cache(cache);
        self.captures.abandon(&self.gpu);
        let (step, latest) = (simulation.steps(), self.checkpoints.latest.take());
        (self.gpu, self.simulation, self.renderer) = (gpu.clone(), simulation, Renderer::new(gpu, [1, 1])?);
        (self.meters, self.gauges, self.checkpoints, self.follower) =
            (Meters::new(gpu), Default::default(), Default::default(), None);
        self.checkpoints.latest = latest;
        self.discovery.stop();
        self.governor.restart();
        self.actions.extend(self.fitting.scene().cloned().map(Box::new).map(Action::Fit));
        self.fitting.stop();
        self.discovery.finds.iter_mut().for_each(|(_, texture)| *texture = None);
        self.panels.forget_textures();
        // A read that was under way may have failed, and paused the run, before the loss was known.
        self.paused &= self.notices.0.extract_if(.., |notice| notice.is_error).count() == 0;
        let back = crate::text::counted(reached.saturating_sub(step), "step");
        self.notices.tell(format!("{cause}. Going on from step {step}, {back} back."));
        Ok(())
    }

    fn name(&self) -> &str {
        self.simulation.scene().title()
    }

    fn title(&self) -> String {
        format!("{}{} - flockfield", self.name(), if self.paused { " (paused)" } else { "" })
    }

    /// The pixels of the picture's part of the window, as the panels last left it.
    fn stage_pixels(&self, pixels_per_point: f32) -> [u32; 2] {
        let stage = self.panels.stage.map_or(egui::Vec2::ONE, |stage| stage.size() * pixels_per_point);
        [stage.x, stage.y].map(|side| (side.round() as u32).max(1))
    }

    /// Carries out the actions, takes the steps that `seconds` pay for, and draws a picture for a
    /// stage of `size` pixels. Only the device's own failure is an error.
    fn advance(&mut self, seconds: f64, size: [u32; 2]) -> Result<()> {
        self.stage_size = size;
        self.gpu.poll(wgpu::PollType::Poll)?;
        self.notices.age(seconds);
        let measured = self.meters.collect(seconds).and_then(|()| self.gauges.collect(&self.gpu, self.meters.now));
        self.stop_at(measured);
        self.captures.collect(&self.gpu, &mut self.notices);
        self.checkpoints.collect(&self.gpu, &mut self.notices);
        let found = self.discovery.collect();
        self.notices.report(found);
        let trained = self.training.collect().map(|waiting| self.actions.splice(..0, waiting).for_each(drop));
        self.notices.report(trained);
        let fitted = self.fitting.collect().map(|ready| self.actions.splice(..0, ready).for_each(drop));
        self.notices.report(fitted);

        self.simulation.take_warnings().into_iter().for_each(|warning| self.notices.report(Err(warning)));

        let mut profiler = self.meters.profiler.take();
        let submitted = self.gpu.clone().submit_timed(profiler.as_mut(), |recorder| {
            let reloaded = self.reload(recorder, seconds);
            self.notices.report_lasting(reloaded);
            for action in std::mem::take(&mut self.actions) {
                let applied = self.apply(recorder, action);
                self.notices.report(applied);
            }
            if self.should_work(seconds) {
                let stepped = self.step(recorder, seconds);
                self.stop_at(stepped);
                let drawn = self.draw(recorder);
                self.notices.report(drawn);
            }
            Ok(())
        });
        self.meters.profiler = profiler;
        self.gpu.simulate_loss(self.simulation.steps());
        submitted.map(drop)
    }

    /// Whether this frame runs and draws the particles. Otherwise the last picture stays.
    fn should_work(&mut self, seconds: f64) -> bool {
        if self.fitting.scene().is_some() {
            return false;
        }
        // Frames that were asked to do more than keep up are slow for that reason.
        let is_burdened = self.captures.steps_per_frame().is_some()
            || self.training.waiting().is_some()
            || self.discovery.is_running();
        if is_burdened {
            self.governor.restart();
            return true;
        }
        self.governor.allows_work(seconds, self.panels.are_in_use)
    }

    fn stop_at(&mut self, outcome: Result<()>) {
        self.paused |= outcome.is_err();
        self.notices.report(outcome);
    }

    fn step(&mut self, recorder: &mut Recorder<'_>, seconds: f64) -> Result<()> {
        if let Some(alive) = self.gauges.take_settled_count() {
            self.simulation.engine_mut().sweep(recorder, alive)?;
        }
        if self.pointer.apply(recorder, &mut self.simulation, seconds)? {
            self.gauges.note_edit();
        }
        let period = step_seconds(&self.simulation);
        if period != self.clock.dt() {
            self.dropped += std::mem::replace(&mut self.clock, Clock::new(period)).dropped();
        }
        self.clock.set_speed(self.speed);
        // Without timestamps, the length of the frames has to say whether steps are dear.
        let untimed = if self.governor.is_sluggish() { 1 } else { Clock::MAX_STEPS };
        let affordable = self.meters.step_ms().map_or(untimed, |ms| (STEP_BUDGET_MS / ms) as u32);
        let steps = match self.captures.steps_per_frame() {
            _ if self.paused => std::mem::take(&mut self.single_steps),
            Some(steps) => steps,
            None => self.clock.tick_up_to(seconds, affordable.clamp(1, Clock::MAX_STEPS)),
        };
        self.simulation.record_steps(recorder, steps)?;
        if let Some(follower) = &mut self.follower {
            let changes = follower.advance(recorder, &self.simulation, seconds)?;
            self.simulation
                .record_changes(recorder, changes.iter().map(|(key, value)| (key.as_str(), value.clone())))?;
        }
        self.checkpoints.request(recorder, &self.simulation, seconds);
        let wants_all = self.panels.tab.is_some() && !self.panels.hidden;
        if wants_all && !self.paused && self.meters.analysis_credit < 0.0 {
            return Ok(());
        }
        self.gauges.request(recorder, &self.simulation, self.meters.now, wants_all)
    }

    fn draw(&mut self, recorder: &mut Recorder<'_>) -> Result<()> {
        let size = self.picture_size();
        if self.renderer.size() != size {
            self.renderer = Renderer::new(&self.gpu, size)?;
        }
        self.simulation.draw(recorder, &mut self.renderer)?;
        self.captures.record(recorder, &self.simulation, &self.renderer)
    }

    /// Closes the files that are still being written.
    fn close(mut self) -> Result<()> {
        self.fitting.stop();
        self.gpu.wait()?;
        self.captures.close(&self.gpu).and(self.checkpoints.close(&self.gpu))
    }
}

/// The real time that a step stands for at speed 1. A `dt` as long as 1 counts steps, not seconds.
fn step_seconds(simulation: &Simulation) -> f64 {
    let dt = simulation.settings().values.number("motion.dt");
    if dt > 0.1 { 1.0 / 60.0 } else { dt }
}
