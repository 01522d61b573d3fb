//! Draws text, charts and pictures on the CPU.

use glam::{DVec2, Vec2, vec2};
use skrifa::instance::{LocationRef, Size};
use skrifa::outline::{DrawSettings, OutlinePen};
use skrifa::{FontRef, MetadataProvider};
use tiny_skia::{Color, FillRule, LineCap, LineJoin, Paint, PathBuilder, Pixmap, Stroke, StrokeDash, Transform};

use crate::render::Picture;

/// sRGB, as `0xrrggbb`.
pub(super) type Colour = u32;

pub(super) const INK: Colour = 0xe4e8f2;
pub(super) const FAINT: Colour = 0x8f98b0;
const PAPER: Colour = 0x0d0f17;
const RULING: Colour = 0x262b3c;
/// From Okabe and Ito's set.
pub(super) const SERIES: [Colour; 4] = [0x56b4e9, 0xe69f00, 0x009e73, 0xcc79a7];

/// Where text lies from its anchor: the share of its width that is to the left.
pub(super) const LEFT: f32 = 0.0;
pub(super) const CENTRE: f32 = 0.5;
pub(super) const RIGHT: f32 = 1.0;

pub(super) struct Figure(Pixmap);

pub(super) struct Line {
    pub(super) name: String,
    pub(super) colour: Colour,
    pub(super) dashed: bool,
    pub(super) points: Vec<DVec2>,
    /// If there are any, each point is marked, with a bar this far to each side.
    pub(super) errors: Vec<f64>,
}

pub(super) struct Chart<'a> {
    pub(super) title: &'a str,
    pub(super) across: &'a str,
    pub(super) lines: Vec<Line>,
}

fn paint(colour: Colour) -> Paint<'static> {
    let ([_, red, green, blue], mut paint) = (colour.to_be_bytes(), Paint::default());
    paint.set_color_rgba8(red, green, blue, u8::MAX);
    paint
}

/// Round numbers that span a range, and their decimal places.
fn ticks(low: f64, high: f64) -> (Vec<f64>, usize) {
    let rough = (high - low).max(1e-6 * high.abs().max(low.abs())).max(1e-30) / 5.0;
    let power = 10_f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0, 10.0].into_iter().map(|multiple| multiple * power).find(|&step| step >= rough).unwrap_or(rough);
    let first = (low / step + 1e-9).floor() as i64;
    let marks = (first..=((high / step - 1e-9).ceil() as i64).max(first + 1)).map(|index| index as f64 * step);
    (marks.collect(), (-step.log10().floor()).clamp(0.0, 12.0) as usize)
}

impl Figure {
    pub(super) fn new(width: u32, height: u32) -> Self {
        let (mut pixmap, [_, red, green, blue]) =
            (Pixmap::new(width, height).expect("a figure has some size"), PAPER.to_be_bytes());
        pixmap.fill(Color::from_rgba8(red, green, blue, u8::MAX));
        Self(pixmap)
    }

    pub(super) fn finish(self) -> Picture {
        Picture::new([self.0.width(), self.0.height()], bytemuck::pod_collect_to_vec(self.0.data()))
    }

    /// `anchor` is on the baseline. Gives the text's width.
    pub(super) fn text(&mut self, anchor: Vec2, side: f32, size: f32, colour: Colour, text: &str) -> f32 {
        let Ok(font) = FontRef::new(dejavu::sans::regular()) else { return 0.0 };
        let (size, place) = (Size::new(size), LocationRef::default());
        let mut pen = Pen(PathBuilder::new(), 0.0);
        for glyph in text.chars().filter_map(|character| font.charmap().map(character)) {
            font.outline_glyphs()
                .get(glyph)
                .and_then(|outline| outline.draw(DrawSettings::unhinted(size, place), &mut pen).ok());
            pen.1 += font.glyph_metrics(size, place).advance_width(glyph).unwrap_or_default();
        }
        if let Some(path) = pen.0.finish() {
            let upright = Transform::from_row(1.0, 0.0, 0.0, -1.0, anchor.x - side * pen.1, anchor.y);
            self.0.fill_path(&path, &paint(colour), FillRule::Winding, upright, None);
        }
        pen.1
    }

    pub(super) fn stroke(&mut self, points: impl IntoIterator<Item = Vec2>, colour: Colour, width: f32, dashed: bool) {
        let mut path = PathBuilder::new();
        for Vec2 { x, y } in points.into_iter().filter(|point| point.is_finite()) {
            if path.is_empty() { path.move_to(x, y) } else { path.line_to(x, y) }
        }
        let dash = StrokeDash::new(vec![5.0, 7.0], 0.0).filter(|_| dashed);
        let stroke = Stroke { width, dash, line_cap: LineCap::Round, line_join: LineJoin::Round, ..Stroke::default() };
        path.finish()
            .into_iter()
            .for_each(|path| self.0.stroke_path(&path, &paint(colour), &stroke, Transform::identity(), None));
    }

