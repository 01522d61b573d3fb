//! The window's surface, and the device that draws on it.

use std::sync::Arc;

use winit::window::Window;

use super::painter::Painter;
use flockfield::{Error, Gpu, Result, gpu};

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
        let gpu = Gpu::request(&adapter, gpu::FastPaths::from_adapter(&adapter)).await?;
        let unusable = || Error::Device(format!("{} offers no format that this window can show", gpu.name()));
        let mut configuration = surface.get_default_config(&adapter, 1, 1).ok_or_else(unusable)?;
        // Egui and the renderer both output sRGB values, so the surface must not convert them again.
        let formats = surface.get_capabilities(&adapter).formats;
        configuration.format = egui_wgpu::preferred_framebuffer_format(&formats).map_err(|_| unusable())?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;

        let painter = Painter::new(&gpu, configuration.format);
        Ok(Self { gpu, instance, window, surface, configuration, stale: true, painter })
    }

    /// Acquires the next frame for a window of `size` pixels. Returns `None` if it cannot be drawn right now.
    pub(super) fn acquire(&mut self, size: [u32; 2]) -> Result<Option<wgpu::SurfaceTexture>> {
        // On Windows a minimised window has size zero, which a surface does not allow.
        if size.contains(&0) {
            return Ok(None);
        }
        let size = size.map(|side| side.min(self.gpu.limits().max_texture_dimension_2d));
        if std::mem::take(&mut self.stale) || size != [self.configuration.width, self.configuration.height] {
            [self.configuration.width, self.configuration.height] = size;
            self.gpu.without_other_submissions(|| self.surface.configure(self.gpu.device(), &self.configuration));
            // If configuring failed, return the error before asking for a frame.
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

    pub(super) fn present(&self, frame: wgpu::SurfaceTexture) {
        let texture = frame.texture.clone();
        self.gpu.queue().present(frame);
        // If the device has just been lost, wgpu keeps the frame, and would panic when the surface is dropped.
        // Destroying the texture releases it, and does nothing to a frame that was shown. A browser has yet to show it.
        if cfg!(not(target_family = "wasm")) {
            texture.destroy();
        }
    }
}

/// Drops a frame whose device has failed. wgpu only releases such a frame during unwinding, and otherwise panics when
/// the surface is dropped. So this drops it inside a silent panic.
#[cfg(not(target_family = "wasm"))]
pub(super) fn abandon(frame: wgpu::SurfaceTexture) {
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
        let _held = frame;
        std::panic::resume_unwind(Box::new(()))
    }));
}

/// A browser cannot unwind, and lets any frame be dropped.
#[cfg(target_family = "wasm")]
pub(super) fn abandon(_: wgpu::SurfaceTexture) {}

fn create_surface(instance: &wgpu::Instance, window: &Arc<Window>) -> Result<wgpu::Surface<'static>> {
    instance.create_surface(window.clone()).map_err(|error| {
        Error::Device(format!("no driver can draw in this window ({error}); `flockfield info` lists the adapters"))
    })
}

/// Frees the device's memory now. A browser would otherwise keep it until the next garbage collection.
#[cfg(target_family = "wasm")]
impl Drop for Screen {
    fn drop(&mut self) {
        // Firefox stops drawing the whole page if a device is destroyed after it has drawn on a canvas.
        if !super::web::user_agent().contains("Firefox/") {
            self.gpu.device().destroy();
        }
    }
}
