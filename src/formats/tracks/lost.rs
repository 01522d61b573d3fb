//! Finds the positions that a tracker wrote in place of a lost animal, such as 0, 0 or -1, -1.
//!
//! The number alone does not tell, since an animal may really pass through the origin. What tells is the jump: the
//! animal could not have got there, or back, in one frame.

use std::collections::BTreeMap;
use std::ops::Range;

use glam::DVec3;

use crate::rule::replay::Recording;

/// A step is a jump if it is this many times as long as the step beside it, and as the median step.
const JUMP_FACTOR: f64 = 3.0;
/// The median step comes from at most this many steps.
const MAX_SAMPLED_STEPS: usize = 100_000;

/// The number, if a position has the same one for x and y, and it is of the kind that trackers use as a marker.
fn marker(position: DVec3) -> Option<i64> {
    let DVec3 { x, y, .. } = position;
    (x == y && x.fract() == 0.0 && !(1.0..999.0).contains(&x)).then_some(x as i64)
}

/// Consecutive frames in which one track is at a marker.
struct Stay {
    marker: i64,
    track: usize,
    frames: Range<usize>,
    /// Whether it begins or ends with a jump. That is unknown if the track is not seen just before or just after.
    has_jump: Option<bool>,
}

/// Replaces them with gaps. Returns each marker, with the number of positions that had it.
pub(super) fn remove_markers(recording: &mut Recording) -> BTreeMap<i64, usize> {
    let mut removed = BTreeMap::new();
    if !recording.positions.iter().any(|&position| marker(position).is_some()) {
        return removed;
    }
    let stays = stays(recording);
    let real = recording.positions.iter().filter(|&&position| position.is_finite() && marker(position).is_none());
    let (low, high) = real.fold((DVec3::INFINITY, DVec3::NEG_INFINITY), |(low, high), &at| (low.min(at), high.max(at)));
    let proven: std::collections::BTreeSet<_> =
        stays.iter().filter(|stay| stay.has_jump == Some(true)).map(|stay| stay.marker).collect();
    for stay in stays {
        // A stay with no evidence of its own is judged by the others, and by whether any animal ever goes there.
        let number = stay.marker as f64;
        let is_outside = low.is_finite() && (number < low.x.max(low.y) || number > high.x.min(high.y));
        if stay.has_jump.unwrap_or(is_outside || proven.contains(&stay.marker)) {
            *removed.entry(stay.marker).or_default() += stay.frames.len();
            stay.frames.for_each(|frame| recording.positions[frame * recording.particles + stay.track] = DVec3::NAN);
        }
    }
    removed
}

fn stays(recording: &Recording) -> Vec<Stay> {
    let median_step = median_step(recording);
    let mut stays = Vec::new();
    for track in 0..recording.particles {
        let path: Vec<_> = (0..recording.frames()).map(|frame| recording.frame(frame)[track]).collect();
        let real = |frame: Option<usize>| path.get(frame?).filter(|&&at| at.is_finite() && marker(at).is_none());
        let mut start = 0;
        for run in path.chunk_by(|&a, &b| marker(a) == marker(b)) {
            let frames = start..start + run.len();
            start = frames.end;
            let Some(marker) = marker(run[0]) else { continue };
            let is_jump = |near: Option<usize>, far: Option<usize>| {
                let near = real(near)?;
                let step_beside = real(far).map_or(0.0, |far| far.distance(*near));
                Some(near.truncate().distance(run[0].truncate()) > JUMP_FACTOR * step_beside.max(median_step))
            };
            let arrival = is_jump(frames.start.checked_sub(1), frames.start.checked_sub(2));
            let departure = is_jump(Some(frames.end), Some(frames.end + 1));
            stays.push(Stay { marker, track, frames, has_jump: arrival.max(departure) });
        }
    }
    stays
}

/// The median length of the steps in which an animal moves, and is not at a marker.
pub(super) fn median_step(recording: &Recording) -> f64 {
    let pairs = recording.positions.iter().zip(&recording.positions[recording.particles..]);
    let real_pairs = pairs.filter(|&(&from, &to)| marker(from).is_none() && marker(to).is_none());
    let lengths = real_pairs.map(|(from, to)| from.distance(*to)).filter(|&length| length > 0.0);
    let interval = lengths.clone().count().div_ceil(MAX_SAMPLED_STEPS).max(1);
    let mut lengths: Vec<_> = lengths.step_by(interval).collect();
    lengths.sort_unstable_by(f64::total_cmp);
    lengths.get(lengths.len() / 2).copied().unwrap_or_default()
}
