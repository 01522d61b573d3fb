//! Draws particles where they lie, in compute passes. It only reads them.
//!
//! Marks add up as integers on a canvas, which makes a picture as repeatable as a step. The canvas
//! is then gathered over the last frame's trails, bloomed, and toned into sRGB pixels.

mod accumulation;
mod camera;
mod look;
mod palette;
mod picture;
mod view;

use accumulation::AccumulationBuffer;
pub(crate) use accumulation::{LONGEST_SIDE, max_pixels, size_within};
pub(crate) use camera::{Camera, Pose};
pub(crate) use look::{ColourBy, Look, ZOOM_RANGE};
pub(crate) use palette::{Palette, Reading};
pub(crate) use picture::Capture;
pub use picture::Picture;
use view::{FULL_LINKS, View};

use crate::analysis::{Comparer, ObserverGrid};
use crate::engine::{Engine, State};
use crate::gpu::{Buffer, Gpu, Readback, Recorder, wgsl};
use crate::grid::Grid;
use crate::{Error, Result};

const PASS: &str = "render";
/// Threads that draw the outline: 12 edges in 64 pieces each.
const OUTLINE_THREADS: u32 = 12 * 64;

/// Draws frames of one size, for [`Simulation::draw`](crate::Simulation::draw) and
/// [`Simulation::picture`](crate::Simulation::picture). It remembers the last frame, for trails.
#[derive(Debug)]
pub struct Renderer {
    gpu: Gpu,
    accumulation: AccumulationBuffer,
    view: Buffer,
    palette: Buffer,
    cut_short: Buffer,
    /// For density and links, in each pane.
    neighbour_grids: [ObserverGrid; 2],
    comparer: Comparer,
    /// For the overlay of cells.
    cells: ObserverGrid,
    /// The last frame, and its step.
    last: Option<(View, u64)>,
}

impl Renderer {
    /// A renderer of `[width, height]` pixels.
    pub fn new(gpu: &Gpu, size: [u32; 2]) -> Result<Self> {
        let view = gpu.shared(View::default());
        Ok(Self {
            gpu: gpu.clone(),
            accumulation: gpu.try_allocate(|| AccumulationBuffer::new(gpu, &view, size))?,
            view,
            palette: gpu.buffer("palette", 16 * palette::ENTRIES as u64),
            cut_short: gpu.buffer("cut short", 4),
            neighbour_grids: Default::default(),
            comparer: Comparer::default(),
            cells: ObserverGrid::default(),
            last: None,
        })
    }

    /// The width and the height.
    pub fn size(&self) -> [u32; 2] {
        self.accumulation.size
    }

    /// Forgets the trails, for a cut to another simulation.
    pub fn clear(&mut self) {
        self.last = None;
    }