    pub(super) fn rule(&mut self, from: Vec2, to: Vec2) {
        self.stroke([from, to], RULING, 1.0, false);
    }

    /// The picture must lie within the figure.
    pub(super) fn picture(&mut self, [left, top]: [u32; 2], picture: &Picture) {
        let width = self.0.width() as usize;
        let rows = self.0.data_mut().as_chunks_mut::<4>().0.chunks_mut(width).skip(top as usize);
        for (row, pixels) in rows.zip(picture.pixels().chunks(picture.size()[0] as usize)) {
            row[left as usize..]
                .iter_mut()
                .zip(pixels)
                .for_each(|(own, &[red, green, blue, _])| *own = [red, green, blue, u8::MAX]);
        }
    }

    /// Fills the box from `corner` of `size`, labels and all.
    pub(super) fn chart(&mut self, corner: Vec2, size: Vec2, chart: &Chart<'_>) {
        let ends = chart.lines.iter().flat_map(|line| {
            let reach = |index: usize| {
                DVec2::Y * line.errors.get(index).copied().filter(|error| error.is_finite()).unwrap_or_default()
            };
            line.points.iter().enumerate().flat_map(move |(index, &point)| [point - reach(index), point + reach(index)])
        });
        let bounds = ends
            .filter(|end| end.is_finite())
            .map(|end| [end; 2])
            .reduce(|[low, high], [end, _]| [low.min(end), high.max(end)]);
        let [low, high] = bounds.unwrap_or([DVec2::ZERO, DVec2::ONE]);
        let [(across, across_places), (up, up_places)] = [0, 1].map(|axis| ticks(low[axis], high[axis]));
        let [low, high] = [glam::dvec2(across[0], up[0]), glam::dvec2(across[across.len() - 1], up[up.len() - 1])];
        let (origin, span) = (corner + vec2(72.0, size.y - 56.0), vec2(size.x - 92.0, 104.0 - size.y));
        let place = |point: DVec2| origin + span * ((point - low) / (high - low)).as_vec2();

        self.text(corner + vec2(0.0, 20.0), LEFT, 20.0, INK, chart.title);
        self.text(origin + vec2(span.x / 2.0, 50.0), CENTRE, 16.0, FAINT, chart.across);
        for x in across {
            self.rule(place(low.with_x(x)), place(high.with_x(x)));
            self.text(place(low.with_x(x)) + vec2(0.0, 24.0), CENTRE, 15.0, FAINT, &format!("{x:.across_places$}"));
        }
        for y in up {
            self.rule(place(low.with_y(y)), place(high.with_y(y)));
            self.text(place(low.with_y(y)) + vec2(-10.0, 5.0), RIGHT, 15.0, FAINT, &format!("{y:.up_places$}"));
        }
        for line in &chart.lines {
            self.stroke(line.points.iter().copied().map(place), line.colour, 2.4, line.dashed);
            for (&point, &error) in line.points.iter().zip(&line.errors) {
                let ends = [-error, error].map(|error| place(point + DVec2::Y * error));
                for bar in ends.map(|end| [end - 6.0 * Vec2::X, end + 6.0 * Vec2::X]).into_iter().chain([ends]) {
                    self.stroke(bar, INK, 1.4, false);
                }
                self.stroke([place(point), place(point) + 0.01], line.colour, 7.0, false);
            }
        }
        let mut right = corner + vec2(size.x - 20.0, 20.0);
        for line in chart.lines.iter().rev().filter(|line| !line.name.is_empty()) {
            right.x -= self.text(right, RIGHT, 16.0, line.colour, &line.name) + 20.0;
        }
    }
}

/// A path, and how far along the line the glyph in hand lies.
struct Pen(PathBuilder, f32);

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to(x + self.1, y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to(x + self.1, y);
    }

    fn quad_to(&mut self, ax: f32, ay: f32, x: f32, y: f32) {
        self.0.quad_to(ax + self.1, ay, x + self.1, y);
    }

    fn curve_to(&mut self, ax: f32, ay: f32, bx: f32, by: f32, x: f32, y: f32) {
        self.0.cubic_to(ax + self.1, ay, bx + self.1, by, x + self.1, y);
    }

    fn close(&mut self) {
        self.0.close();
    }
}
