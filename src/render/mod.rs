//! Draws particles in compute passes, and never changes them.
//!
//! Particles are added to an accumulation buffer, the canvas, as integers. Integer sums do not depend on their
//! order, so a picture is as deterministic as a step. The canvas is then combined with the last frame's trails,
//! bloom is added, and the result is tone mapped to sRGB.

mod accumulation;
mod camera;
mod look;
mod palette;
mod picture;
mod view;

use accumulation::AccumulationBuffer;
pub use accumulation::{MAX_SIDE, max_pixels, size_within};
pub use camera::{Camera, Pose};
pub(crate) use look::Look;
use palette::Mapping;
pub use palette::Palette;
pub use picture::Picture;
use view::{FULL_LINKS, View};

use crate::analysis::{Comparer, ObserverGrid, attributes};
use crate::engine::{Engine, State};
use crate::gpu::{Buffer, Gpu, Pending, Readback, Recorder, Shader, wgsl};
use crate::grid::Grid;
use crate::settings::ColourBy;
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
    /// A flag that the kernels set if they could not draw everything.
    cut_short: Buffer,
    /// The grid of each pane, for colouring by density and for links.
    neighbour_grids: [ObserverGrid; 2],
    comparer: Comparer,
    /// The grid for the overlay of cells.
    cells: ObserverGrid,
    /// The last frame's view, and its step.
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

    /// Clears the trails. Call it before you draw a different simulation.
    pub fn clear(&mut self) {
        self.last = None;
    }

    /// Records a copy of the last frame into the top left of `texture`, which is `Rgba8Unorm` or
    /// `Rgba8UnormSrgb`, at least as large, and has the `COPY_DST` usage.
    pub fn copy_to(&self, recorder: &mut Recorder<'_>, texture: &wgpu::Texture) -> Result<()> {
        let [width, height] = self.accumulation.size;
        let format = texture.format();
        if format.remove_srgb_suffix() != wgpu::TextureFormat::Rgba8Unorm {
            return Err(Error::input("texture", format!("it is {format:?}, and a frame is Rgba8Unorm")));
        }
        if texture.width() < width
            || texture.height() < height
            || !texture.usage().contains(wgpu::TextureUsages::COPY_DST)
        {
            let cause = format!("it must have {width}x{height} pixels, and the COPY_DST usage");
            return Err(Error::input("texture", cause));
        }
        let layout =
            wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * self.accumulation.pitch), ..Default::default() };
        let source = wgpu::TexelCopyBufferInfo { buffer: self.accumulation.pixels.raw(), layout };
        let extent = wgpu::Extent3d { width, height, depth_or_array_layers: 1 };
        recorder.commands().copy_buffer_to_texture(source, texture.as_image_copy(), extent);
        Ok(())
    }

    /// Records the multiplication of the last frame's colours by its alpha, which a browser's canvas expects. Call it
    /// once for a frame, before [`copy_to`](Self::copy_to).
    pub fn premultiply(&self, recorder: &mut Recorder<'_>) -> Result<()> {
        let shader = Shader::new().with(wgsl!("render/view.wgsl")).with(wgsl!("render/tone_map.wgsl"));
        let bindings = [("view", &self.view), ("pixels", &self.accumulation.pixels)];
        recorder.run(PASS, [&self.gpu.dispatch_over(&shader, "pixels_premultiply", &bindings, self.size())?]);
        Ok(())
    }

    /// Requests the colour that each slot is drawn in, as sRGB without any glow.
    pub(crate) fn request_colours(
        &mut self,
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        look: &Look,
    ) -> Result<Pending<Vec<[u8; 4]>>> {
        let look = &Look { ink: true, ..look.for_particles(&engine.state().layout, false) };
        let view = View::new(engine, look, self.accumulation.size, self.accumulation.pitch, 1);
        let colours = self.gpu.buffer("colours", 4 * u64::from(view.count));
        self.gpu.upload(recorder, &self.view, &[view]);
        self.draw_pane(recorder, (0, engine), &view, look, None, Some(&colours))?;
        Ok(Readback::start(&self.gpu, recorder, colours.raw(), view.count as usize).pending())
    }

    /// Requests a readback of the last frame that was drawn.
    pub fn request_picture(&self, recorder: &mut Recorder<'_>) -> Pending<Picture> {
        let AccumulationBuffer { size, pitch, ref pixels, .. } = self.accumulation;
        let picture = picture::request_pixels(&self.gpu, recorder, pixels, size, pitch);
        let cut_short = Readback::<u32>::start(&self.gpu, recorder, self.cut_short.raw(), 1).pending();
        picture.zip(cut_short).and_then(|(picture, cut_short)| {
            let cause = "part of the picture was left undrawn, since it would have stalled this adapter. Use a \
                smaller `view.links` or `view.size`";
            if cut_short == [0] { Ok(picture) } else { Err(Error::Device(cause.to_owned())) }
        })
    }

    /// Records a whole frame. Two `engines` are drawn side by side.
    pub(crate) fn record(&mut self, recorder: &mut Recorder<'_>, engines: &[&Engine], look: &Look) -> Result<()> {
        let view = self.accumulate(recorder, engines, look)?;
        let engine = engines[0];
        recorder.run(PASS, self.accumulation.tone_map(view.bloom > 0.0));
        let setup = engine.setup();
        let state = engine.state();
        let shows_obstacles = setup.settings.obstacles.iter().any(|obstacle| obstacle.opacity > 0.0);
        if shows_obstacles && setup.obstacles.is_some() && setup.world.axes == 2 {
            let shader = Shader::in_space(2)
                .with(wgsl!("engine/step_params.wgsl"))
                .with(wgsl!("engine/obstacle_shapes.wgsl"))
                .with(wgsl!("render/view.wgsl"))
                .with(wgsl!("render/obstacles.wgsl"));
            let own = [("view", &self.view), ("pixels", &self.accumulation.pixels)];
            let bindings = [&engine.table_bindings()[..], &own].concat();
            recorder.run(PASS, [&self.gpu.dispatch_over(&shader, "obstacles_paint", &bindings, view.size.into())?]);
        }
        if let Some(radius) = setup.radius().filter(|_| look.cells && setup.world.axes == 2) {
            let grid = self.cells.record(recorder, engine, radius, PASS)?;
            let shader = State::shader(&state.layout).with(wgsl!("render/view.wgsl"));
            let shader = Grid::with_walk(shader, setup.world.domain()).with(wgsl!("render/cells.wgsl"));
            let bindings =
                [&grid.bindings()[..], &[("view", &self.view), ("pixels", &self.accumulation.pixels)]].concat();
            recorder.run(PASS, [&self.gpu.dispatch_over(&shader, "cells_overlay", &bindings, view.size.into())?]);
        }
        Ok(())
    }

    /// Records only the part of a frame that later frames need for their trails.
    pub(crate) fn record_trails(
        &mut self,
        recorder: &mut Recorder<'_>,
        engines: &[&Engine],
        look: &Look,
    ) -> Result<()> {
        self.accumulate(recorder, engines, look).map(drop)
    }

    /// Draws every pane into the canvas, and combines the canvas with the trails.
    fn accumulate(&mut self, recorder: &mut Recorder<'_>, engines: &[&Engine], look: &Look) -> Result<View> {
        let steps = engines[0].progress().steps;
        let mut view =
            View::new(engines[0], look, self.accumulation.size, self.accumulation.pitch, engines.len() as u32);
        if let Some((last_view, last_step)) = self.last.filter(|&(_, last_step)| last_step <= steps) {
            view.continue_trails(&last_view, steps - last_step, look.trails);
        }
        self.last = Some((view, steps));
        recorder.commands().clear_buffer(self.cut_short.raw(), 0, None);
        let drawn = self.draw_panes(recorder, engines, view, look);
        // This also clears the canvas, so it must run even if a pane has failed.
        recorder.run(PASS, [self.accumulation.gather()]);
        drawn.map(|()| view)
    }

    fn draw_panes(&mut self, recorder: &mut Recorder<'_>, engines: &[&Engine], view: View, look: &Look) -> Result<()> {
        // The first pane is drawn last, so that its view is the one that stays on the device.
        for (pane, engine) in engines.iter().enumerate().take(self.accumulation.size[0] as usize).rev() {
            // Only a learned rule in the second pane has an error. Other panes are coloured by heading.
            let has_errors = pane == 1 && engine.setup().radius().is_some();
            let errors = if look.colour_by == ColourBy::Error && has_errors {
                Some(self.comparer.errors(recorder, engine, engines[0].setup())?)
            } else {
                None
            };
            let look = &look.for_particles(&engine.state().layout, errors.is_some());
            let pane_view = View {
                pane_left: pane as u32 * view.pane_width,
                count: engine.state().count,
                colour_by: look.colour_by as u32,
                fade_in: if engine.rebirth_steps().is_some() { look.fade_in } else { 0.0 },
                ..view
            };
            self.gpu.upload(recorder, &self.view, &[pane_view]);
            self.draw_pane(recorder, (pane, engine), &pane_view, look, errors, None)?;
        }
        Ok(())
    }

    /// Adds one engine's particles to the accumulation buffer. With `colours_out`, it only writes their colours there.
    fn draw_pane(
        &mut self,
        recorder: &mut Recorder<'_>,
        (pane, engine): (usize, &Engine),
        view: &View,
        look: &Look,
        errors: Option<Buffer>,
        colours_out: Option<&Buffer>,
    ) -> Result<()> {
        let gpu = &self.gpu;
        let state = engine.state();
        gpu.upload(recorder, &self.palette, &colours(engine, look));
        let range =
            look.attribute.as_ref().map(|(shown, given)| attributes::record_range(recorder, engine, shown, *given));
        let shades = range.transpose()?.or(errors);
        let common = [
            ("view", &self.view),
            ("canvas", &self.accumulation.canvas),
            ("palette", &self.palette),
            ("cut_short", &self.cut_short),
            // The palette stands in for a buffer that this frame will not read.
            ("rebirth_steps", engine.rebirth_steps().unwrap_or(&self.palette)),
            ("shades", shades.as_ref().unwrap_or(&self.palette)),
        ];
        let mut bindings = [&common[..], &state.to_read()].concat();
        bindings.extend(colours_out.map(|colours| ("colours", colours)));
        let own_colour =
            if state.layout.has_colour() { "vec3(particle.red, particle.green, particle.blue)" } else { "vec3(1.0)" };
        let value = look.attribute.as_ref().map_or("0.0".to_owned(), |(shown, _)| shown.wgsl_magnitude());
        let helpers = wgsl!("render/draw.wgsl").filled("own colour", own_colour).filled("attribute", &value);
        let mut shader = State::shader(&state.layout).with(wgsl!("render/view.wgsl")).with(helpers);
        let mut candidates = 0.0;
        if look.colour_by == ColourBy::Density || look.links.is_some() {
            let radius = look.links.unwrap_or(engine.observation_radius());
            let grid = self.neighbour_grids[pane].record(recorder, engine, radius, PASS)?;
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
        if colours_out.is_some() {
            return draw("colours_export", state.count, colour_work);
        }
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

/// The palette's colour table. It is linear for the light blend. For the ink blend it is sRGB, so that colours stay
/// exact.
fn colours(engine: &Engine, look: &Look) -> Vec<[f32; 4]> {
    let mapping = match look.colour_by {
        ColourBy::Type => Mapping::Types(engine.setup().rule.species().unwrap_or(1)),
        ColourBy::Heading | ColourBy::Hue => Mapping::Circle,
        _ => Mapping::Ramp,
    };
    let colour = |index| {
        let srgb = look.palette.entry(mapping, index);
        let rgb = if look.ink { srgb } else { palette::to_linear(srgb) };
        rgb.extend(1.0).into()
    };
    (0..palette::ENTRIES).map(colour).collect()
}
