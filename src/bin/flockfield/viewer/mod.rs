//! The interactive viewer. It shows a simulation and requests changes to it. The simulation owns the particles.
//!
//! Panels, keys and the pointer only push [`Action`]s. [`Viewer::advance`] then applies them, steps and draws, all
//! without waiting for the device. So a [`Viewer`] needs no window, and tests drive it without one.

mod action;
mod apply;
mod busy;
mod capture;
mod checkpoints;
#[cfg(target_os = "linux")]
mod crash;
mod discovery;
mod documents;
mod editing;
mod fitting;
mod follow;
mod force_maps;
mod frames;
mod governor;
mod growing;
mod history;
mod host;
mod notices;
#[cfg(feature = "cli")]
pub(crate) mod offscreen;
mod painter;
mod panels;
mod performance;
#[cfg(not(target_family = "wasm"))]
mod picker;
mod pointer;
mod scenes;
mod screen;
mod statistics;
mod task;
#[cfg(test)]
mod tests;
mod timings;
mod training;
mod watch;
#[cfg(target_family = "wasm")]
mod web;
mod window;

use action::Action;
use capture::Captures;
use notices::Notices;
#[cfg(feature = "cli")]
pub(crate) use panels::Tab;
pub(crate) use performance::Performance;
use pointer::Mouse;
use timings::Timings;
#[cfg(not(target_family = "wasm"))]
pub(crate) use window::show;

use flockfield::FrameBudget;
use flockfield::gpu::Recorder;
use flockfield::settings::BesideKind;
use flockfield::{Clock, Gpu, Renderer, Result, Scene, Simulation};

/// A frame takes fewer steps than the clock allows, if those would keep the GPU longer than this.
const STEP_BUDGET_MS: f64 = 40.0;

/// What the viewer opens with.
#[derive(Clone, Debug)]
pub(crate) enum Startup {
    /// A scene. If the flag is `true`, it is a built-in scene that may be scaled down to fit the adapter.
    Scene(Box<Scene>, bool),
    /// Any file that can be dropped on the window.
    #[cfg_attr(not(any(feature = "cli", test)), expect(dead_code))]
    File(std::path::PathBuf),
    /// Nothing, until a web page has fetched its scene.
    #[cfg(target_family = "wasm")]
    Empty,
}

/// A running scene and all the state of the user interface, but not the window itself.
struct Viewer {
    gpu: Gpu,
    simulation: Simulation,
    /// Whether `simulation` is only a placeholder until the first scene is ready.
    is_placeholder: bool,
    /// Actions that are waiting for the first scene.
    deferred: Vec<Action>,
    /// The scene as it was opened. It sets the sliders' ranges, and the values that a reset restores.
    original: Scene,
    clock: Clock,
    paused: bool,
    speed: f64,
    /// The number of single steps that were requested while paused.
    single_steps: u32,
    /// The time that earlier clocks dropped. The clock is replaced whenever `dt` changes.
    dropped: f64,
    renderer: Renderer,
    /// The size in pixels of the canvas, which is the area that the panels leave for the picture.
    canvas_size: [u32; 2],
    fitting: fitting::Fitting,
    /// How the scene was fitted to the adapter, if it is a built-in one.
    fitted: Option<Box<fitting::Fitted>>,
    governor: governor::Governor,
    actions: Vec<Action>,
    pointer: Mouse,
    timings: Timings,
    statistics: statistics::Statistics,
    force_maps: force_maps::ForceMaps,
    follower: Option<follow::Follower>,
    checkpoints: checkpoints::Checkpoints,
    discovery: discovery::Discovery,
    history: history::History,
    performance: Performance,
    /// Text to put on the clipboard in the next frame.
    copied: Option<String>,
    captures: Captures,
    notices: Notices,
    training: training::Training,
    growing: Option<growing::Growing>,
    watch: watch::Watch,
    panels: panels::Panels,
    full_screen: bool,
    quitting: bool,
}

