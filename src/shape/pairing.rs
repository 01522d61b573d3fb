//! The examples that a network learns from: where each particle starts, and where it should land.

use std::f32::consts::TAU;

use glam::Vec2;

use super::cluster::clusters;
use super::contour::{Contour, Figure, Walk};
use super::interior::Interior;
use super::transport::{match_exactly, match_smoothly, shuffle};
use super::{Body, Ellipse, Shape, contours};
use crate::random::Mulberry32;
use crate::text::grouped;
use crate::{Error, Result};

pub(crate) const MAX_ELLIPSES: u32 = 1024;
const MAX_PAIRS: u32 = 1_000_000;
/// Even the dot of an i gets this many pairs, if there are enough to go round.
const MIN_PAIRS: usize = 48;
/// An outline's ellipse is fitted to this many points at equal steps, so it does not vary with the seed.
const FITTED_POINTS: usize = 512;
const TRANSPORT_BATCH: usize = 256;
/// The share of a turn between a sunflower's seeds, which fill a disc evenly.
const GOLDEN_TURN: f64 = 0.381_966_011_250_105_1;

/// Which target each source is sent to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Coupling {
    /// Its own point of its own part.
    #[default]
    Paired,
    /// Any point, at random.
    Independent,
    /// The best within a random batch of 256: minibatch optimal transport.
    Transport,
}

/// How to draw the pairs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Sampling {
    pub(crate) pairs: usize,
    pub(crate) seed: u32,
    /// Whether to cover the interior, and not the outline. A cloud is always covered.
    pub(crate) fill: bool,
    /// Whether to turn each outline's ellipse to suit it. Without this, letters arrive twisted.
    pub(crate) align_phase: bool,
    pub(crate) coupling: Coupling,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { pairs: 12_000, seed: 0, fill: false, align_phase: true, coupling: Coupling::Paired }
    }
}

/// One particle's journey.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pair {
    /// The index of the ellipse that it starts on.
    pub(crate) part: u32,
    /// In `[0, TAU)`. On an outline, it is TAU times the share of the way round the contour.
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
    /// When paired, they are in order of part, so draw a batch at random and not as a slice.
    pub(crate) pairs: Vec<Pair>,
}

impl Shape {
    /// Gives each part of the shape an ellipse, and pairs their points. A flow can bend a source but not
    /// tear it, so there is one for each contour, each separate piece of a fill, or each cluster of a cloud.
    pub(crate) fn pair(&self, sampling: &Sampling) -> Result<Pairing> {
        let mut pairer = Pairer { sampling, random: Mulberry32::new(sampling.seed), pairing: Pairing::default() };
        let drawn = match &self.body {
            Body::Figures(figures) if sampling.fill => pairer.fill(figures),
            Body::Figures(figures) => pairer.outline(figures),
            Body::Cloud(cloud) => pairer.cloud(clusters(cloud, 2.0 * self.half_size)),
        };
        drawn.map_err(|cause| Error::input(&self.place, cause))?;
        Ok(pairer.couple())
    }
}

/// Its errors are causes, to which the shape adds the place.
struct Pairer<'a> {
    sampling: &'a Sampling,
    random: Mulberry32,
    pairing: Pairing,
}

