//! Traces a bitmap: the outline of its subject, the edges between its colours, and the area that a fill covers.

use glam::{IVec2, Vec2};
use kurbo::{BezPath, Shape as _};

use super::Shape;
use super::bitmap::{Bitmap, Colour, contrast};
use super::contour::FillRule;
use super::draw::Drawing;
use super::marching::ScalarGrid;
use super::regions::{MIN_EDGE_CONTRAST, Regions};
use super::silhouette::{self, Split, shade};
use crate::{Error, Result};

/// A contour is dropped as noise if its area is below this many pixels, or below this fraction of the largest
/// contour's.
const MIN_CONTOUR_PIXELS: f64 = 2.0;
const MIN_CONTOUR_SHARE: f64 = 2e-4;
/// In a drawing, at least this fraction of the pixels lie in a flat colour or an even gradient. In a photograph fewer do.
pub(super) const MIN_EVEN_SHARE: f64 = 0.6;
/// A region that has a pixel with less opacity than this is the clear ground.
const MIN_OPACITY: u8 = 12;
/// Shades fall into two distinct classes if [`Split::separation`] is above this.
const MIN_DISTINCT_SEPARATION: f64 = 0.85;
/// A subject with a blurred edge differs from the ground by at least this.
const MIN_SUBJECT_CONTRAST: f64 = 64.0;
/// A colour is white if every channel is at least this.
const MIN_WHITE: u8 = 230;
/// White is inside a coloured shape if at least this fraction of its boundary is with that shape.
const MIN_ENCLOSED_SHARE: f64 = 0.6;
/// Only this many of the largest regions get their edges traced, and only this many of the longest edges are kept.
const MAX_EDGES: usize = 256;
/// An edge between two colours is dropped as noise if it crosses fewer pixels than this.
const MIN_EDGE_PIXELS: usize = 8;

impl Shape {
    /// `place` is the bitmap's name in error messages. Without a clear ground, the ground is what most of the border is.
    pub(super) fn from_bitmap(place: String, bitmap: &Bitmap, has_clear_ground: bool) -> Result<Self> {
        let drawings = match Artwork::new(bitmap, has_clear_ground) {
            Some(artwork) => artwork.drawings(),
            None => {
                vec![Drawing::filled(contours(bitmap, silhouette::levels(bitmap, has_clear_ground)), FillRule::EvenOdd)]
            }
        };
        if drawings[0].path.is_empty() {
            return Err(Error::input(place, "nothing in it stands out from the background"));
        }
        Self::from_drawings(place, &drawings, None)
    }
}

/// A bitmap that is made of flat colours and gradients.
struct Artwork<'a> {
    bitmap: &'a Bitmap,
    regions: Regions,
    /// For each region, whether it is part of the subject, and not of the ground.
    is_subject: Vec<bool>,
    has_clear_ground: bool,
}

impl<'a> Artwork<'a> {
    /// Returns `None` for a photograph, and for a picture whose edges are too soft to part the subject from the ground.
    fn new(bitmap: &'a Bitmap, has_clear_ground: bool) -> Option<Self> {
        if even_share(bitmap) < MIN_EVEN_SHARE {
            return None;
        }
        let regions = Regions::find(bitmap)?;
        let is_subject =
            if has_clear_ground { opaque_regions(&regions) } else { regions_unlike_the_border(bitmap, &regions)? };
        is_subject.contains(&true).then_some(Self { bitmap, regions, is_subject, has_clear_ground })
    }

    /// The first is the subject's outline.
    fn drawings(&self) -> Vec<Drawing> {
        let outline = contours(self.bitmap, self.levels(&self.is_subject));
        let is_filled = self.filled_regions();
        let mut drawings = Vec::new();
        if is_filled == self.is_subject {
            drawings.push(Drawing::filled(outline, FillRule::EvenOdd));
        } else {
            let area = contours(self.bitmap, self.levels(&is_filled));
            drawings.push(Drawing::line(outline));
            drawings.push(Drawing { is_traced: false, ..Drawing::filled(area, FillRule::EvenOdd) });
        }
        drawings.push(Drawing::line(self.inner_edges()));
        drawings
    }

    /// A level for each pixel, which is positive in the regions that are `inside`. Along an edge it says how much of
    /// each side's colour the pixel has, which places the edge within the pixel.
    fn levels(&self, inside: &[bool]) -> Vec<f32> {
        let Regions { labels, pure, .. } = &self.regions;
        let half_opacity = self.bitmap.half_opacity();
        let level = |index: usize| {
            let is_inside = inside[labels[index]];
            let pixel = self.bitmap.pixels[index];
            match self.bitmap.neighbours(index).into_iter().find(|&other| inside[labels[other]] != is_inside) {
                Some(other) if is_inside => blend_level(pixel, pure[index], pure[other]).max(0.01),
                Some(other) => blend_level(pixel, pure[other], pure[index]).min(-0.01),
                None if is_inside => 255.0,
                // What fades into a clear ground has no edge, and is cut at half its opacity.
                None if self.has_clear_ground && !self.is_subject[labels[index]] => f32::from(pixel[3]) - half_opacity,
                None => -255.0,
            }
        };
        (0..labels.len()).map(level).collect()
    }

