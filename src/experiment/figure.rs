//! Draws text, charts and pictures on the CPU.

use glam::{DVec2, Vec2, vec2};
use resvg::tiny_skia::{Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};
use skrifa::instance::{LocationRef, Size};
use skrifa::outline::{DrawSettings, OutlinePen};
use skrifa::{FontRef, MetadataProvider};

use crate::render::Picture;

/// sRGB, as `0xrrggbb`.
pub(super) type Colour = u32;

pub(super) const TEXT_COLOUR: Colour = 0xe4e8f2;
pub(super) const LABEL_COLOUR: Colour = 0x8f98b0;
pub(super) const BACKGROUND: Colour = 0x0d0f17;
pub(super) const GRID_COLOUR: Colour = 0x262b3c;
/// The colours of data series, from Okabe and Ito's colour-blind-safe palette.
pub(super) const SERIES: [Colour; 4] = [0x56b4e9, 0xe69f00, 0x009e73, 0xcc79a7];

/// Horizontal text alignment, as the fraction of the text's width that is left of its anchor.
pub(super) const LEFT: f32 = 0.0;
pub(super) const CENTRE: f32 = 0.5;
pub(super) const RIGHT: f32 = 1.0;

pub(super) struct Figure(Pixmap);

pub(super) struct Line {
    pub(super) name: String,
    pub(super) colour: Colour,
    pub(super) dashed: bool,
    pub(super) points: Vec<DVec2>,
    /// The half-height of each point's error bar. If this is empty, the points are not marked.
    pub(super) errors: Vec<f64>,
}

pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    pub(super) x_label: &'a str,
    pub(super) lines: Vec<Line>,
}

fn paint(colour: Colour) -> Paint<'static> {
    let [_, red, green, blue] = colour.to_be_bytes();
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

/// Returns round tick values that cover a range, and the number of decimal places to print them with.
fn ticks(low: f64, high: f64) -> (Vec<f64>, usize) {
    let rough = (high - low).max(1e-6 * high.abs().max(low.abs())).max(1e-30) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0, 10.0].into_iter().map(|multiple| multiple * power).find(|&step| step >= rough).unwrap_or(rough);
    let first = (low / step + 1e-9).floor() as i64;
    let last = ((high / step - 1e-9).ceil() as i64).max(first + 1);
    let marks = (first..=last).map(|index| index as f64 * step);
    (marks.collect(), (-step.log10().floor()).clamp(0.0, 12.0) as usize)
}

impl Figure {
    pub(super) fn new(width: u32, height: u32) -> Self {
        let mut pixmap = Pixmap::new(width, height).expect("a figure has some size");
        let [_, red, green, blue] = BACKGROUND.to_be_bytes();
        pixmap.fill(Color::from_rgba8(red, green, blue, u8::MAX));
        Self(pixmap)
    }

    pub(super) fn finish(self) -> Picture {
        Picture::new([self.0.width(), self.0.height()], bytemuck::pod_collect_to_vec(self.0.data()))
    }

    /// Draws text with `anchor` on its baseline, and returns its width.
    pub(super) fn text(&mut self, anchor: Vec2, alignment: f32, size: f32, colour: Colour, text: &str) -> f32 {
        let Ok(font) = FontRef::new(dejavu::sans::regular()) else { return 0.0 };
        let size = Size::new(size);
        let location = LocationRef::default();
        let mut pen = Pen { path: PathBuilder::new(), advance: 0.0 };
        for glyph in text.chars().filter_map(|character| font.charmap().map(character)) {
            if let Some(outline) = font.outline_glyphs().get(glyph) {
                // The font is bundled, and a glyph that failed to draw would only leave a gap in a label.
                let _ = outline.draw(DrawSettings::unhinted(size, location), &mut pen);
            }
            pen.advance += font.glyph_metrics(size, location).advance_width(glyph).unwrap_or_default();
        }
        if let Some(path) = pen.path.finish() {
            let upright = Transform::from_row(1.0, 0.0, 0.0, -1.0, anchor.x - alignment * pen.advance, anchor.y);
            self.0.fill_path(&path, &paint(colour), FillRule::Winding, upright, None);
        }
        pen.advance
    }

    pub(super) fn stroke(&mut self, points: impl IntoIterator<Item = Vec2>, colour: Colour, width: f32, dashed: bool) {
        let mut path = PathBuilder::new();
        for Vec2 { x, y } in points.into_iter().filter(|point| point.is_finite()) {
            if path.is_empty() { path.move_to(x, y) } else { path.line_to(x, y) }
        }
        let dash = StrokeDash::new(vec![5.0, 7.0], 0.0).filter(|_| dashed);
        let stroke = Stroke { width, dash, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() };
        if let Some(path) = path.finish() {
            self.0.stroke_path(&path, &paint(colour), &stroke, Transform::identity(), None);
        }
    }

