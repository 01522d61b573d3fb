//! Paints the panels and the picture into a texture, which is either the window's or an offscreen one.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use super::Viewer;
use flockfield::{Error, Gpu, Renderer, Result};

const PICTURE_FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

/// What egui has laid out, ready to be painted any number of times.
#[derive(Default)]
pub(super) struct Layer {
    pub(super) meshes: Vec<egui::ClippedPrimitive>,
    pub(super) textures: egui::TexturesDelta,
}

impl Layer {
    /// Takes the shapes and the textures out of `output`.
    pub(super) fn new(context: &egui::Context, output: &mut egui::FullOutput) -> Self {
        let meshes = context.tessellate(std::mem::take(&mut output.shapes), output.pixels_per_point);
        Self { meshes, textures: std::mem::take(&mut output.textures_delta) }
    }
}

/// Discards texture updates that were never applied because the device failed.
impl Drop for Layer {
    fn drop(&mut self) {
        self.textures.clear();
    }
}

pub(super) struct Painter {
    gpu: Gpu,
    /// A small buffer that [`check`](Self::check) writes to, to detect a lost device.
    probe: wgpu::Buffer,
    egui: egui_wgpu::Renderer,
    /// A copy of the renderer's frame, which egui draws.
    picture: wgpu::Texture,
    pub(super) picture_id: egui::TextureId,
}

impl Painter {
    /// Creates a painter for target textures of this format.
    pub(super) fn new(gpu: &Gpu, format: wgpu::TextureFormat) -> Self {
        let options = egui_wgpu::RendererOptions { dithering: false, ..Default::default() };
        let mut egui = egui_wgpu::Renderer::new(gpu.device(), format, options);
        let picture = create_picture(gpu, [1, 1]);
        let view = picture.create_view(&Default::default());
        let picture_id = egui.register_native_texture(gpu.device(), &view, wgpu::FilterMode::Linear);
        let probe = gpu.device().create_buffer(&wgpu::BufferDescriptor {
            label: Some("probe"),
            size: 16,
            usage: wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self { gpu: gpu.clone(), probe, egui, picture, picture_id }
    }

    /// Copies the renderer's last frame into the texture that egui draws.
    fn copy_picture(&mut self, renderer: &Renderer) -> Result<()> {
        if [self.picture.width(), self.picture.height()] != renderer.size() {
            let old = std::mem::replace(&mut self.picture, create_picture(&self.gpu, renderer.size()));
            let view = self.picture.create_view(&Default::default());
            let filter = wgpu::FilterMode::Linear;
            self.egui.update_egui_texture_from_wgpu_texture(self.gpu.device(), &view, filter, self.picture_id);
            // Otherwise a browser would keep the texture until the next garbage collection.
            old.destroy();
        }
        self.gpu.submit(|recorder| renderer.copy_to(recorder, &self.picture))
    }

    /// Paints `layers` onto `target` in order, so that the last one is on top.
    pub(super) fn paint(
        &mut self,
        target: &wgpu::Texture,
        layers: &mut [&mut Layer],
        pixels_per_point: f32,
    ) -> Result<()> {
        self.check()?;
        let device = self.gpu.device();
        let queue = self.gpu.queue();
        for (id, changes) in layers.iter_mut().flat_map(|layer| layer.textures.set.drain()) {
            for change in &changes {
                self.egui.update_texture(device, queue, id, change);
            }
        }
        let joined: Vec<_>;
        let meshes = if let [layer] = layers {
            &layer.meshes
        } else {
            joined = layers.iter().flat_map(|layer| &layer.meshes).cloned().collect();
            &joined
        };
        let screen =
            egui_wgpu::ScreenDescriptor { size_in_pixels: [target.width(), target.height()], pixels_per_point };
        let mut encoder = device.create_command_encoder(&Default::default());
        // The device can still be lost after the check above.
        let uploads = match catch_quietly(|| self.egui.update_buffers(device, queue, &mut encoder, meshes, &screen)) {
            Some(uploads) => uploads,
            None => return self.check().and(Err(Error::Device("the panels could not be uploaded".to_owned()))),
        };
        let view = target.create_view(&Default::default());
        let attachment = wgpu::RenderPassColorAttachment {
            view: &view,
            depth_slice: None,
            resolve_target: None,
            ops: wgpu::Operations { load: wgpu::LoadOp::Clear(wgpu::Color::BLACK), store: wgpu::StoreOp::Store },
        };
        let descriptor = wgpu::RenderPassDescriptor {
            label: Some("panels"),
            color_attachments: &[Some(attachment)],
            ..Default::default()
        };
        self.egui.render(&mut encoder.begin_render_pass(&descriptor).forget_lifetime(), meshes, &screen);
        queue.submit(uploads.into_iter().chain([encoder.finish()]));
        self.check()
    }

    /// Paints a finished frame with the viewer's new picture, and then frees the textures that egui no longer needs.
    pub(super) fn finish_frame(
        &mut self,
        target: &wgpu::Texture,
        viewer: &Viewer,
        panels: &mut Layer,
        pixels_per_point: f32,
    ) -> Result<()> {
        self.copy_picture(&viewer.renderer)?;
        self.paint(target, &mut [panels], pixels_per_point)?;
        for id in panels.textures.free.drain() {
            self.egui.free_texture(&id);
        }
        Ok(())
    }

    /// Fails if the device is lost, because egui would panic when it paints. Polling reports a loss only once the queue
    /// is empty, but a buffer write is refused at once, so this tries both.
    fn check(&self) -> Result<()> {
        self.gpu.poll(wgpu::PollType::Poll)?;

        let size = wgpu::BufferSize::new(16);
        let accepted = size.and_then(|size| self.gpu.queue().write_buffer_with(&self.probe, 0, size)).is_some();
        if accepted { Ok(()) } else { Err(Error::Device("the device was lost".to_owned())) }
    }
}

/// Runs `work`, and returns `None` if it panics. That panic prints nothing.
fn catch_quietly<T>(work: impl FnOnce() -> T) -> Option<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static INSTALL_HOOK: Once = Once::new();
    // In a browser a panic cannot be caught, so its message must show.
    if cfg!(panic = "unwind") {
        INSTALL_HOOK.call_once(|| {
            let usual_hook = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !IS_QUIET.get() {
                    usual_hook(info);
                }
            }));
        });
    }
    IS_QUIET.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_QUIET.set(false);
    outcome.ok()
}

fn create_picture(gpu: &Gpu, size: [u32; 2]) -> wgpu::Texture {
    create_texture(gpu, "picture", size, wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST)
}

pub(super) fn create_texture(
    gpu: &Gpu,
    label: &str,
    [width, height]: [u32; 2],
    usage: wgpu::TextureUsages,
) -> wgpu::Texture {
    gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some(label),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: PICTURE_FORMAT,
        usage,
        view_formats: &[],
    })
}
