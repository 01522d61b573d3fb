//! The goals of a target: a place and a colour for each particle, in an order that makes them easy to hand out.
//!
//! The GPU ranks the particles by column, and then by height within each column, which maps them onto an even
//! rectangle. The goals are listed here in the order of that rectangle, by the optimal transport from it to the picture.
//! So giving the nth goal to the nth particle is already near the optimal matching.

use std::sync::{Arc, Mutex, PoisonError};

use glam::Vec2;

use super::bitmap::Colour;
use super::contour::{Segment, Walk};
use super::{Cutout, Geometry, Shape, transport};
use crate::random::Mulberry32;

/// Beyond this many particles, some share a goal.
const MAX_GOALS: u32 = 1 << 22;
/// The transport is solved between this many blocks of neighbouring goals.
const MAX_BLOCKS: usize = 4096;
/// Keeps a goal this far inside its pixel, so that rounding cannot move it into a clear one.
const INSET: f32 = 0.01;

/// What a target shows.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Subject {
    Pixels(Cutout),
    /// There is at least one, and they are centred on the origin.
    Points(Vec<Vec2>),
}

impl Subject {
    pub(crate) fn points(shape: Shape) -> Self {
        let Geometry::Cloud(points) = shape.geometry else { unreachable!("a list of points has no outlines") };
        Self::Points(points)
    }
}

/// A target's subject, with the goals that were last made from it.
#[derive(Debug)]
pub(crate) struct TargetPicture {
    pub(crate) subject: Subject,
    latest: Mutex<Option<(Request, Arc<Goals>)>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Request {
    count: usize,
    fill: bool,
    /// The rectangle's width, for a height of 1.
    aspect: f32,
}

/// Positions have y up and the picture's centre at the origin. The unit is the picture's own.
pub(crate) struct Goals {
    /// The bits of x and y, the colour, and a spare word for each goal.
    pub(crate) words: Arc<[u32]>,
    pub(crate) count: u32,
    pub(crate) column_length: u32,
    pub(crate) size: Vec2,
    /// The distance between neighbouring goals if they fill an area, and otherwise zero.
    pub(crate) spacing: f32,
}

impl std::fmt::Debug for Goals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Goals").field("count", &self.count).finish_non_exhaustive()
    }
}

type Goal = (Vec2, Colour);

impl TargetPicture {
    pub(crate) fn new(subject: Subject) -> Self {
        Self { subject, latest: Mutex::default() }
    }

    /// The goals for `count` particles in a world whose width is `aspect` times its height. The same request gets the
    /// same `Arc` again.
    pub(crate) fn goals(&self, count: u32, fill: bool, aspect: f32) -> Arc<Goals> {
        // The aspect is rounded, so that a world can change its size a little and keep its goals.
        let aspect = ((4.0 * aspect.clamp(0.125, 8.0)).round() / 4.0).max(0.125);
        let request = Request { count: count.clamp(1, MAX_GOALS) as usize, fill, aspect };
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = latest.take().filter(|(kept, _)| *kept == request);
        latest.insert(kept.unwrap_or_else(|| (request, Arc::new(Goals::new(&self.subject, request))))).1.clone()
    }
}

impl Goals {
    fn new(subject: &Subject, Request { count, fill, aspect }: Request) -> Self {
        let (goals, size, spacing) = match subject {
            Subject::Pixels(cutout) => {
                let (goals, spacing) = if fill {
                    spread(cutout, count, f32::INFINITY)
                } else {
                    (spread(&cutout.edges(), count, 1.0).0, 0.0)
                };
                (goals, glam::UVec2::from(cutout.size()).as_vec2(), spacing)
            }
            Subject::Points(points) => {
                let goal = |index| (points[(index as u64 * points.len() as u64 / count as u64) as usize], [255; 4]);
                let (low, high) = super::bounds(points.iter().copied());
                ((0..count).map(goal).collect(), high - low, 0.0)
            }
        };
        let (ordered, column_length) = in_rectangle_order(goals, aspect);
        let words = |(place, colour): Goal| [place.x.to_bits(), place.y.to_bits(), u32::from_le_bytes(colour), 0];
        let words = ordered.into_iter().flat_map(words).collect();
        Self { words, count: count as u32, column_length: column_length as u32, size, spacing }
    }
}

