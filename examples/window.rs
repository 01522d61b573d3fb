//! Draws a flock in your own winit and wgpu program. An optional argument is the number of frames to run.

use std::sync::Arc;
use std::time::Instant;

use flockfield::{Clock, Gpu, Recorder, Renderer, Scene, Simulation, wgpu};
use winit::application::ApplicationHandler;
use winit::event::WindowEvent;
use winit::event_loop::{ActiveEventLoop, EventLoop};
use winit::window::{Window, WindowId};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const SIZE: [u32; 2] = [640, 360];

/// Everything that exists only while the window is open.
struct WindowState {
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

impl WindowState {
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

        // flockfield uses the program's own device and queue.
        let gpu = Gpu::new(device, queue);
        let flock = Simulation::new(&gpu, &Scene::built_in("boids")?.scaled_down(3_000)?)?;
        let renderer = Renderer::new(&gpu, SIZE)?;
        let clock = Clock::new(1.0 / 60.0);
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

        // flockfield records into the program's own encoder, and does not block.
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

struct App {
    state: Option<WindowState>,
    frames_left: u64,
}

impl ApplicationHandler for App {
    fn resumed(&mut self, event_loop: &ActiveEventLoop) {
        let size = winit::dpi::PhysicalSize::new(SIZE[0], SIZE[1]);
        let window = event_loop.create_window(Window::default_attributes().with_inner_size(size).with_resizable(false));
        self.state = Some(pollster::block_on(WindowState::new(Arc::new(window.expect("a window")))).expect("a device"));
    }

    fn window_event(&mut self, event_loop: &ActiveEventLoop, _: WindowId, event: WindowEvent) {
        match (event, &mut self.state) {
            (WindowEvent::RedrawRequested, Some(state)) if self.frames_left > 0 => {
                state.frame().expect("a frame");
                state.window.request_redraw();
                self.frames_left -= 1;
            }
            (WindowEvent::RedrawRequested | WindowEvent::CloseRequested, _) => event_loop.exit(),
            _ => {}
        }
    }

    fn exiting(&mut self, _: &ActiveEventLoop) {
        println!("{} steps were drawn", self.state.take().map_or(0, |state| state.flock.steps()));
    }
}

fn main() -> Outcome {
    let frames_left = std::env::args().nth(1).map_or(Ok(u64::MAX), |frames| frames.parse())?;
    Ok(EventLoop::new()?.run_app(&mut App { state: None, frames_left })?)
}
