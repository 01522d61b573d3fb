//! The player, which shows a scene on someone else's page, with no editor. `web/player.js` is its JavaScript side.
//!
//! It has no event loop of its own, so a page can have several. They share one device.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use flockfield::gpu::{self, FastPaths};
use flockfield::io::browser;
use flockfield::render::{Camera, Pose, max_pixels, size_within};
use flockfield::simulation::AssetCache;
use flockfield::{Clock, FrameBudget, Gpu, Pointer, Renderer, Scene, Simulation, Value};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::js_sys::{Array, Function, Uint8Array};

/// A frame is skipped while the GPU has this many to finish.
const MAX_FRAMES_IN_FLIGHT: u32 = 2;
/// A frame that took longer than this is followed by one step only, so that a slow GPU does not fall further behind.
const SLOW_FRAME_SECONDS: f64 = 0.05;
/// The radius in which the pointer acts, as a fraction of the canvas's shorter side.
const POINTER_RADIUS: f32 = 0.08;
/// The fraction of the top speed that the pointer can add in one step.
const POINTER_STRENGTH: f64 = 0.3;

thread_local! {
    static DRAW_TEXT: RefCell<Option<Function>> = RefCell::default();
}

/// The GPU that a page's players share.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Device {
    instance: wgpu::Instance,
    adapter: wgpu::Adapter,
    gpu: Gpu,
}

#[wasm_bindgen]
impl Device {
    /// `draw_text` takes a text and a font, and returns what [`raw_picture`] does.
    pub async fn open(draw_text: Function) -> Result<Self, JsError> {
        DRAW_TEXT.set(Some(draw_text));
        browser::on_text(|text, font| {
            let drawn =
                DRAW_TEXT.with_borrow(|draw| draw.as_ref()?.call2(&JsValue::NULL, &text.into(), &font.into()).ok());
            drawn.map(|bytes| Uint8Array::new(&bytes).to_vec()).unwrap_or_default()
        });
        let instance = gpu::instance();
        let adapter = gpu::choose_adapter(&instance, None).await?;
        Ok(Self { instance, gpu: Gpu::request(&adapter, FastPaths::default()).await?, adapter })
    }

    /// Whether it has failed, so that another must be opened.
    pub fn has_failed(&self) -> bool {
        self.gpu.poll(wgpu::PollType::Poll).is_err()
    }

    /// Frees its memory now, and not at the next garbage collection.
    pub fn destroy(&self) {
        self.gpu.device().destroy();
    }
}

/// The contents of a picture file, from pixels that the browser has decoded.
#[wasm_bindgen]
#[allow(unreachable_pub, reason = "wasm-bindgen only exports public functions")]
pub fn raw_picture(width: u32, pixels: &[u8]) -> Vec<u8> {
    browser::raw_picture(width, pixels)
}

/// A scene that is waiting for its files.
#[wasm_bindgen]
#[derive(Debug)]
pub struct Draft(Scene);

#[wasm_bindgen]
impl Draft {
    /// A built-in scene, or a link. That may only hold shader code if the page `allows_code`.
    pub fn named(name: &str, allows_code: bool) -> Result<Self, JsError> {
        let from_link = if allows_code { Scene::from_link_with_code } else { Scene::from_link };
        Ok(Self(if Scene::is_link(name) { from_link(name)? } else { Scene::built_in(name)? }))
    }

    /// The TOML of a scene. `origin` is its name in errors.
    pub fn parse(text: &str, origin: &str) -> Result<Self, JsError> {
        Ok(Self(Scene::parse_as(text, origin)?))
    }

    /// Changes several keys at once.
    pub fn set(&mut self, keys: Vec<String>, values: Vec<JsValue>) -> Result<(), JsError> {
        Ok(self.0.set_all(keys.iter().map(String::as_str).zip(values.iter().map(from_js)))?)
    }

    /// The files that it names. Each must be added before it starts.
    pub fn files(&self) -> Vec<String> {
        self.0
            .files()
            .map(|path| path.to_string_lossy().into_owned())
            .chain(self.0.samples().map(str::to_owned))
            .collect()
    }

    /// Those of its files that are pictures, which must be added as [`raw_picture`] gives them.
    pub fn pictures(&self) -> Vec<String> {
        self.0.pictures().map(str::to_owned).collect()
    }

