//! The distance to the nearest of many segments or points.
//!
//! It is a tree of boxes, and not a grid, so that a particle far away costs no more than one close by.

use glam::Vec2;

use super::bounds;
use super::contour::Segment;

const LEAF: usize = 8;

pub(super) struct Nearest {
    /// Each node's are together: the first half is its first child's.
    segments: Vec<Segment>,
    /// The root's is at 1, and those of the children of `n` at `2n` and `2n + 1`.
    boxes: Vec<(Vec2, Vec2)>,
}

impl Nearest {
    pub(super) fn to_segments(segments: impl Iterator<Item = Segment>) -> Self {
        let mut segments: Vec<_> = segments.collect();
        let mut boxes = vec![Default::default(); 2 * segments.len().div_ceil(LEAF).next_power_of_two()];
        build(&mut segments, 1, &mut boxes);
        Self { segments, boxes }
    }

    /// Points that are not finite are left out.
    pub(super) fn to_points(points: &[Vec2]) -> Self {
        Self::to_segments(points.iter().filter(|point| point.is_finite()).map(|&point| [point; 2]))
    }

    /// Infinite if there is nothing to be near, or `point` is not finite.
    pub(super) fn distance(&self, point: Vec2) -> f32 {
        let mut best = f32::INFINITY;
        if point.is_finite() {
            self.search(&self.segments, 1, point, &mut best);
        }
        best.sqrt()
    }

    /// `best` is the least squared distance so far.
    fn search(&self, segments: &[Segment], node: usize, point: Vec2, best: &mut f32) {
        if segments.len() <= LEAF {
            *best = segments.iter().map(|&segment| squared_distance(point, segment)).fold(*best, f32::min);
            return;
        }
        let child = |node: usize, segments| {
            let (low, high) = self.boxes[node];
            (point.distance_squared(point.max(low).min(high)), node, segments)
        };
        let (first, second) = segments.split_at(segments.len() / 2);
        let (first, second) = (child(2 * node, first), child(2 * node + 1, second));
        for (gap, node, segments) in if first.0 <= second.0 { [first, second] } else { [second, first] } {
            if gap < *best {
                self.search(segments, node, point, best);
            }
        }
    }
}

fn build(segments: &mut [Segment], node: usize, boxes: &mut [(Vec2, Vec2)]) {
    let (low, high) = bounds(segments.as_flattened().iter().copied());
    boxes[node] = (low, high);
    if segments.len() > LEAF {
        let (axis, half) = ((high - low).max_position(), segments.len() / 2);
        let middle = |[from, to]: &Segment| from[axis] + to[axis];
        segments.select_nth_unstable_by(half, |a, b| middle(a).total_cmp(&middle(b)));
        build(&mut segments[..half], 2 * node, boxes);
        build(&mut segments[half..], 2 * node + 1, boxes);
    }
}

fn squared_distance(point: Vec2, [from, to]: Segment) -> f32 {
    let (along, offset) = (to - from, point - from);
    let share = offset.dot(along) / along.length_squared().max(f32::MIN_POSITIVE);
    offset.distance_squared(along * share.clamp(0.0, 1.0))
}