    /// Records a copy of the last frame into the top left of `texture`, which is `Rgba8Unorm` or
    /// `Rgba8UnormSrgb`, at least as large, and has the `COPY_DST` usage.
    pub fn copy_to(&self, recorder: &mut Recorder<'_>, texture: &wgpu::Texture) -> Result<()> {
        let ([width, height], format) = (self.accumulation.size, texture.format());
        if format.remove_srgb_suffix() != wgpu::TextureFormat::Rgba8Unorm {
            return Err(Error::input("texture", format!("it is {format:?}, and a frame is Rgba8Unorm")));
        }
        if texture.width() < width
            || texture.height() < height
            || !texture.usage().contains(wgpu::TextureUsages::COPY_DST)
        {
            return Err(Error::input(
                "texture",
                format!("it must have {width}x{height} pixels, and the COPY_DST usage"),
            ));
        }
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * self.accumulation.pitch), ..Default::default() };
        let source = wgpu::TexelCopyBufferInfo { buffer: self.accumulation.pixels.raw(), layout };
        let extent = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        recorder.commands().copy_buffer_to_texture(source, texture.as_image_copy(), extent);
        Ok(())
    }

    /// Starts the last frame on its way to the host.
    pub(crate) fn capture(&self, recorder: &mut Recorder<'_>) -> Capture {
        let AccumulationBuffer { size, pitch, .. } = self.accumulation;
        let pixels = Readback::start(&self.gpu, recorder, self.accumulation.pixels.raw(), (pitch * size[1]) as usize);
        Capture { size, pitch, pixels, cut_short: Some(Readback::start(&self.gpu, recorder, self.cut_short.raw(), 1)) }
    }

    /// Records a whole frame. Two `engines` are drawn side by side.
    pub(crate) fn record(&mut self, recorder: &mut Recorder<'_>, engines: &[&Engine], look: &Look) -> Result<()> {
        let (view, engine) = (self.expose(recorder, engines, look)?, engines[0]);
        recorder.run(PASS, self.accumulation.tone_map(view.bloom > 0.0));
        let (setup, state) = (engine.setup(), engine.state());
        if let Some(radius) = setup.rule.radius().filter(|_| look.cells && setup.world.axes == 2) {
            let grid = self.cells.record(recorder, engine, radius, PASS)?;
            let shader =
                Grid::with_walk(State::shader(state.layout).with(wgsl!("render/view.wgsl")), setup.world.domain());
            let bindings =
                [&grid.bindings()[..], &[("view", &self.view), ("pixels", &self.accumulation.pixels)]].concat();
            let shader = shader.with(wgsl!("render/cells.wgsl"));
            recorder.run(PASS, [&self.gpu.dispatch_over(&shader, "cells_overlay", &bindings, view.size.into())?]);
        }
        Ok(())
    }

    /// Records as much of a frame as later frames' trails need.
    pub(crate) fn record_trails(
        &mut self,
        recorder: &mut Recorder<'_>,
        engines: &[&Engine],
        look: &Look,
    ) -> Result<()> {
        self.expose(recorder, engines, look).map(drop)
    }

    fn expose(&mut self, recorder: &mut Recorder<'_>, engines: &[&Engine], look: &Look) -> Result<View> {
        let steps = engines[0].progress().steps;
        let mut view =
            View::new(engines[0], look, self.accumulation.size, self.accumulation.pitch, engines.len() as u32);
        if let Some((last, then)) = self.last.filter(|&(_, then)| then <= steps) {
            view.follow(&last, steps - then, look.trails);
        }
        self.last = Some((view, steps));
        recorder.commands().clear_buffer(self.cut_short.raw(), 0, None);
        // The first pane is drawn last, so that its view is the one that stays on the device.
        for (pane, engine) in engines.iter().enumerate().take(self.accumulation.size[0] as usize).rev() {
            let can_err = pane == 1 && engine.setup().rule.radius().is_some();
            let errors = (look.colour_by == ColourBy::Error && can_err)
                .then(|| self.comparer.errors(recorder, engine, engines[0].setup()))
                .transpose()?;
            let look = &match look.colour_by {
                ColourBy::Error if errors.is_none() => {
                    Look { colour_by: ColourBy::Heading, palette: Palette::new(None), ..look.clone() }
                }
                _ => look.clone(),
            };
            let own = View {
                pane_left: pane as u32 * view.pane_width,
                count: engine.state().count,
                colour_by: look.colour_by as u32,
                fade_in: if engine.rebirth_steps().is_some() { look.fade_in } else { 0.0 },
                ..view
            };
            self.gpu.upload(recorder, &self.view, &[own]);
            self.mark(recorder, (pane, engine), &own, look, errors)?;
        }
        recorder.run(PASS, [self.accumulation.gather()]);
        Ok(view)
    }

    /// Puts one engine's particles on the canvas.
    fn mark(
        &mut self,
        recorder: &mut Recorder<'_>,
        (pane, engine): (usize, &Engine),
        view: &View,
        look: &Look,
        errors: Option<Buffer>,
    ) -> Result<()> {
        let (gpu, state) = (&self.gpu, engine.state());
        gpu.upload(recorder, &self.palette, &colours(engine, look));
        let own = [
            ("view", &self.view),
            ("canvas", &self.accumulation.canvas),
            ("palette", &self.palette),
            ("cut_short", &self.cut_short),
            // The palette stands in for a buffer that this frame will not read.
            ("rebirth_steps", engine.rebirth_steps().unwrap_or(&self.palette)),
            ("errors", errors.as_ref().unwrap_or(&self.palette)),
        ];
        let mut bindings = [&own[..], &state.to_read()].concat();
        let mut shader = State::shader(state.layout).with(wgsl!("render/view.wgsl")).with(wgsl!("render/draw.wgsl"));
        let mut candidates = 0.0;
        if look.colour_by == ColourBy::Density || look.links.is_some() {
            let grid = self.neighbour_grids[pane].record(
                recorder,
                engine,
                look.links.unwrap_or(engine.observation_radius()),
                PASS,
            )?;
            candidates = grid.max_candidates();
            bindings.extend(grid.bindings());
            shader =
                Grid::with_walk(shader, engine.setup().world.domain()).constant("FULL_LINKS", format!("{FULL_LINKS}u"));
            shader = shader.with(wgsl!("analysis/neighbours.wgsl")).with(wgsl!("render/links.wgsl"));
        } else {
            shader = shader.with(wgsl!("analysis/no_neighbours.wgsl"));
        }
        let shader = shader.with(wgsl!("render/particles.wgsl"));
        let mut draw = |entry, threads, work| {
            recorder.run(PASS, [&gpu.dispatch(&shader, entry, &bindings, threads)?.with_work(work)]);
            Ok::<(), Error>(())
        };

        let colour_work = if look.colour_by == ColourBy::Density { candidates } else { 0.0 };
        let largest = engine.setup().emitters.iter().map(|emitter| emitter.size.y).fold(1.0, f32::max);
        draw("particles_draw", state.count, colour_work + view.particle_work(largest))?;
        if let Some(length) = look.links {
            draw("links_draw", state.count, colour_work + view.link_work(length, candidates))?;
        }
        if look.outline {
            draw("outline_draw", OUTLINE_THREADS, 0.0)?;
        }
        Ok(())
    }
}

/// The palette's table: linear for light, and sRGB for ink, which must come out as it went in.
fn colours(engine: &Engine, look: &Look) -> Vec<[f32; 4]> {
    let reading = match look.colour_by {
        ColourBy::Type => Reading::Types(engine.setup().rule.species().unwrap_or(1)),
        ColourBy::Heading | ColourBy::Hue => Reading::Circle,
        ColourBy::Speed | ColourBy::Density | ColourBy::Life | ColourBy::Error => Reading::Ramp,
    };
    let colour = |index| look.palette.entry(reading, index);
    (0..palette::ENTRIES)
        .map(colour)
        .map(|srgb| if look.ink { srgb } else { palette::to_linear(srgb) }.extend(1.0).into())
        .collect()
}
