//! The distance to the nearest of many segments or points.
//!
//! It uses a bounding volume hierarchy. Unlike with a grid, a query far from the shape costs no more than one near
//! it.

use glam::Vec2;

use super::bounds;
use super::contour::Segment;

const MAX_LEAF_SEGMENTS: usize = 8;

pub(super) struct Nearest {
    /// The segments, ordered so that each node covers a contiguous range. Its children cover the two halves.
    segments: Vec<Segment>,
    /// The bounding box of each node. The root is node 1, and the children of node `n` are `2n` and `2n + 1`.
    boxes: Vec<(Vec2, Vec2)>,
}

impl Nearest {
    pub(super) fn to_segments(segments: impl Iterator<Item = Segment>) -> Self {
        let mut segments: Vec<_> = segments.collect();
        let mut boxes = vec![Default::default(); 2 * segments.len().div_ceil(MAX_LEAF_SEGMENTS).next_power_of_two()];
        build(&mut segments, 1, &mut boxes);
        Self { segments, boxes }
    }

    /// Points that are not finite are left out.
    pub(super) fn to_points(points: &[Vec2]) -> Self {
        Self::to_segments(points.iter().filter(|point| point.is_finite()).map(|&point| [point; 2]))
    }

    /// Returns the distance to the nearest segment. It is infinite if there are none, or if `point` is not finite.
    pub(super) fn distance(&self, point: Vec2) -> f32 {
        let mut best = f32::INFINITY;
        if point.is_finite() {
            self.search(&self.segments, 1, point, &mut best);
        }
        best.sqrt()
    }

    /// Searches one node. `best` is the smallest squared distance found so far.
    fn search(&self, segments: &[Segment], node: usize, point: Vec2, best: &mut f32) {
        if segments.len() <= MAX_LEAF_SEGMENTS {
            *best = segments.iter().map(|&segment| squared_distance(point, segment)).fold(*best, f32::min);
            return;
        }
        let child = |node: usize, segments| {
            let (low, high) = self.boxes[node];
            (point.distance_squared(point.max(low).min(high)), node, segments)
        };
        let (first, second) = segments.split_at(segments.len() / 2);
        let first = child(2 * node, first);
        let second = child(2 * node + 1, second);
        // Search the nearer child first, so that the other can often be skipped.
        for (box_distance_squared, node, segments) in
            if first.0 <= second.0 { [first, second] } else { [second, first] }
        {
            if box_distance_squared < *best {
                self.search(segments, node, point, best);
            }
        }
    }
}

/// Computes a node's box, and splits its segments at the median of the longer axis.
fn build(segments: &mut [Segment], node: usize, boxes: &mut [(Vec2, Vec2)]) {
    let (low, high) = bounds(segments.as_flattened().iter().copied());
    boxes[node] = (low, high);
    if segments.len() > MAX_LEAF_SEGMENTS {
        let axis = (high - low).max_position();
        let half = segments.len() / 2;
        let middle = |[from, to]: &Segment| from[axis] + to[axis];
        segments.select_nth_unstable_by(half, |a, b| middle(a).total_cmp(&middle(b)));
        build(&mut segments[..half], 2 * node, boxes);
        build(&mut segments[half..], 2 * node + 1, boxes);
    }
}

fn squared_distance(point: Vec2, [from, to]: Segment) -> f32 {
    let along = to - from;
    let offset = point - from;
    let share = offset.dot(along) / along.length_squared().max(f32::MIN_POSITIVE);
    offset.distance_squared(along * share.clamp(0.0, 1.0))
}
