//! Goes from one scene to the next: training, fitting to the adapter, and starting.

use super::fitting::Fitted;
use super::panels::Tab;
use super::pointer::Tool;
use super::{Action, Viewer};
use crate::gpu::Recorder;
use crate::render::{max_pixels, size_within};
use crate::{FrameBudget, Result, Scene, Simulation};

/// On a software adapter the picture has at most this many pixels, and is stretched to the window.
const SOFTWARE_PIXELS: u64 = 800 * 450;

impl Viewer {
    /// Starts a scene as it is, once whatever it needs is trained.
    pub(super) fn begin(&mut self, scene: Scene, is_another: bool) -> Result<()> {
        self.begin_or_wait(&scene, is_another, || Action::Begin(Box::new(scene.clone()), is_another)).map(drop)
    }

    /// Starts timing a built-in scene, once whatever that needs is trained.
    pub(super) fn fit(&mut self, scene: Scene) -> Result<()> {
        self.fitting.stop();
        let stages = FrameBudget::timed_scene(&scene)?.stages();
        if self.training.is_ready(&self.gpu, stages, || Action::Fit(Box::new(scene.clone()))) {
            let size = size_within(self.stage_size, self.adapter_pixels());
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

    /// Says whether the scene has started. If not, it is being trained, and `then` comes after that.
    fn begin_or_wait(&mut self, scene: &Scene, is_another: bool, then: impl FnOnce() -> Action) -> Result<bool> {
        self.fitting.stop();
        let is_ready = self.training.is_ready(&self.gpu, scene.stages(), then);
        if is_ready {
            self.replace(Simulation::with_cache(&self.gpu, scene, None, &self.training.cache)?, is_another);
        }
        Ok(is_ready)
    }

    /// Whether a scene or a change is waiting for a training or a timing.
    pub(super) fn is_preparing(&self) -> bool {
        self.training.waiting().is_some() || self.fitting.scene().is_some()
    }

    /// The smaller count to offer, if frames are slow.
    pub(super) fn offer(&self) -> Option<u32> {
        self.governor.offer(self.simulation.engine().state().count)
    }

    /// Starts the scene again with `count` particles. Those that came from a file are thinned out instead.
    pub(super) fn reduce(&mut self, recorder: &mut Recorder<'_>, count: u32) -> Result<()> {
        if self.simulation.get("particles.from").is_some() {
            self.governor.restart();
            return self.change(recorder, self.simulation.settings().recounted(count.into()));
        }
        self.begin(self.simulation.scene().reduced(count)?, false)?;
        // The camera's home and the sliders' ranges follow the smaller scene.
        self.home = self.simulation.settings().values.clone();
        Ok(())
    }

    /// The stage's own size, unless the adapter is too slow or too small for that.
    pub(super) fn picture_size(&self) -> [u32; 2] {
        let fitted = self.fitted.as_ref().map_or(u64::MAX, |fitted| fitted.fit.max_pixels);
        size_within(self.stage_size, self.adapter_pixels().min(fitted))
    }

    /// Whether the picture has fewer pixels than it would have had without fitting.
    pub(super) fn has_fewer_pixels(&self) -> bool {
        self.picture_size() != size_within(self.stage_size, self.adapter_pixels())
    }

    fn adapter_pixels(&self) -> u64 {
        if self.gpu.is_software() { SOFTWARE_PIXELS } else { max_pixels(&self.gpu) }
    }

    pub(super) fn replace(&mut self, mut simulation: Simulation, is_another: bool) {
        simulation.share_cache(&self.training.cache);
        self.simulation = simulation;
        self.fitting.stop();
        self.renderer.clear();
        self.meters.restart();
        self.checkpoints.restart();
        self.governor.restart();
        self.notices.clear();
        (self.gauges, self.follower) = Default::default();
        // A pause that came before the first scene was meant for it.
        let was_placeholder = std::mem::take(&mut self.is_placeholder);
        self.actions.append(&mut self.deferred);
        if is_another {
            self.paused &= was_placeholder;
            self.home = self.simulation.settings().values.clone();
            self.history = Default::default();
            self.governor = Default::default();
            self.fitted = None;
            self.panels.has_closed_banner = false;
            self.watch = super::watch::Watch::of(self.simulation.scene());
            self.suit_the_scene();
        }
    }

    /// Chooses the tool and the panel that a scene is played with.
    pub(super) fn suit_the_scene(&mut self) {
        let is_pool = self.simulation.engine().state().layout.has_lifetime;
        self.pointer.tool = match self.pointer.tool {
            _ if is_pool => Tool::Add,
            Tool::Add | Tool::Paint => Tool::Attract,
            tool => tool,
        };
        if self.simulation.student().is_some() {
            self.panels.tab.get_or_insert(Tab::Analysis);
        }
    }
}
