//! Optimal transport between point sets: matches sources to targets so that the total squared distance is small.
//!
//! In the optimal matching, no two straight paths reach the same point at the same time, so a velocity field can
//! follow them all. Each function takes as many targets as sources, and returns the index of each source's target.

use std::f32::consts::TAU;

use glam::Vec2;

use super::bounds;
use crate::random::Mulberry32;

/// Up to this many points, the exact matching is quick enough.
const MAX_EXACT: usize = 256;
/// The maximum number of nearby pairs that one refinement matches exactly.
const MAX_PATCH: usize = 48;
/// The number of times that all pairs are refined.
const ROUNDS: usize = 5;

pub(super) fn shuffle<T>(items: &mut [T], random: &mut Mulberry32) {
    for last in (1..items.len()).rev() {
        items.swap(last, random.index(last + 1));
    }
}

/// Finds the optimal matching by shortest augmenting paths (Jonker and Volgenant). The worst case takes cubic time.
pub(super) fn match_exactly(sources: &[Vec2], targets: &[Vec2]) -> Vec<usize> {
    let count = sources.len();
    // Translating a set adds the same amount to every matching's cost, and centred sets are faster to solve.
    let [sources, targets] = [sources, targets].map(|points| {
        let centre = points.iter().sum::<Vec2>() / count as f32;
        points.iter().map(|&point| (point - centre).as_dvec2()).collect::<Vec<_>>()
    });
    let cost = |source: usize, target: usize| sources[source].distance_squared(targets[target]);

    // The dual variable of each target.
    let mut prices = vec![0.0; count];
    let mut source_of_target = vec![None; count];
    let mut target_of_source = vec![0; count];
    let mut paths = Vec::with_capacity(count);
    for new_source in 0..count {
        // Dijkstra's search for the nearest unmatched target. The entries before `open` are not settled yet.
        paths.clear();
        paths.extend((0..count).map(|target| PathEnd { target, distance: f64::INFINITY, from: new_source }));
        let mut open = count;
        let mut source = new_source;
        let mut base = 0.0;
        let end = loop {
            let mut best = 0;
            let mut min_distance = f64::INFINITY;
            for (index, path) in paths[..open].iter_mut().enumerate() {
                let distance = base + cost(source, path.target) + prices[path.target];
                if distance < path.distance {
                    path.distance = distance;
                    path.from = source;
                }
                if path.distance < min_distance {
                    best = index;
                    min_distance = path.distance;
                }
            }
            open -= 1;
            paths.swap(best, open);
            let target = paths[open].target;
            let Some(owner) = source_of_target[target] else { break paths[open] };
            source = owner;
            base = min_distance - cost(owner, target) - prices[target];
        };
        // Update the prices and augment along the path. A target is always settled after its predecessor, so one
        // pass in reverse order of settling visits the whole path.
        let mut next_on_path = Some(end.target);
        for path in &paths[open..] {
            prices[path.target] += end.distance - path.distance;
            if next_on_path == Some(path.target) {
                next_on_path = (path.from != new_source).then_some(target_of_source[path.from]);
                source_of_target[path.target] = Some(path.from);
                target_of_source[path.from] = path.target;
            }
        }
    }
    target_of_source
}

/// The shortest known augmenting path to a target. `from` is the last source on that path.
#[derive(Clone, Copy)]
struct PathEnd {
    target: usize,
    distance: f64,
    from: usize,
}

/// Finds a nearly optimal matching in nearly linear time. Nearby sources get nearby targets.
///
/// It works from coarse to fine. Neighbouring points of each set are merged in twos, and that problem of half the
/// size is solved first. Its solution is then refined by matching small patches exactly, with different patches in
/// each round.
pub(super) fn match_smoothly(sources: &[Vec2], targets: &[Vec2], random: &mut Mulberry32) -> Vec<usize> {
    if sources.len() <= MAX_EXACT {
        return match_exactly(sources, targets);
    }
    let (source_order, coarse_sources) = coarsen(sources);
    let (target_order, coarse_targets) = coarsen(targets);
    let coarse_matching = match_smoothly(&coarse_sources, &coarse_targets, random);
    let mut matches = Vec::with_capacity(sources.len());
    for (rank, &source) in source_order.iter().enumerate() {
        // With an odd count, the leftover source is matched to the leftover target.
        let target =
            target_order[coarse_matching.get(rank / 2).map_or(rank, |coarse_target| 2 * coarse_target + rank % 2)];
        matches.push(Match { source, target, middle: sources[source].midpoint(targets[target]) });
    }
    for _ in 0..ROUNDS {
        refine(&mut matches, sources, targets, random);
    }
    matches.sort_unstable_by_key(|entry| entry.source);
    matches.iter().map(|entry| entry.target).collect()
}

struct Match {
    source: usize,
    target: usize,
    middle: Vec2,
}

/// Orders the points so that 0 and 1, 2 and 3, and so on are neighbours. Returns that order and the midpoint of
/// each two.
fn coarsen(points: &[Vec2]) -> (Vec<usize>, Vec<Vec2>) {
    let mut order: Vec<_> = (0..points.len()).collect();
    arrange(&mut order, 2, &|&index| points[index]);
    let middles = order.as_chunks().0.iter().map(|&[a, b]| points[a].midpoint(points[b])).collect();
    (order, middles)
}

/// Orders the items so that each run of `block` is a compact group, by halving them along their longer side.
pub(super) fn arrange<T>(items: &mut [T], block: usize, position: &impl Fn(&T) -> Vec2) {
    if items.len() > block {
        let (low, high) = bounds(items.iter().map(position));
        let axis = (high - low).max_position();
        let cut = (items.len() / 2).next_multiple_of(block);
        items.select_nth_unstable_by(cut, |a, b| position(a)[axis].total_cmp(&position(b)[axis]));
        arrange(&mut items[..cut], block, position);
        arrange(&mut items[cut..], block, position);
    }
}

/// Splits the matches along random directions into small patches, and matches each patch exactly.
fn refine(matches: &mut [Match], sources: &[Vec2], targets: &[Vec2], random: &mut Mulberry32) {
    if matches.len() > MAX_PATCH {
        let direction = Vec2::from_angle(TAU * random.unit());
        let cut = (matches.len() as f32 * (0.35 + 0.3 * random.unit())) as usize;
        matches.select_nth_unstable_by(cut, |a, b| direction.dot(a.middle).total_cmp(&direction.dot(b.middle)));
        refine(&mut matches[..cut], sources, targets, random);
        return refine(&mut matches[cut..], sources, targets, random);
    }
    let (starts, ends): (Vec<_>, Vec<_>) =
        matches.iter().map(|entry| (sources[entry.source], targets[entry.target])).unzip();
    let new_targets: Vec<_> = match_exactly(&starts, &ends).into_iter().map(|index| matches[index].target).collect();
    for (entry, target) in matches.iter_mut().zip(new_targets) {
        entry.target = target;
        entry.middle = sources[entry.source].midpoint(targets[target]);
    }
}