    /// The regions that a fill covers. White inside a coloured shape is a hole, and any other white is a shape.
    fn filled_regions(&self) -> Vec<bool> {
        let Regions { labels, pure, count } = &self.regions;
        let mut white_votes = vec![0_i64; *count];
        for (&label, colour) in labels.iter().zip(pure) {
            white_votes[label] += if colour.iter().all(|&channel| channel >= MIN_WHITE) { 1 } else { -1 };
        }
        let mut perimeters = vec![0; *count];
        let mut enclosed = vec![0; *count];
        self.bitmap.border().for_each(|index| perimeters[labels[index]] += 1);
        for ([a, b], boundary) in self.regions.boundaries(self.bitmap) {
            for (region, other) in [(a, b), (b, a)] {
                perimeters[region] += boundary.length;
                enclosed[region] += boundary.length * usize::from(self.is_subject[other] && white_votes[other] <= 0);
            }
        }
        let is_hole = |region: usize| {
            white_votes[region] > 0 && enclosed[region] as f64 > MIN_ENCLOSED_SHARE * perimeters[region] as f64
        };
        (0..*count).map(|region| self.is_subject[region] && !is_hole(region)).collect()
    }

    /// The edges between two regions of the subject.
    fn inner_edges(&self) -> BezPath {
        let mut boxes = vec![(IVec2::MAX, IVec2::MIN); self.regions.count];
        for (index, &label) in self.regions.labels.iter().enumerate() {
            let point = IVec2::new((index % self.bitmap.width) as i32, (index / self.bitmap.width) as i32);
            boxes[label] = (boxes[label].0.min(point), boxes[label].1.max(point));
        }
        let largest = (0..self.regions.count).rev().filter(|&region| self.is_subject[region]).take(MAX_EDGES);
        // The smaller of two regions traces their edge, so the largest of all has none to trace.
        let mut edges: Vec<_> = largest.skip(1).flat_map(|region| self.edges_of(region, boxes[region])).collect();
        edges.retain(|(points, _)| points.len() >= MIN_EDGE_PIXELS);
        edges.sort_by_key(|(points, _)| std::cmp::Reverse(points.len()));
        edges.iter().take(MAX_EDGES).flat_map(|(points, is_closed)| smoothed(points, *is_closed)).collect()
    }

    /// The stretches of a region's boundary that it shares with larger regions of the subject, each with whether it is
    /// a closed loop. `low` and `high` are the corners of the region's bounding box.
    fn edges_of(&self, region: usize, (low, high): (IVec2, IVec2)) -> Vec<(Vec<Vec2>, bool)> {
        let Bitmap { width, height, pixels } = self.bitmap;
        let Regions { labels, pure, .. } = &self.regions;
        let index_at = |point: IVec2| {
            let is_in_bitmap = (0..*width as i32).contains(&point.x) && (0..*height as i32).contains(&point.y);
            is_in_bitmap.then(|| point.y as usize * width + point.x as usize)
        };
        let points = (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| IVec2::new(x, y)));
        let values =
            points.filter_map(index_at).map(|index| if labels[index] == region { 1.0 } else { -1.0 }).collect();
        let size = (high - low + 1).as_usizevec2();
        let grid = ScalarGrid { width: size.x, height: size.y, values };

        let edge_point = |crossing: [[i32; 2]; 2]| {
            let [inner, outer] = crossing.map(|point| IVec2::from(point) + low);
            let from = index_at(inner)?;
            let to = index_at(outer).filter(|&to| labels[to] > region && self.is_subject[labels[to]])?;
            let inner_level = blend_level(pixels[from], pure[from], pure[to]).max(0.01);
            let outer_level = blend_level(pixels[to], pure[from], pure[to]).min(-0.01);
            Some(inner.as_vec2().lerp(outer.as_vec2(), inner_level / (inner_level - outer_level)))
        };
        let mut edges = Vec::new();
        for crossings in grid.crossing_loops() {
            let mut points: Vec<_> = crossings.into_iter().map(edge_point).collect();
            // Start at a break, so that a stretch across the loop's start stays in one piece.
            let first_break = points.iter().position(Option::is_none);
            points.rotate_left(first_break.unwrap_or(0));
            let stretches = points.split(Option::is_none).map(|stretch| stretch.iter().flatten().copied().collect());
            edges.extend(stretches.map(|stretch| (stretch, first_break.is_none())));
        }
        edges
    }
}