    /// Gives it the contents of a file.
    pub fn add_file(&mut self, name: &str, contents: Vec<u8>) {
        self.0.add_file(name, contents);
    }
}

/// A running scene and its canvas.
#[wasm_bindgen]
#[allow(missing_debug_implementations, reason = "wgpu's blitter has none")]
pub struct Player {
    simulation: Simulation,
    renderer: Renderer,
    surface: wgpu::Surface<'static>,
    /// The browser's preferred format. Firefox can crash on any other.
    format: wgpu::TextureFormat,
    /// A copy of the renderer's frame, which the blitter draws onto the canvas in that format.
    picture: wgpu::Texture,
    blitter: wgpu::util::TextureBlitter,
    /// The size that the surface has been configured for.
    size: [u32; 2],
    max_pixels: u64,
    clock: Clock,
    frames_in_flight: Arc<AtomicU32>,
}

#[wasm_bindgen]
impl Player {
    /// With `fits`, the scene is reduced to what the GPU can show on a canvas of this size.
    pub async fn start(
        device: &Device,
        draft: Draft,
        canvas: web_sys::HtmlCanvasElement,
        size: Vec<u32>,
        fits: bool,
    ) -> Result<Self, JsError> {
        let gpu = &device.gpu;
        let Draft(mut scene) = draft;
        let mut max_pixels = max_pixels(gpu);
        if fits && scene.settings().particles.from.is_none() {
            let budget = FrameBudget::new(size_within([size[0], size[1]], max_pixels), 60.0);
            let fit = budget.fit_with_cache(gpu, &scene, &AssetCache::default(), &|| true).await?;
            max_pixels = max_pixels.min(fit.max_pixels);
            scene = fit.scene;
        }
        let simulation = Simulation::new(gpu, &scene)?;
        let surface = device.instance.create_surface(wgpu::SurfaceTarget::Canvas(canvas))?;
        let preferred = surface.get_capabilities(&device.adapter).formats.first().copied();
        let format = preferred.unwrap_or(wgpu::TextureFormat::Bgra8Unorm);
        Ok(Self {
            clock: Clock::new(simulation.step_seconds()),
            simulation,
            renderer: Renderer::new(gpu, [1, 1])?,
            surface,
            format,
            picture: create_picture(gpu, [1, 1]),
            blitter: wgpu::util::TextureBlitter::new(gpu.device(), format),
            size: [0, 0],
            max_pixels,
            frames_in_flight: Arc::default(),
        })
    }

    /// Takes the steps that are due after `seconds`, and draws. It does nothing and returns false if the GPU is busy.
    pub fn frame(&mut self, seconds: f64, width: u32, height: u32) -> Result<bool, JsError> {
        let gpu = self.simulation.gpu().clone();
        gpu.poll(wgpu::PollType::Poll)?;
        if self.frames_in_flight.load(Ordering::Relaxed) >= MAX_FRAMES_IN_FLIGHT {
            return Ok(false);
        }
        let max_side = gpu.limits().max_texture_dimension_2d;
        self.resize(&gpu, size_within([width, height].map(|side| side.clamp(1, max_side)), self.max_pixels))?;
        let wgpu::CurrentSurfaceTexture::Success(frame) = self.surface.get_current_texture() else { return Ok(false) };
        if self.clock.dt() != self.simulation.step_seconds() {
            self.clock = Clock::new(self.simulation.step_seconds());
        }
        let steps = self.clock.tick_up_to(seconds, if seconds > SLOW_FRAME_SECONDS { 1 } else { Clock::MAX_STEPS });
        gpu.submit(|recorder| {
            self.simulation.record(recorder, steps)?;
            self.simulation.draw(recorder, &mut self.renderer)?;
            if self.simulation.settings().view.transparent {
                self.renderer.premultiply(recorder)?;
            }
            self.renderer.copy_to(recorder, &self.picture)?;
            let [from, to] = [&self.picture, &frame.texture].map(|texture| texture.create_view(&Default::default()));
            self.blitter.copy(gpu.device(), recorder.encoder(), &from, &to);
            Ok(())
        })?;
        gpu.queue().present(frame);
        let frames_in_flight = self.frames_in_flight.clone();
        frames_in_flight.fetch_add(1, Ordering::Relaxed);
        gpu.queue().on_submitted_work_done(move || _ = frames_in_flight.fetch_sub(1, Ordering::Relaxed));
        Ok(true)
    }

