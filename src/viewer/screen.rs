//! The window's surface, and the device that draws on it.

use std::sync::Arc;

use winit::window::Window;

use super::painter::Painter;
use crate::{Error, Gpu, Result, gpu};

pub(super) struct Screen {
    pub(super) gpu: Gpu,
    instance: wgpu::Instance,
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    /// Whether the surface must be configured before its next frame.
    stale: bool,
    pub(super) painter: Painter,
}

impl Screen {
    pub(super) async fn new(window: Arc<Window>) -> Result<Self> {
        let instance = gpu::instance();
        let (surface, adapter) = {
            #[cfg(target_os = "linux")]
            let _guard = super::crash::CrashGuard::new();
            let surface = create_surface(&instance, &window)?;
            let adapter = gpu::choose_adapter(&instance, Some(&surface)).await?;
            (surface, adapter)
        };
        let gpu = Gpu::request(&adapter, true).await?;
        let unusable = || Error::Device(gpu::cannot_present(gpu.name()));
        let mut configuration = surface.get_default_config(&adapter, 1, 1).ok_or_else(unusable)?;
        // Both egui and the renderer give sRGB values, which must pass through unchanged.
        let formats = surface.get_capabilities(&adapter).formats;
        configuration.format = egui_wgpu::preferred_framebuffer_format(&formats).map_err(|_| unusable())?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;

        let painter = Painter::new(&gpu, configuration.format);
        Ok(Self { gpu, instance, window, surface, configuration, stale: true, painter })
    }

    /// The next frame of a window of `size` pixels, unless none can be drawn just now.
    pub(super) fn acquire(&mut self, size: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        // Windows gives a minimised window no size, and a surface must have one.
        if size.contains(&0) {
            return Ok(None);
        }
        let size = size.map(|side| side.min(self.gpu.limits().max_texture_dimension_2d));
        if std::mem::take(&mut self.stale) || size != [self.configuration.width, self.configuration.height] {
            [self.configuration.width, self.configuration.height] = size;
            self.gpu.without_other_submissions(|| self.surface.configure(self.gpu.device(), &self.configuration));
            // After a failure here there is no frame to ask for.
            self.gpu.poll(wgpu::PollType::Poll)?;
        }
        use wgpu::CurrentSurfaceTexture as Next;
        let next = self.surface.get_current_texture();
        self.stale = matches!(next, Next::Suboptimal(_) | Next::Outdated | Next::Lost);
        match next {
            Next::Success(frame) | Next::Suboptimal(frame) => return Ok(Some(frame)),
            Next::Lost => self.surface = create_surface(&self.instance, &self.window)?,
            Next::Timeout | Next::Occluded | Next::Outdated | Next::Validation => {}
        }
        self.gpu.poll(wgpu::PollType::Poll).map(|()| None)
    }
}

/// Gives up a frame of a device that has failed. wgpu lets go of one only while unwinding, and
/// otherwise panics when its surface is dropped.
#[cfg(not(target_family = "wasm"))]
pub(super) fn abandon(frame: wgpu::SurfaceTexture) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        let _held = frame;
        std::panic::resume_unwind(Box::new(()))
    }));
}

fn create_surface(instance: &wgpu::Instance, window: &Arc<Window>) -> Result<wgpu::Surface<'static>> {
    instance.create_surface(window.clone()).map_err(|_| Error::Device(gpu::NO_ADAPTER.to_owned()))
}

/// A browser would free the device's memory only when it next collects garbage.
#[cfg(target_family = "wasm")]
impl Drop for Screen {
    fn drop(&mut self) {
        self.gpu.device().destroy();
    }
}
