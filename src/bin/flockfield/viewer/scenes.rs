//! Switches between scenes: trains their networks, fits them to the adapter, and starts them.

use super::fitting::Fitted;
use super::panels::Tab;
use super::pointer::Tool;
use super::{Action, Viewer};
use flockfield::gpu::Recorder;
use flockfield::render::{max_pixels, size_within};
use flockfield::settings::BesideKind;
use flockfield::{Result, Scene, Simulation};

/// On a software adapter the picture has at most this many pixels, and is stretched to the window.
const SOFTWARE_PIXELS: u64 = 800 * 450;

impl Viewer {
    /// Starts a scene without scaling it down, after training any networks that it needs.
    pub(super) fn begin(&mut self, scene: Scene, is_new_scene: bool) -> Result<()> {
        self.begin_or_wait(&scene, is_new_scene, || Action::Begin(Box::new(scene.clone()), is_new_scene)).map(drop)
    }

    /// Starts timing a built-in scene, after training any networks that it needs.
    pub(super) fn fit(&mut self, scene: Scene) -> Result<()> {
        self.fitting.stop();
        let stages = scene.without_beside()?.stages();
        if self.training.is_ready(&self.gpu, stages, || Action::Fit(Box::new(scene.clone()))) {
            let size = size_within(self.canvas_size, self.adapter_pixels());
            self.fitting.start(&self.gpu, &self.training.cache, scene, size);
        }
        Ok(())
    }

    pub(super) fn begin_fitted(&mut self, fitted: Box<Fitted>) -> Result<()> {
        if self.begin_or_wait(&fitted.fit.scene, true, || Action::BeginFitted(fitted.clone()))? {
            self.fitted = Some(fitted);
        }
        Ok(())
    }

    /// Starts the scene and returns `true` if it needs no training. Otherwise it starts the training, and the action
    /// from `then` is applied afterwards.
    fn begin_or_wait(&mut self, scene: &Scene, is_new_scene: bool, then: impl FnOnce() -> Action) -> Result<bool> {
        self.fitting.stop();
        let is_ready = self.training.is_ready(&self.gpu, scene.stages(), then);
        if is_ready {
            self.replace(Simulation::with_cache(&self.gpu, scene, &self.training.cache)?, is_new_scene);
        }
        Ok(is_ready)
    }

    /// Whether a scene or a change is waiting for training or timing to finish.
    pub(super) fn is_preparing(&self) -> bool {
        self.training.waiting().is_some() || self.fitting.scene().is_some()
    }

    /// A smaller particle count to suggest, if frames are slow.
    pub(super) fn offer(&self) -> Option<u32> {
        self.governor.offer(self.simulation.slot_count())
    }

    /// Restarts the scene with `count` particles. If the particles came from a file, it removes some of them instead.
    pub(super) fn reduce(&mut self, recorder: &mut Recorder<'_>, count: u32) -> Result<()> {
        if self.simulation.settings().particles.from.is_some() {
            self.governor.restart();
            return self.change(recorder, self.simulation.current().changes_for_count(count));
        }
        self.begin(self.simulation.scene().reduced(count)?, false)?;
        // The camera's reset position and the sliders' ranges must match the smaller scene.
        self.original = self.simulation.current().clone();
        Ok(())
    }

    /// The size to render at. It is the canvas's size, unless the adapter is too slow or too limited for that.
    pub(super) fn picture_size(&self) -> [u32; 2] {
        let fitted = self.fitted.as_ref().map_or(u64::MAX, |fitted| fitted.fit.max_pixels);
        size_within(self.canvas_size, self.adapter_pixels().min(fitted))
    }

    /// Whether the picture has fewer pixels than it would have had without fitting.
    pub(super) fn has_fewer_pixels(&self) -> bool {
        self.picture_size() != size_within(self.canvas_size, self.adapter_pixels())
    }

    fn adapter_pixels(&self) -> u64 {
        if self.gpu.is_software() { SOFTWARE_PIXELS } else { max_pixels(&self.gpu) }
    }

    /// Replaces the simulation. A new scene also resets the watched files and the tool.
    pub(super) fn replace(&mut self, mut simulation: Simulation, is_new_scene: bool) {
        simulation.share_cache(&self.training.cache);
        if is_new_scene && !self.is_placeholder {
            self.history.note_scene(self.simulation.scene());
        }
        self.simulation = simulation;
        self.fitting.stop();
        self.renderer.clear();
        self.timings.restart();
        self.checkpoints.restart();
        self.governor.restart();
        self.notices.clear();
        self.statistics = Default::default();
        self.follower = None;
        let was_placeholder = std::mem::take(&mut self.is_placeholder);
        self.actions.append(&mut self.deferred);
        if is_new_scene {
            // A new scene starts running, unless the user paused while the placeholder was showing.
            self.paused &= was_placeholder;
            self.original = self.simulation.current().clone();
            self.governor = Default::default();
            self.fitted = None;
            self.growing = None;
            self.panels.has_closed_banner = false;
            self.watch = super::watch::Watch::of(self.simulation.scene());
            self.select_tool_and_panel();
        }
    }

    /// Selects the tool and the panel that suit the scene.
    pub(super) fn select_tool_and_panel(&mut self) {
        let has_emitters = !self.simulation.settings().emitters.is_empty();
        self.pointer.tool = match self.pointer.tool {
            _ if has_emitters => Tool::Add,
            Tool::Add | Tool::Paint => Tool::Attract,
            tool => tool,
        };
        if self.simulation.settings().beside.kind == BesideKind::Learned {
            self.panels.tab.get_or_insert(Tab::Analysis);
        }
    }
}
