//! Dealing targets out among sources so that the threads between them are short, by their squared length.
//!
//! The shortest threads never cross at the same moment, which is what lets a flow follow them. A matching
//! takes as many targets as sources, and gives the index of each source's target.

use std::f32::consts::TAU;

use glam::Vec2;

use super::bounds;
use crate::random::Mulberry32;

/// Up to this many points, the exact matching is quick enough.
const MAX_EXACT: usize = 256;
/// How many neighbouring threads are matched exactly at a time, and how many times over.
const PATCH: usize = 48;
const ROUNDS: usize = 5;

pub(super) fn shuffle<T>(items: &mut [T], random: &mut Mulberry32) {
    for last in (1..items.len()).rev() {
        items.swap(last, random.index(last + 1));
    }
}

/// The best matching, by shortest augmenting paths (Jonker and Volgenant), in cubic time at worst.
pub(super) fn match_exactly(sources: &[Vec2], targets: &[Vec2]) -> Vec<usize> {
    let count = sources.len();
    // Moving either set as a whole changes every matching's cost alike, and centred sets are solved sooner.
    let [sources, targets] = [sources, targets].map(|points| {
        let centre = points.iter().sum::<Vec2>() / count as f32;
        points.iter().map(|&point| (point - centre).as_dvec2()).collect::<Vec<_>>()
    });
    let cost = |source: usize, target: usize| sources[source].distance_squared(targets[target]);

    let (mut prices, mut owners, mut held) = (vec![0.0; count], vec![None; count], vec![0; count]);
    let mut reached = Vec::with_capacity(count);
    for newcomer in 0..count {
        // Dijkstra's search over the targets. Those before `open` are still to be settled.
        reached.clear();
        reached.extend((0..count).map(|target| Reach { target, distance: f64::INFINITY, from: newcomer }));
        let (mut open, mut source, mut base) = (count, newcomer, 0.0);
        let end = loop {
            let (mut best, mut least) = (0, f64::INFINITY);
            for (index, reach) in reached[..open].iter_mut().enumerate() {
                let distance = base + cost(source, reach.target) + prices[reach.target];
                if distance < reach.distance {
                    (reach.distance, reach.from) = (distance, source);
                }
                if reach.distance < least {
                    (best, least) = (index, reach.distance);
                }
            }
            open -= 1;
            reached.swap(best, open);
            let target = reached[open].target;
            let Some(owner) = owners[target] else { break reached[open] };
            (source, base) = (owner, least - cost(owner, target) - prices[target]);
        };
        // A target is settled after the one that led to it, so one pass back along them follows the path.
        let mut wanted = Some(end.target);
        for reach in &reached[open..] {
            prices[reach.target] += end.distance - reach.distance;
            if wanted == Some(reach.target) {
                wanted = (reach.from != newcomer).then_some(held[reach.from]);
                (owners[reach.target], held[reach.from]) = (Some(reach.from), reach.target);
            }
        }
    }
    held
}

/// The cheapest known way to free a target for the source being placed.
#[derive(Clone, Copy)]
struct Reach {
    target: usize,
    distance: f64,
    from: usize,
}

/// A matching near the best, in time near linear, that sends neighbours to neighbours.
///
/// Each set is merged into couples, and that problem of half the size is solved first. Its answer is the
/// broad plan, and matching small patches exactly, cut differently each round, settles the detail.
pub(super) fn match_smoothly(sources: &[Vec2], targets: &[Vec2], random: &mut Mulberry32) -> Vec<usize> {
    if sources.len() <= MAX_EXACT {
        return match_exactly(sources, targets);
    }
    let ((source_order, coarse_sources), (target_order, coarse_targets)) = (coupled(sources), coupled(targets));
    let plan = match_smoothly(&coarse_sources, &coarse_targets, random);
    let mut threads = Vec::with_capacity(sources.len());
    for (rank, &source) in source_order.iter().enumerate() {
        // With an odd count, the two that are left over go together.
        let target = target_order[plan.get(rank / 2).map_or(rank, |couple| 2 * couple + rank % 2)];
        threads.push(Thread { source, target, middle: sources[source].midpoint(targets[target]) });
    }
    for _ in 0..ROUNDS {
        settle(&mut threads, sources, targets, random);
    }
    threads.sort_unstable_by_key(|thread| thread.source);
    threads.iter().map(|thread| thread.target).collect()
}

struct Thread {
    source: usize,
    target: usize,
    middle: Vec2,
}

/// An order in which points 0 and 1, 2 and 3 and so on are neighbours, and the middle of each couple.
fn coupled(points: &[Vec2]) -> (Vec<usize>, Vec<Vec2>) {
    fn arrange(order: &mut [usize], points: &[Vec2]) {
        if order.len() > 2 {
            let (low, high) = bounds(order.iter().map(|&index| points[index]));
            let (axis, cut) = ((high - low).max_position(), (order.len() / 2).next_multiple_of(2));
            order.select_nth_unstable_by(cut, |&a, &b| points[a][axis].total_cmp(&points[b][axis]));
            arrange(&mut order[..cut], points);
            arrange(&mut order[cut..], points);
        }
    }
    let mut order: Vec<_> = (0..points.len()).collect();
    arrange(&mut order, points);
    let middles = order.as_chunks().0.iter().map(|&[a, b]| points[a].midpoint(points[b])).collect();
    (order, middles)
}

fn settle(threads: &mut [Thread], sources: &[Vec2], targets: &[Vec2], random: &mut Mulberry32) {
    if threads.len() > PATCH {
        let across = Vec2::from_angle(TAU * random.unit());
        let cut = (threads.len() as f32 * (0.35 + 0.3 * random.unit())) as usize;
        threads.select_nth_unstable_by(cut, |a, b| across.dot(a.middle).total_cmp(&across.dot(b.middle)));
        settle(&mut threads[..cut], sources, targets, random);
        return settle(&mut threads[cut..], sources, targets, random);
    }
    let (starts, ends): (Vec<_>, Vec<_>) =
        threads.iter().map(|thread| (sources[thread.source], targets[thread.target])).unzip();
    let dealt: Vec<_> = match_exactly(&starts, &ends).into_iter().map(|index| threads[index].target).collect();
    for (thread, target) in threads.iter_mut().zip(dealt) {
        (thread.target, thread.middle) = (target, sources[thread.source].midpoint(targets[target]));
    }
}
