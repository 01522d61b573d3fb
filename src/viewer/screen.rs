//! The window's surface, and egui's painting on it.

use std::sync::Arc;

use winit::window::Window;

use crate::gpu::{self, Recorder};
use crate::{Error, Gpu, Renderer, Result};

const PICTURE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

pub(super) struct Screen {
    pub(super) gpu: Gpu,
    instance: wgpu::Instance,
    window: Arc<Window>,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    /// Whether the surface must be configured before its next frame.
    stale: bool,
    /// What [`check`](Self::check) writes to.
    probe: gpu::Buffer,
    painter: egui_wgpu::Renderer,
    /// The renderer's frame, as egui shows it.
    picture: wgpu::Texture,
    pub(super) picture_id: egui::TextureId,
}

impl Screen {
    pub(super) async fn new(window: Arc<Window>) -> Result<Self> {
        let instance = gpu::instance();
        let surface = create_surface(&instance, &window)?;
        let adapter = gpu::choose_adapter(&instance, Some(&surface)).await?;
        let gpu = Gpu::request(&adapter, true).await?;
        let unusable = || Error::Device(format!("{} cannot draw in this window", gpu.name()));
        let mut configuration = surface.get_default_config(&adapter, 1, 1).ok_or_else(unusable)?;
        // Both egui and the renderer give sRGB values, which must pass through unchanged.
        let formats = surface.get_capabilities(&adapter).formats;
        configuration.format = egui_wgpu::preferred_framebuffer_format(&formats).map_err(|_| unusable())?;
        configuration.present_mode = wgpu::PresentMode::AutoVsync;

        let options = egui_wgpu::RendererOptions { dithering: false, ..Default::default() };
        let mut painter = egui_wgpu::Renderer::new(gpu.device(), configuration.format, options);
        let picture = create_picture(&gpu, [1, 1]);
        let view = picture.create_view(&Default::default());
        let picture_id = painter.register_native_texture(gpu.device(), &view, wgpu::FilterMode::Linear);
        let probe = gpu.buffer("probe", 16);
        Ok(Self { probe, gpu, instance, window, surface, configuration, stale: true, painter, picture, picture_id })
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
            self.surface.configure(self.gpu.device(), &self.configuration);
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

    /// Records a copy of the renderer's frame to where egui shows it.
    pub(super) fn take_picture(&mut self, recorder: &mut Recorder<'_>, renderer: &Renderer) -> Result<()> {
        if [self.picture.width(), self.picture.height()] != renderer.size() {
            self.picture = create_picture(&self.gpu, renderer.size());
            let (view, filter) = (self.picture.create_view(&Default::default()), wgpu::FilterMode::Linear);
            self.painter.update_egui_texture_from_wgpu_texture(self.gpu.device(), &view, filter, self.picture_id);
        }
        renderer.copy_to(recorder, &self.picture)
    }

    /// Painting panics on a device that has failed. A poll tells of a loss only once the queue is
    /// empty, but a write is refused at once.
    pub(super) fn check(&self) -> Result<()> {
        self.gpu.poll(wgpu::PollType::Poll)?;

        let size = wgpu::BufferSize::new(16);
        let accepted = size.and_then(|size| self.gpu.queue().write_buffer_with(self.probe.raw(), 0, size)).is_some();
        if accepted { Ok(()) } else { Err(Error::Device("the device was lost".to_owned())) }
    }

    /// Paints egui's output on `frame`.
    pub(super) fn paint(
        &mut self,
        frame: &wgpu::SurfaceTexture,
        meshes: &[egui::ClippedPrimitive],
        textures: &mut egui::TexturesDelta,
        pixels_per_point: f32,
    ) {
        let (device, queue) = (self.gpu.device(), self.gpu.queue());
        for (id, changes) in textures.set.drain() {
            changes.iter().for_each(|change| self.painter.update_texture(device, queue, id, change));
        }
        let screen = egui_wgpu::ScreenDescriptor {
            size_in_pixels: [frame.texture.width(), frame.texture.height()],
            pixels_per_point,
        };
        let mut encoder = device.create_command_encoder(&Default::default());
        let uploads = self.painter.update_buffers(device, queue, &mut encoder, meshes, &screen);
        let view = frame.texture.create_view(&Default::default());
        let target = wgpu::RenderPassColorAttachment {
            view: &view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store },
        };
        let descriptor = wgpu::RenderPassDescriptor {
            label: Some("panels"),
            color_attachments: &[Some(target)],
            ..Default::default()
        };
        self.painter.render(&mut encoder.begin_render_pass(&descriptor).forget_lifetime(), meshes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
        textures.free.drain().for_each(|id| self.painter.free_texture(&id));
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

fn create_picture(gpu: &Gpu, [width, height]: [u32; 2]) -> wgpu::Texture {
    gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some("picture"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: PICTURE_FORMAT,
        usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
        view_formats: &[],
    })
}

/// A browser would free the device's memory only when it next collects garbage.
#[cfg(target_family = "wasm")]
impl Drop for Screen {
    fn drop(&mut self) {
        self.gpu.device().destroy();
    }
}