impl Viewer {
    fn new(gpu: &Gpu, startup: &Startup) -> Result<Self> {
        let empty = |origin| Scene::parse_as("particles.count = 0\nrule.kind = 'none'", origin);
        let mut training = training::Training::default();
        let (first, actions) = match startup {
            Startup::File(path) => (empty("flockfield")?, vec![Action::Open(path.clone())]),
            #[cfg(target_family = "wasm")]
            Startup::Empty => (empty("flockfield")?, vec![Action::Set(Vec::new())]),
            // The window opens empty if the scene must be trained first.
            Startup::Scene(scene, false) => {
                let is_ready = training.is_ready(gpu, scene.stages(), || Action::Begin(scene.clone(), true));
                (if is_ready { Scene::clone(scene) } else { empty(scene.origin())? }, Vec::new())
            }
            // A small copy of the scene is the placeholder during the timing, so that errors in it are found here.
            Startup::Scene(scene, true) => {
                let needs_training = scene.stages().iter().any(|stage| training.cache.needs_training(stage));
                let first =
                    if needs_training { empty(scene.origin()) } else { scene.reduced(FrameBudget::MIN_PARTICLES) };
                (first?, vec![Action::Fit(scene.clone())])
            }
        };
        let is_placeholder = !actions.is_empty() || training.waiting().is_some();
        let simulation = Simulation::with_cache(gpu, &first, &training.cache)?;
        let mut viewer = Self {
            gpu: gpu.clone(),
            original: simulation.current().clone(),
            clock: Clock::new(simulation.step_seconds()),
            simulation,
            is_placeholder,
            deferred: Vec::new(),
            paused: false,
            speed: 1.0,
            single_steps: 0,
            dropped: 0.0,
            renderer: Renderer::new(gpu, [1, 1])?,
            canvas_size: [1, 1],
            fitting: Default::default(),
            fitted: None,
            governor: Default::default(),
            actions,
            pointer: Mouse::default(),
            timings: Timings::new(gpu),
            statistics: Default::default(),
            force_maps: Default::default(),
            follower: None,
            checkpoints: Default::default(),
            discovery: Default::default(),
            history: Default::default(),
            performance: Performance::default(),
            copied: None,
            captures: Captures::default(),
            notices: Notices::default(),
            training,
            growing: None,
            watch: watch::Watch::of(&first),
            panels: panels::Panels::default(),
            full_screen: false,
            quitting: false,
        };
        viewer.select_tool_and_panel();
        Ok(viewer)
    }

    /// Continues on a new device, from the latest checkpoint, or from the start if there is none.
    fn recover(&mut self, gpu: &Gpu, cause: &str) -> Result<()> {
        let lost_steps = self.simulation.recover(gpu, self.checkpoints.latest.as_ref())?;
        self.gpu = gpu.clone();
        self.renderer = Renderer::new(gpu, [1, 1])?;
        self.timings = Timings::new(gpu);
        self.statistics = Default::default();
        self.force_maps = Default::default();
        self.follower = None;
        self.captures.abandon(gpu);
        self.checkpoints.abandon();
        self.discovery.stop();
        self.governor.restart();
        self.actions.extend(self.fitting.scene().cloned().map(Box::new).map(Action::Fit));
        self.fitting.stop();
        for (_, texture) in &mut self.discovery.finds {
            *texture = None;
        }
        self.panels.forget_textures();
        // A pending readback may have failed and paused the run before the loss was detected. Undo that.
        let error_count = self.notices.0.extract_if(.., |notice| notice.is_error).count();
        if error_count > 0 {
            self.paused = false;
        }
        let step = self.simulation.steps();
        let back = crate::text::counted(lost_steps, "step");
        self.notices.show_message(format!("{cause}. Going on from step {step}, {back} back."));
        Ok(())
    }

    fn name(&self) -> &str {
        self.simulation.scene().title()
    }

    fn title(&self) -> String {
        format!("{}{} - flockfield", self.name(), if self.paused { " (paused)" } else { "" })
    }

    /// The size of the canvas in pixels, as of the last layout.
    fn canvas_pixels(&self, pixels_per_point: f32) -> [u32; 2] {
        let canvas = self.panels.canvas.map_or(egui::Vec2::ONE, |canvas| canvas.size() * pixels_per_point);
        [canvas.x, canvas.y].map(|side| (side.round() as u32).max(1))
    }

