//! Builds the training pairs for flow matching: where each particle starts, and where it should land.

use std::f32::consts::TAU;

use glam::Vec2;

use super::cluster::clusters;
use super::contour::{Contour, Figure, Walk};
use super::interior::Interior;
use super::transport::{match_exactly, match_smoothly, shuffle};
use super::{Ellipse, Geometry, Shape, contours};
use crate::random::Mulberry32;
use crate::text::grouped;
use crate::{Error, Result};

pub(crate) const MAX_ELLIPSES: u32 = 1024;
const MAX_PAIRS: u32 = 1_000_000;
/// The minimum number of pairs for a small part, such as the dot of an i. It is lowered if there are few pairs in
/// total.
const MIN_PAIRS: usize = 48;
/// An outline's ellipse is fitted to this many points at equal steps, so it does not vary with the seed.
const FITTED_POINTS: usize = 512;
const TRANSPORT_BATCH: usize = 256;
/// The golden angle, as a fraction of a turn. Points that are this far apart in angle fill a disc evenly.
const GOLDEN_TURN: f64 = 0.381_966_011_250_105_1;

/// Which target each source is sent to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Coupling {
    /// The corresponding point of the same part of the shape.
    #[default]
    Paired,
    /// Any point, at random.
    Independent,
    /// The best within a random batch of 256: minibatch optimal transport.
    Transport,
}

/// Options for sampling the pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    pub(crate) pairs: usize,
    pub(crate) seed: u32,
    /// Whether to sample the interior instead of the outline. It has no effect on a point cloud.
    pub(crate) fill: bool,
    /// Whether to rotate each ellipse's phase to match its contour. Without this, the paths twist around each
    /// other.
    pub(crate) align_phase: bool,
    pub(crate) coupling: Coupling,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { pairs: 12_000, seed: 0, fill: false, align_phase: true, coupling: Coupling::Paired }
    }
}

/// One training pair: a start on a source ellipse, and its target on the shape.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    /// The index of the ellipse that it starts on.
    pub(crate) part: u32,
    /// The angle on the ellipse, in `[0, TAU)`. For an outline, it is `TAU` times the fraction of the way around
    /// the contour.
    pub(crate) angle: f32,
    pub(crate) radius: f32,
    /// The ellipse's point at this angle and radius.
    pub(crate) source: Vec2,
    pub(crate) target: Vec2,
}

/// The sources, and the pairs drawn from them.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pairing {
    pub(crate) ellipses: Vec<Ellipse>,
    /// With [`Coupling::Paired`] these are sorted by part, so a batch must be sampled at random and not taken as a
    /// slice.
    pub(crate) pairs: Vec<Pair>,
}

impl Shape {
    /// Fits a source ellipse to each part of the shape, and pairs their points.
    ///
    /// A flow can bend a source but cannot tear it. So each contour, each connected piece of a fill, or each
    /// cluster of a cloud is a separate part.
    pub(crate) fn pair(&self, sampling: &Sampling) -> Result<Pairing> {
        let mut builder =
            PairingBuilder { sampling, random: Mulberry32::new(sampling.seed), pairing: Pairing::default() };
        let sampled = match &self.geometry {
            Geometry::Figures(figures) if sampling.fill => builder.fill(figures),
            Geometry::Figures(figures) => builder.outline(figures),
            Geometry::Cloud(cloud) => builder.cloud(clusters(cloud, 2.0 * self.half_size)),
        };
        sampled.map_err(|cause| Error::input(&self.place, cause))?;
        Ok(builder.couple())
    }
}

/// Builds a [`Pairing`]. Its methods return only the cause of an error, and [`Shape::pair`] adds the shape's name.
struct PairingBuilder<'a> {
    sampling: &'a Sampling,
    random: Mulberry32,
    pairing: Pairing,
}