    fn resize(&mut self, gpu: &Gpu, size: [u32; 2]) -> flockfield::Result<()> {
        if size != self.size {
            self.renderer = Renderer::new(gpu, size)?;
            self.size = size;
            std::mem::replace(&mut self.picture, create_picture(gpu, size)).destroy();
            let configuration = wgpu::SurfaceConfiguration {
                usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
                format: self.format,
                color_space: Default::default(),
                width: size[0],
                height: size[1],
                present_mode: wgpu::PresentMode::Fifo,
                desired_maximum_frame_latency: MAX_FRAMES_IN_FLIGHT,
                alpha_mode: wgpu::CompositeAlphaMode::PreMultiplied,
                view_formats: Vec::new(),
            };
            self.surface.configure(gpu.device(), &configuration);
        }
        Ok(())
    }

    /// Changes a key from the next step on.
    pub fn set(&mut self, key: &str, value: &JsValue) -> Result<(), JsError> {
        Ok(self.simulation.set(key, from_js(value))?)
    }

    /// The value that a key has now.
    pub fn get(&self, key: &str) -> JsValue {
        self.simulation.get(key).map_or(JsValue::UNDEFINED, to_js)
    }

    /// Gives the run the contents of a file that a later change will name.
    pub fn add_file(&mut self, name: &str, contents: Vec<u8>) {
        self.simulation.add_file(name, contents);
    }

    /// Starts the scene again, with the changes so far.
    pub fn restart(&mut self) -> Result<(), JsError> {
        self.simulation = Simulation::new(self.simulation.gpu(), self.simulation.scene())?;
        self.renderer.clear();
        Ok(())
    }

    /// Says where the pointer is, as fractions of the canvas's width and height, or with none that it has left. A
    /// `sign` of 1 attracts the particles, and -1 repels them.
    pub fn point(&mut self, place: &[f32], sign: f32, is_pressed: bool) -> Result<(), JsError> {
        let settings = self.simulation.settings();
        let [width, height] = self.size.map(|side| side.max(1) as f32);
        let camera = Camera::new(Pose::new(&settings.view), &settings.world, [width, height]);
        let brush =
            place.first_chunk().map(|[x, y]| camera.brush([x * width, y * height], POINTER_RADIUS * width.min(height)));
        let strength = sign * (POINTER_STRENGTH * settings.view.top_speed / settings.motion.dt) as f32;
        let pointer = brush.map(|brush| {
            let mut pointer = Pointer::at(brush.centre);
            pointer.is_pressed = is_pressed;
            pointer
        });
        self.simulation.gpu().clone().submit(|recorder| {
            self.simulation.set_pointer(recorder, pointer);
            self.simulation.pull(recorder, brush.unwrap_or_default(), if brush.is_some() { strength } else { 0.0 });
            Ok(())
        })?;
        Ok(())
    }

    /// The scene's title.
    pub fn title(&self) -> String {
        self.simulation.scene().title().to_owned()
    }

    /// The number of steps so far.
    pub fn steps(&self) -> f64 {
        self.simulation.steps() as f64
    }

    /// The number of particles.
    pub fn particles(&self) -> u32 {
        self.simulation.slot_count()
    }
}

fn create_picture(gpu: &Gpu, [width, height]: [u32; 2]) -> wgpu::Texture {
    gpu.device().create_texture(&wgpu::TextureDescriptor {
        label: Some("picture"),
        size: wgpu::Extent3d { width, height, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::COPY_DST | wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
    })
}

/// Anything that no key can hold becomes an empty list, which every key refuses. `null` removes a key.
fn from_js(value: &JsValue) -> Value {
    let plain =
        value.as_f64().map(Value::from).or(value.as_bool().map(Value::from)).or(value.as_string().map(Value::from));
    let list = || value.dyn_ref::<Array>().map(|items| items.iter().map(|item| from_js(&item)).collect());
    plain.unwrap_or_else(|| if value.is_null() { Value::Unset } else { Value::List(list().unwrap_or_default()) })
}

fn to_js(value: &Value) -> JsValue {
    match value {
        Value::Number(number) => (*number).into(),
        Value::Flag(flag) => (*flag).into(),
        Value::Text(text) => text.into(),
        Value::List(items) => items.iter().map(to_js).collect::<Array>().into(),
        _ => JsValue::NULL,
    }
}