/// Spreads `count` goals evenly along rows through the opaque pixels. Also returns their spacing.
fn spread(cutout: &Cutout, count: usize, max_row_height: f32) -> (Vec<Goal>, f32) {
    let bitmap = &cutout.0;
    let area = bitmap.pixels.iter().filter(|pixel| pixel[3] > 0).count();
    let spacing = (area as f32 / count as f32).sqrt();
    let rows = (bitmap.height as f32 / spacing.min(max_row_height)).round().max(1.0) as usize;
    let row_height = bitmap.height as f32 / rows as f32;
    let mut spans: Vec<Segment> = Vec::new();
    for row in 0..rows {
        let y = (row as f32 + 0.5) * row_height;
        let y = y.clamp(y.floor() + INSET, y.floor() + 1.0 - INSET);
        let mut x = 0.0;
        for run in bitmap.pixels[y as usize * bitmap.width..][..bitmap.width].chunk_by(|a, b| a[3] == b[3]) {
            let end = x + run.len() as f32;
            spans.extend((run[0][3] > 0).then_some([Vec2::new(x + INSET, y), Vec2::new(end - INSET, y)]));
            x = end;
        }
    }
    // A few rows can all pass between the parts of a picture.
    if spans.is_empty() {
        return spread(cutout, count, 1.0);
    }
    let walk = Walk::new(spans.into_iter());
    let centre = Vec2::new(bitmap.width as f32, bitmap.height as f32) / 2.0;
    let goal = |index: usize| {
        let place = walk.at((index as f64 + 0.5) / count as f64);
        ((place - centre) * Vec2::new(1.0, -1.0), bitmap.pixels[place.y as usize * bitmap.width + place.x as usize])
    };
    ((0..count).map(goal).collect(), row_height.max((walk.length() / count as f64) as f32))
}

/// Orders the goals as the module's comment says. Also returns the length of a column.
fn in_rectangle_order(mut goals: Vec<Goal>, aspect: f32) -> (Vec<Goal>, usize) {
    let block = goals.len().div_ceil(MAX_BLOCKS);
    transport::arrange(&mut goals, block, &|goal| goal.0);
    goals.chunks_mut(block).for_each(|block| block.sort_unstable_by(|a, b| a.0.y.total_cmp(&b.0.y)));
    // A last block that is not full stays at the end.
    let blocks: Vec<_> = goals.chunks_exact(block).collect();
    let centres: Vec<_> =
        blocks.iter().map(|goals| goals.iter().map(|goal| goal.0).sum::<Vec2>() / block as f32).collect();

    let rows = ((blocks.len() as f32 / aspect).sqrt().round() as usize).clamp(1, blocks.len());
    let cell = |index: usize| {
        let first = index / rows * rows;
        let length = rows.min(blocks.len() - first) as f32;
        Vec2::new(aspect * (first as f32 + length / 2.0) / blocks.len() as f32, ((index - first) as f32 + 0.5) / length)
    };
    // The transport works best between sets of about the same size and place.
    let (low, high) = super::bounds(centres.iter().copied());
    let scale = (high - low).length() / Vec2::new(aspect, 1.0).length();
    let rectangle: Vec<_> = (0..blocks.len()).map(|index| low + scale * cell(index)).collect();
    let matching = transport::match_smoothly(&rectangle, &centres, &mut Mulberry32::new(0));
    let ordered = matching.into_iter().flat_map(|index| blocks[index]).chain(&goals[blocks.len() * block..]);
    (ordered.copied().collect(), rows * block)
}
