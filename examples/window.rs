//! A flock in a winit and wgpu program of your own. With a number, it quits after that many frames.

use std::sync::Arc;
use std::time::Instant;

use flockfield::{Clock, Gpu, Recorder, Renderer, Scene, Simulation, wgpu};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SIZE: [u32; 2] = [640, 360];

struct Open {
    gpu: Gpu,
    flock: Simulation,
    renderer: Renderer,
    clock: Clock,
    last_frame: Instant,
    /// The renderer copies each frame here, for the program to use as it likes.
    picture: wgpu::Texture,
    blitter: wgpu::util::TextureBlitter,
    surface: wgpu::Surface<'static>,
    configuration: wgpu::SurfaceConfiguration,
    window: Arc<Window>,
}

impl Open {
    async fn new(window: Arc<Window>) -> Outcome<Self> {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle_from_env());
        let surface = instance.create_surface(window.clone())?;
        let adapter = instance
            .request_adapter(&wgpu::RequestAdapterOptions { compatible_surface: Some(&surface), ..Default::default() })
            .await?;
        let (device, queue) = adapter.request_device(&Default::default()).await?;
        let configuration =
            surface.get_default_config(&adapter, SIZE[0], SIZE[1]).ok_or("this adapter cannot draw here")?;
        surface.configure(&device, &configuration);
        let picture = device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d { width: SIZE[0], height: SIZE[1], depth_or_array_layers: 1 },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: if configuration.format.is_srgb() {
                wgpu::TextureFormat::Rgba8UnormSrgb
            } else {
                wgpu::TextureFormat::Rgba8Unorm
            },
            usage: wgpu::TextureUsages::TEXTURE_BINDING | wgpu::TextureUsages::COPY_DST,
            view_formats: &[],
        });
        let blitter = wgpu::util::TextureBlitter::new(&device, configuration.format);

        // flockfield is a guest on the program's own device.
        let gpu = Gpu::new(device, queue);
        let flock = Simulation::new(&gpu, &Scene::built_in("boids")?.scaled_down(3_000)?)?;
        let (renderer, clock) = (Renderer::new(&gpu, SIZE)?, Clock::new(1.0 / 60.0));
        Ok(Self {
            gpu,
            flock,
            renderer,
            clock,
            last_frame: Instant::now(),
            picture,
            blitter,
            surface,
            configuration,
            window,
        })
    }

    fn frame(&mut self) -> Outcome {
        let wgpu::CurrentSurfaceTexture::Success(frame) = self.surface.get_current_texture() else {
            self.surface.configure(self.gpu.device(), &self.configuration);
            return Ok(());
        };
        let seconds = std::mem::replace(&mut self.last_frame, Instant::now()).elapsed().as_secs_f64();
        let mut encoder = self.gpu.device().create_command_encoder(&Default::default());

        // It records into the program's own encoder, and never waits.
        let mut recorder = Recorder::new(&mut encoder, None);
        self.flock.record(&mut recorder, self.clock.tick(seconds))?;
        self.flock.draw(&mut recorder, &mut self.renderer)?;
        self.renderer.copy_to(&mut recorder, &self.picture)?;
        drop(recorder);

        let [from, to] = [&self.picture, &frame.texture].map(|texture| texture.create_view(&Default::default()));
        self.blitter.copy(self.gpu.device(), &mut encoder, &from, &to);
        self.gpu.queue().submit([encoder.finish()]);
        self.gpu.queue().present(frame);
        Ok(())
    }
}

struct Program {
    open: Option<Open>,
    frames_left: u64,
}

impl ApplicationHandler for Program {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let size = winit::dpi::PhysicalSize::new(SIZE[0], SIZE[1]);
        let window = event_loop.create_window(Window::default_attributes().with_inner_size(size).with_resizable(false));
        self.open = Some(pollster::block_on(Open::new(Arc::new(window.expect("a window")))).expect("a device"));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.open) {
            (WindowEvent::RedrawRequested, Some(open)) if self.frames_left > 0 => {
                open.frame().expect("a frame");
                open.window.request_redraw();
                self.frames_left -= 1;
            }
            (WindowEvent::RedrawRequested | WindowEvent::CloseRequested, _) => event_loop.exit(),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        println!("{} steps were drawn", self.open.take().map_or(0, |open| open.flock.steps()));
    }
}

fn main() -> Outcome {
    let frames_left = std::env::args().nth(1).map_or(Ok(u64::MAX), |frames| frames.parse())?;
    Ok(EventLoop::new()?.run_app(&mut Program { open: None, frames_left })?)
}