/// How much more of `inner` than of `outer` is in a pixel that blends the two. It is zero for an even blend.
fn blend_level(pixel: Colour, inner: Colour, outer: Colour) -> f32 {
    f32::from(contrast(pixel, outer)) - f32::from(contrast(inner, outer)) / 2.0
}

/// The fraction of the pixels that are the mean of their neighbours, give or take rounding.
pub(super) fn even_share(bitmap: &Bitmap) -> f64 {
    let is_even = |&index: &usize| {
        let neighbours = bitmap.neighbours(index).map(|other| bitmap.pixels[other]);
        let sum = |channel: usize| neighbours.iter().map(|colour| i32::from(colour[channel])).sum::<i32>();
        (0..4).all(|channel| (sum(channel) - 4 * i32::from(bitmap.pixels[index][channel])).abs() <= 4)
    };
    (0..bitmap.pixels.len()).filter(is_even).count() as f64 / bitmap.pixels.len() as f64
}

fn opaque_regions(regions: &Regions) -> Vec<bool> {
    let mut is_opaque = vec![true; regions.count];
    for (&label, colour) in regions.labels.iter().zip(&regions.pure) {
        is_opaque[label] &= colour[3] >= MIN_OPACITY;
    }
    is_opaque
}

/// The ground is the region that has most of the border, and every region of the same colour, such as the hole in an O.
/// Returns `None` if that region has spread across a blurred edge.
fn regions_unlike_the_border(bitmap: &Bitmap, regions: &Regions) -> Option<Vec<bool>> {
    let Regions { labels, pure, count } = regions;
    let mut border_lengths = vec![0; *count];
    bitmap.border().for_each(|index| border_lengths[labels[index]] += 1);
    let ground = (0..*count).max_by_key(|&region| border_lengths[region])?;

    // A ground with two distinct shades, of which one is nowhere on the border, includes part of the subject.
    let ground_shades = |index: usize| (labels[index] == ground).then(|| shade(pure[index]));
    let split = Split::of((0..labels.len()).filter_map(ground_shades));
    let is_off_border = |mean: f64| {
        bitmap.border().filter_map(ground_shades).all(|shade| (f64::from(shade) - mean).abs() > MIN_SUBJECT_CONTRAST)
    };
    if split.separation > MIN_DISTINCT_SEPARATION && split.means.into_iter().any(is_off_border) {
        return None;
    }

    // The ground may be a gradient, so each pixel is compared with the line through the ground on either side of it.
    let mut like_votes = vec![0_i64; *count];
    let mut known = pure[labels.iter().position(|&label| label == ground)?];
    for (labels, pure) in labels.chunks(bitmap.width).zip(pure.chunks(bitmap.width)) {
        let mut start = 0;
        for run in labels.chunk_by(|a, b| (*a == ground) == (*b == ground)) {
            let end = start + run.len();
            if run[0] != ground {
                let after = pure.get(end).copied();
                let before = start.checked_sub(1).map(|x| pure[x]).or(after).unwrap_or(known);
                let after = after.unwrap_or(before);
                for x in start..end {
                    let share = (x - start) as f32 / run.len() as f32;
                    let mix =
                        |channel: usize| f32::from(before[channel]) * (1.0 - share) + f32::from(after[channel]) * share;
                    let expected = std::array::from_fn(|channel| mix(channel).round() as u8);
                    like_votes[labels[x]] += if contrast(pure[x], expected) < MIN_EDGE_CONTRAST { 1 } else { -1 };
                }
                known = before;
            }
            start = end;
        }
    }
    Some(like_votes.into_iter().map(|votes| votes < 0).collect())
}

/// The closed contours around the positive levels, without specks.
fn contours(bitmap: &Bitmap, levels: Vec<f32>) -> BezPath {
    let grid = ScalarGrid { width: bitmap.width, height: bitmap.height, values: levels };
    let loops: Vec<_> = grid.loops().iter().map(|points| smoothed(points, true)).collect();
    let largest = loops.iter().map(|path| path.area().abs()).fold(0.0, f64::max);
    let min_area = MIN_CONTOUR_PIXELS.max(MIN_CONTOUR_SHARE * largest);
    loops.into_iter().filter(|path| path.area().abs() >= min_area).flatten().collect()
}

/// Builds a path with y up. Each point is averaged with its neighbours, to smooth the staircase of a hard edge.
fn smoothed(points: &[Vec2], is_closed: bool) -> BezPath {
    let count = points.len();
    let mut path = BezPath::new();
    for (index, &point) in points.iter().enumerate() {
        let is_end = !is_closed && (index == 0 || index + 1 == count);
        let mean = (points[(index + count - 1) % count] + 2.0 * point + points[(index + 1) % count]) / 4.0;
        let Vec2 { x, y } = if is_end { point } else { mean };
        if index == 0 { path.move_to((x, -y)) } else { path.line_to((x, -y)) }
    }
    if is_closed {
        path.close_path();
    }
    path
}