impl PairingBuilder<'_> {
    fn outline(&mut self, figures: &[Figure]) -> Result<(), String> {
        let round_trips: Vec<_> = contours(figures).map(Contour::round_trip).collect();
        // An open path's lap covers it twice. Halving that length gives it the same density as a closed path.
        let length = |(round_trip, contour): (&Walk, &Contour)| {
            round_trip.length() * if contour.is_closed() { 1.0 } else { 0.5 }
        };
        let lengths = round_trips.iter().zip(contours(figures)).map(length).collect();
        let counts = self.apportion(lengths)?;
        for (round_trip, count) in round_trips.iter().zip(counts) {
            let even: Vec<_> =
                (0..FITTED_POINTS).map(|index| round_trip.at(index as f64 / FITTED_POINTS as f64)).collect();
            let fitted = Ellipse::fit(&even, self.share(count), false);
            self.pairing.ellipses.push(if self.sampling.align_phase { fitted.aligned(&even) } else { fitted });
            for index in 0..count {
                let share = (index as f64 + f64::from(self.random.unit())) / count as f64;
                self.push(share, 1.0, round_trip.at(share));
            }
        }
        Ok(())
    }

    fn fill(&mut self, figures: &[Figure]) -> Result<(), String> {
        let interior = Interior::new(figures);
        let pieces: Vec<_> = interior.pieces().into_iter().map(|spans| Walk::new(spans.into_iter())).collect();
        if pieces.is_empty() {
            return Err("it has no interior to fill, only lines".to_owned());
        }
        let counts = self.apportion(pieces.iter().map(Walk::length).collect())?;
        for (piece, count) in pieces.iter().zip(counts) {
            let targets = interior.scatter(piece, count, &mut self.random);
            self.add_disc(&targets);
        }
        Ok(())
    }

    fn cloud(&mut self, clusters: Vec<Vec<Vec2>>) -> Result<(), String> {
        let counts = self.apportion(clusters.iter().map(|cluster| cluster.len() as f64).collect())?;
        for (mut cluster, count) in clusters.into_iter().zip(counts) {
            shuffle(&mut cluster, &mut self.random);
            self.add_disc(&cluster.into_iter().cycle().take(count).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Adds a filled ellipse for `targets`, with evenly spread starts. `couple` later decides which start gets
    /// which target.
    fn add_disc(&mut self, targets: &[Vec2]) {
        self.pairing.ellipses.push(Ellipse::fit(targets, self.share(targets.len()), true));
        let phase = f64::from(self.random.unit());
        for (index, &target) in targets.iter().enumerate() {
            let radius = ((index as f32 + self.random.unit()) / targets.len() as f32).sqrt();
            self.push((phase + GOLDEN_TURN * index as f64).fract(), radius, target);
        }
    }

    /// Adds a pair to the latest ellipse.
    fn push(&mut self, turn: f64, radius: f32, target: Vec2) {
        let part = self.pairing.ellipses.len() - 1;
        let angle = (TAU * turn as f32).min(TAU.next_down());
        let source = self.pairing.ellipses[part].point(angle, radius);
        self.pairing.pairs.push(Pair { part: part as u32, angle, radius, source, target });
    }

    fn share(&self, count: usize) -> f32 {
        count as f32 / self.sampling.pairs as f32
    }

    /// Divides the pairs among the parts in proportion to their weights, with a minimum for each part.
    fn apportion(&self, weights: Vec<f64>) -> Result<Vec<usize>, String> {
        let parts = weights.len();
        let pairs = self.sampling.pairs;
        if parts > MAX_ELLIPSES as usize {
            let parts = grouped(parts as u64);
            let limit = grouped(MAX_ELLIPSES);
            return Err(format!("it has {parts} separate parts, and the limit is {limit}"));
        }
        if !(parts..=MAX_PAIRS as usize).contains(&pairs) {
            return Err(format!("it needs from {parts} to {} pairs, not {pairs}", grouped(MAX_PAIRS)));
        }
        let min_count = (pairs / parts / 2).clamp(1, MIN_PAIRS);
        let mut order: Vec<_> = (0..parts).collect();
        order.sort_by(|&a, &b| weights[a].total_cmp(&weights[b]));
        // Go from the smallest part up, so that the extra pairs for small parts are taken proportionally from the
        // larger ones.
        let mut counts = vec![0; parts];
        let mut pairs_left = pairs;
        let mut weight_left = weights.iter().sum::<f64>();
        for (rank, &part) in order.iter().enumerate() {
            let proportional = (pairs_left as f64 * weights[part] / weight_left).round() as usize;
            let parts_left = parts - 1 - rank;
            counts[part] = if parts_left == 0 {
                pairs_left
            } else {
                proportional.clamp(min_count, pairs_left - parts_left * min_count)
            };
            pairs_left -= counts[part];
            weight_left -= weights[part];
        }
        Ok(counts)
    }

    /// Assigns targets to sources under the chosen coupling. The points of an outline are already paired by their
    /// angle.
    fn couple(self) -> Pairing {
        let Self { sampling, mut random, pairing: Pairing { ellipses, mut pairs } } = self;
        if sampling.coupling == Coupling::Paired {
            let parts = pairs.chunk_by_mut(|a, b| a.part == b.part).zip(&ellipses);
            for (part, _) in parts.filter(|(_, ellipse)| ellipse.filled) {
                reassign_targets(part, |sources, targets| match_smoothly(sources, targets, &mut random));
            }
            return Pairing { ellipses, pairs };
        }
        shuffle(&mut pairs, &mut random);
        let mut order: Vec<_> = (0..pairs.len()).collect();
        shuffle(&mut order, &mut random);
        reassign_targets(&mut pairs, |_, _| order);
        if sampling.coupling == Coupling::Transport {
            pairs.chunks_mut(TRANSPORT_BATCH).for_each(|batch| reassign_targets(batch, match_exactly));
        }
        Pairing { ellipses, pairs }
    }
}

/// Permutes the targets of `pairs`. `matching` takes their sources and targets, and returns the index of each
/// source's new target.
fn reassign_targets(pairs: &mut [Pair], matching: impl FnOnce(&[Vec2], &[Vec2]) -> Vec<usize>) {
    let (sources, targets): (Vec<_>, Vec<_>) = pairs.iter().map(|pair| (pair.source, pair.target)).unzip();
    for (pair, index) in pairs.iter_mut().zip(matching(&sources, &targets)) {
        pair.target = targets[index];
    }
}