impl Pairer<'_> {
    fn outline(&mut self, figures: &[Figure]) -> Result<(), String> {
        let laps: Vec<_> = contours(figures).map(Contour::lap).collect();
        // An open path is walked twice, and should be no denser for that.
        let length = |(lap, contour): (&Walk, &Contour)| lap.length() * if contour.is_closed() { 1.0 } else { 0.5 };
        let counts = self.apportion(laps.iter().zip(contours(figures)).map(length).collect())?;
        for (lap, count) in laps.iter().zip(counts) {
            let even: Vec<_> = (0..FITTED_POINTS).map(|index| lap.at(index as f64 / FITTED_POINTS as f64)).collect();
            let fitted = Ellipse::fit(&even, self.share(count), false);
            self.pairing.ellipses.push(if self.sampling.align_phase { fitted.aligned(&even) } else { fitted });
            for index in 0..count {
                let share = (index as f64 + f64::from(self.random.unit())) / count as f64;
                self.push(share, 1.0, lap.at(share));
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
        for (piece, count) in pieces.iter().zip(self.apportion(pieces.iter().map(Walk::length).collect())?) {
            let targets = interior.scatter(piece, count, &mut self.random);
            self.disc(&targets);
        }
        Ok(())
    }

    fn cloud(&mut self, clusters: Vec<Vec<Vec2>>) -> Result<(), String> {
        let counts = self.apportion(clusters.iter().map(|cluster| cluster.len() as f64).collect())?;
        for (mut cluster, count) in clusters.into_iter().zip(counts) {
            shuffle(&mut cluster, &mut self.random);
            self.disc(&cluster.into_iter().cycle().take(count).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// Adds a filled ellipse for `targets`.
    fn disc(&mut self, targets: &[Vec2]) {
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

    /// How many pairs each part gets: in proportion to its weight, but no fewer than the least.
    fn apportion(&self, weights: Vec<f64>) -> Result<Vec<usize>, String> {
        let (parts, pairs) = (weights.len(), self.sampling.pairs);
        if parts > MAX_ELLIPSES as usize {
            let (parts, most) = (grouped(parts as u64), grouped(MAX_ELLIPSES));
            return Err(format!("it has {parts} separate parts, and the limit is {most}"));
        }
        if !(parts..=MAX_PAIRS as usize).contains(&pairs) {
            return Err(format!("it takes from {parts} to {} pairs, not {pairs}", grouped(MAX_PAIRS)));
        }
        let least = (pairs / parts / 2).clamp(1, MIN_PAIRS);
        let mut order: Vec<_> = (0..parts).collect();
        order.sort_by(|&a, &b| weights[a].total_cmp(&weights[b]));
        // From the smallest up, so that what the small ones are given comes out of the rest in proportion.
        let (mut counts, mut left, mut weight_left) = (vec![0; parts], pairs, weights.iter().sum::<f64>());
        for (rank, &part) in order.iter().enumerate() {
            let fair = (left as f64 * weights[part] / weight_left).round() as usize;
            let later = parts - 1 - rank;
            counts[part] = if later == 0 { left } else { fair.clamp(least, left - later * least) };
            left -= counts[part];
            weight_left -= weights[part];
        }
        Ok(counts)
    }

    /// Deals the targets out among the sources. Those of an outline are already paired.
    fn couple(self) -> Pairing {
        let Self { sampling, mut random, pairing: Pairing { ellipses, mut pairs } } = self;
        if sampling.coupling == Coupling::Paired {
            let parts = pairs.chunk_by_mut(|a, b| a.part == b.part).zip(&ellipses);
            for (part, _) in parts.filter(|(_, ellipse)| ellipse.filled) {
                deal(part, |sources, targets| match_smoothly(sources, targets, &mut random));
            }
            return Pairing { ellipses, pairs };
        }
        shuffle(&mut pairs, &mut random);
        let mut order: Vec<_> = (0..pairs.len()).collect();
        shuffle(&mut order, &mut random);
        deal(&mut pairs, |_, _| order);
        if sampling.coupling == Coupling::Transport {
            pairs.chunks_mut(TRANSPORT_BATCH).for_each(|batch| deal(batch, match_exactly));
        }
        Pairing { ellipses, pairs }
    }
}

/// Moves targets between pairs. `matching` is given their sources and their targets.
fn deal(pairs: &mut [Pair], matching: impl FnOnce(&[Vec2], &[Vec2]) -> Vec<usize>) {
    let (sources, targets): (Vec<_>, Vec<_>) = pairs.iter().map(|pair| (pair.source, pair.target)).unzip();
    pairs.iter_mut().zip(matching(&sources, &targets)).for_each(|(pair, index)| pair.target = targets[index]);
}