    /// Applies the actions, takes the steps that are due after `seconds`, and draws a picture for a canvas of `size`
    /// pixels. Only a device failure is returned as an error. Other errors are shown as notices.
    fn advance(&mut self, seconds: f64, size: [u32; 2]) -> Result<()> {
        self.canvas_size = size;
        self.gpu.poll(wgpu::PollType::Poll)?;
        self.notices.age(seconds);
        let measured = self.timings.collect(seconds).and_then(|()| self.statistics.collect(self.timings.now));
        self.pause_on_error(measured);
        self.captures.collect(&mut self.notices);
        self.checkpoints.collect(&mut self.notices);
        let found = self.discovery.collect();
        self.notices.report(found);
        // Actions that waited for training or timing go first, because they were requested first.
        let trained = self.training.collect().map(|waiting| self.actions.splice(..0, waiting).for_each(drop));
        self.notices.report(trained);
        let fitted = self.fitting.collect().map(|ready| self.actions.splice(..0, ready).for_each(drop));
        self.notices.report(fitted);

        let grown = self.collect_growing();
        self.notices.report(grown);

        self.follow_controller();
        for warning in self.simulation.take_warnings() {
            self.notices.report(Err(warning));
        }

        let mut profiler = self.timings.profiler.take();
        let submitted = self.gpu.clone().submit_timed(profiler.as_mut(), |recorder| {
            let reloaded = self.reload(recorder, seconds);
            self.notices.report_persistent(reloaded);
            for action in std::mem::take(&mut self.actions) {
                let applied = self.apply(recorder, action);
                self.notices.report(applied);
            }
            if self.should_work(seconds) {
                let stepped = self.step(recorder, seconds);
                self.pause_on_error(stepped);
                let drawn = self.draw(recorder);
                self.notices.report(drawn);
            }
            Ok(())
        });
        self.timings.profiler = profiler;
        self.gpu.simulate_loss(self.simulation.steps());
        submitted
    }

    /// Whether this frame should step and draw the particles. If not, the previous picture stays.
    fn should_work(&mut self, seconds: f64) -> bool {
        if self.fitting.scene().is_some() {
            return false;
        }
        // Recording, training and searching all slow frames down, so those frames say nothing about the scene.
        let has_extra_work = self.captures.steps_per_frame().is_some()
            || self.training.waiting().is_some()
            || self.growing.is_some()
            || self.discovery.is_running();
        if has_extra_work {
            self.governor.restart();
            return true;
        }
        self.governor.allows_work(seconds, self.panels.are_in_use)
    }

    /// Pauses the run and shows the error, if there is one.
    fn pause_on_error(&mut self, outcome: Result<()>) {
        self.paused |= outcome.is_err();
        self.notices.report(outcome);
    }

    fn step(&mut self, recorder: &mut Recorder<'_>, seconds: f64) -> Result<()> {
        if let Some(alive) = self.statistics.take_current_count() {
            self.simulation.compact(recorder, alive)?;
        }
        if self.pointer.apply(recorder, &mut self.simulation, seconds)? {
            self.statistics.note_edit();
        }
        let period = self.simulation.step_seconds();
        if period != self.clock.dt() {
            self.dropped += std::mem::replace(&mut self.clock, Clock::new(period)).dropped();
        }
        self.clock.set_speed(self.speed);
        // Without GPU timestamps, only the frame time can tell whether steps are expensive.
        let limit_without_timestamps = if self.governor.is_sluggish() { 1 } else { Clock::MAX_STEPS };
        let step_limit = self.timings.step_ms().map_or(limit_without_timestamps, |ms| (STEP_BUDGET_MS / ms) as u32);
        let steps = match self.captures.steps_per_frame() {
            _ if self.paused => std::mem::take(&mut self.single_steps),
            Some(steps) => steps,
            None => self.clock.tick_up_to(seconds, step_limit.clamp(1, Clock::MAX_STEPS)),
        };
        self.simulation.record_unchecked(recorder, steps)?;
        if let Some(follower) = &mut self.follower {
            let changes = follower.advance(recorder, &self.simulation, seconds)?;
            self.simulation
                .record_changes(recorder, changes.iter().map(|(key, value)| (key.as_str(), value.clone())))?;
        }
        self.checkpoints.request(recorder, &self.simulation, seconds);
        let wants_full_reading = self.panels.tab.is_some() && !self.panels.hidden;
        if wants_full_reading && !self.paused && self.timings.analysis_credit < 0.0 {
            return Ok(());
        }
        self.statistics.request(recorder, &self.simulation, self.timings.now, wants_full_reading)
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
        let cues = self.performance.cues_out.map_or(Ok(()), |output| self.simulation.scene().write(output));
        cues.and(self.captures.close()).and(self.checkpoints.close())
    }
}

/// The number of pictures side by side: two if another simulation runs beside the scene, and otherwise one.
fn pane_count(simulation: &Simulation) -> usize {
    if simulation.settings().beside.kind == BesideKind::Nothing { 1 } else { 2 }
}

/// Derives a new seed of at most six digits from the previous seed and the current step.
fn fresh_seed(last: u32, simulation: &Simulation) -> u32 {
    let hash = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default();
    (std::hash::BuildHasher::hash_one(&hash, (last, simulation.steps())) % 1_000_000) as u32
}