    pub(super) fn grid_line(&mut self, from: Vec2, to: Vec2) {
        self.stroke([from, to], GRID_COLOUR, 1.0, false);
    }

    /// Copies a picture into the figure. It must fit inside.
    pub(super) fn picture(&mut self, [left, top]: [u32; 2], picture: &Picture) {
        let width = self.0.width() as usize;
        let rows = self.0.data_mut().as_chunks_mut::<4>().0.chunks_mut(width).skip(top as usize);
        for (row, pixels) in rows.zip(picture.pixels().chunks(picture.size()[0] as usize)) {
            for (target, &[red, green, blue, _]) in row[left as usize..].iter_mut().zip(pixels) {
                *target = [red, green, blue, u8::MAX];
            }
        }
    }

    /// Draws a chart, with its labels, in the box that has this top-left `corner` and `size`.
    pub(super) fn chart(&mut self, corner: Vec2, size: Vec2, chart: &Chart<'_>) {
        let ends = chart.lines.iter().flat_map(|line| {
            let error_offset = |index: usize| {
                DVec2::Y * line.errors.get(index).copied().filter(|error| error.is_finite()).unwrap_or_default()
            };
            line.points
                .iter()
                .enumerate()
                .flat_map(move |(index, &point)| [point - error_offset(index), point + error_offset(index)])
        });
        let bounds = ends
            .filter(|end| end.is_finite())
            .map(|end| [end; 2])
            .reduce(|[low, high], [end, _]| [low.min(end), high.max(end)]);
        let [low, high] = bounds.unwrap_or([DVec2::ZERO, DVec2::ONE]);
        let (x_ticks, x_places) = ticks(low.x, high.x);
        let (y_ticks, y_places) = ticks(low.y, high.y);
        let low = glam::dvec2(x_ticks[0], y_ticks[0]);
        let high = glam::dvec2(x_ticks[x_ticks.len() - 1], y_ticks[y_ticks.len() - 1]);
        let origin = corner + vec2(72.0, size.y - 56.0);
        let span = vec2(size.x - 92.0, 104.0 - size.y);
        let to_pixels = |point: DVec2| origin + span * ((point - low) / (high - low)).as_vec2();

        self.text(corner + vec2(0.0, 20.0), LEFT, 20.0, TEXT_COLOUR, chart.title);
        self.text(origin + vec2(span.x / 2.0, 50.0), CENTRE, 16.0, LABEL_COLOUR, chart.x_label);
        for x in x_ticks {
            self.grid_line(to_pixels(low.with_x(x)), to_pixels(high.with_x(x)));
            self.text(
                to_pixels(low.with_x(x)) + vec2(0.0, 24.0),
                CENTRE,
                15.0,
                LABEL_COLOUR,
                &format!("{x:.x_places$}"),
            );
        }
        for y in y_ticks {
            self.grid_line(to_pixels(low.with_y(y)), to_pixels(high.with_y(y)));
            self.text(
                to_pixels(low.with_y(y)) + vec2(-10.0, 5.0),
                RIGHT,
                15.0,
                LABEL_COLOUR,
                &format!("{y:.y_places$}"),
            );
        }
        for line in &chart.lines {
            self.stroke(line.points.iter().copied().map(to_pixels), line.colour, 2.4, line.dashed);
            for (&point, &error) in line.points.iter().zip(&line.errors) {
                let ends = [-error, error].map(|error| to_pixels(point + DVec2::Y * error));
                for bar in ends.map(|end| [end - 6.0 * Vec2::X, end + 6.0 * Vec2::X]).into_iter().chain([ends]) {
                    self.stroke(bar, TEXT_COLOUR, 1.4, false);
                }
                // A very short stroke with round caps draws a dot.
                self.stroke([to_pixels(point), to_pixels(point) + 0.01], line.colour, 7.0, false);
            }
        }
        let mut right = corner + vec2(size.x - 20.0, 20.0);
        for line in chart.lines.iter().rev().filter(|line| !line.name.is_empty()) {
            right.x -= self.text(right, RIGHT, 16.0, line.colour, &line.name) + 20.0;
        }
    }
}

/// Collects the glyph outlines of one line of text.
struct Pen {
    path: PathBuilder,
    /// The x at which the current glyph starts.
    advance: f32,
}

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.path.move_to(x + self.advance, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.path.line_to(x + self.advance, y);
    }

    fn quad_to(&mut self, ax: f32, ay: f32, x: f32, y: f32) {
        self.path.quad_to(ax + self.advance, ay, x + self.advance, y);
    }

    fn curve_to(&mut self, ax: f32, ay: f32, bx: f32, by: f32, x: f32, y: f32) {
        self.path.cubic_to(ax + self.advance, ay, bx + self.advance, by, x + self.advance, y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}
