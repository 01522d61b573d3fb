//! Levenberg-Marquardt. The sums over examples run on the device; the small solve runs here.

use nalgebra::{DMatrix, DVector};

use super::cpu;
use super::dataset::PackedDataset;
use super::device::Device;
use crate::formats::weights::rule::MIN_GAP;
use crate::nn::interaction::{Interaction, KNOTS};
use crate::{Gpu, Result};

const FIRST_DAMPING: f64 = 0.1;
/// Sums in f32 leave no sense in less.
const MIN_DAMPING: f64 = 2e-6;
const MAX_TRIES: u32 = 8;
/// Weights that few examples reach are held to about this far from where they began.
const PRIOR_WIDTH: f64 = 1.0;
/// A knot moves at most this share of the way to the next, so that none passes another.
const LONGEST_MOVE: f32 = 0.4;

/// Is told the mean squared residual after each iteration so far, and says whether to go on.
pub(super) type Watcher<'a> = dyn FnMut(&[f32]) -> bool + 'a;

/// The linear problem of one iteration, over the weights that are free to move.
struct Problem {
    free: Vec<usize>,
    curvature: DMatrix<f64>,
    gradient: DVector<f64>,
}

/// The fitted rule, unless the watcher stopped it.
pub(super) async fn fit(
    gpu: &Gpu,
    packed: &PackedDataset,
    mut rule: Interaction,
    iterations: u32,
    watcher: &mut Watcher<'_>,
) -> Result<Option<Interaction>> {
    let device = (!gpu.is_software()).then(|| Device::new(gpu, packed, &rule)).transpose()?;
    let squares = async |rule: &Interaction| {
        let residuals =
            if let Some(device) = &device { device.residuals(rule).await? } else { cpu::residuals(packed, rule) };
        Ok::<f64, crate::Error>(residuals.into_iter().map(|residual| f64::from(residual).powi(2)).sum())
    };
    let (first, rows) = (rule.clone(), packed.rows.len() as f64);
    let strayed = |rule: &Interaction| drift(rule, &first).skip(KNOTS).map(|drift| drift * drift).sum::<f64>();
    let (mut cost, mut damping, mut losses) = (squares(&rule).await?, FIRST_DAMPING, Vec::new());

    for _ in 0..iterations {
        let normal = if let Some(device) = &device {
            device.normal_matrix(&rule).await?
        } else {
            cpu::normal_matrix(packed, &rule)
        };
        let ridge = cost / rows / PRIOR_WIDTH.powi(2);
        let problem = Problem::new(&normal, ridge, &drift(&rule, &first).collect::<Vec<_>>());
        for _ in 0..MAX_TRIES {
            if let Some(trial) = problem.step(&rule, damping) {
                let trial_cost = squares(&trial).await?;
                if trial_cost + ridge * strayed(&trial) < cost + ridge * strayed(&rule) {
                    (rule, cost, damping) = (trial, trial_cost, (damping / 3.0).max(MIN_DAMPING));
                    break;
                }
            }
            damping = (damping * 4.0).min(1e6);
        }
        gpu.yield_to_browser().await?;
        losses.push((cost / rows) as f32);
        if !watcher(&losses) {
            return Ok(None);
        }
    }
    Ok(Some(rule))
}

fn floats(rule: &Interaction) -> &[f32] {
    bytemuck::cast_slice(&rule.weights)
}

fn drift<'a>(rule: &'a Interaction, first: &'a Interaction) -> impl Iterator<Item = f64> + 'a {
    floats(rule).iter().zip(floats(first)).map(|(now, first)| f64::from(now - first))
}

impl Problem {
    fn new(normal: &[f32], ridge: f64, drift: &[f64]) -> Self {
        let side = drift.len() + 4;
        let at = |a: usize, b: usize| f64::from(normal[a.max(b) * side + a.min(b)]);
        // The first and the last knot stay, and padding has no slope.
        let free: Vec<_> = (1..drift.len()).filter(|&index| index != KNOTS - 1 && at(index, index) > 0.0).collect();
        let ridge = |index: usize| if index < KNOTS { 0.0 } else { ridge };
        let curvature = DMatrix::from_fn(free.len(), free.len(), |a, b| {
            at(free[a], free[b]) + if a == b { ridge(free[a]) } else { 0.0 }
        });
        let gradient = DVector::from_iterator(
            free.len(),
            free.iter().map(|&index| at(drift.len(), index) + ridge(index) * drift[index]),
        );
        Self { free, curvature, gradient }
    }

    /// The rule after a step with this damping, if there is one.
    fn step(&self, rule: &Interaction, damping: f64) -> Option<Interaction> {
        let knots = rule.knots();
        let gaps = |knot: usize| [knots[knot] - knots[knot - 1], knots[knot + 1] - knots[knot]];
        let mut diagonal: Vec<_> = self
            .free
            .iter()
            .zip(&self.curvature.diagonal())
            .filter(|&(&index, _)| index >= KNOTS)
            .map(|(_, &own)| own)
            .collect();
        diagonal.sort_unstable_by(f64::total_cmp);
        let floor = *diagonal.get(diagonal.len() / 2)?;
        let mut damped = self.curvature.clone();
        for (place, &index) in self.free.iter().enumerate() {
            // A knot's natural step is the gap beside it, as a weight's is 1.
            let unit = if index < KNOTS { f64::from(gaps(index)[0].max(gaps(index)[1])) } else { 1.0 };
            damped[(place, place)] += damping * (damped[(place, place)] + 0.01 * floor / (unit * unit));
        }
        let step = damped.cholesky()?.solve(&self.gradient);
        let mut next = rule.clone();
        let weights: &mut [f32] = bytemuck::cast_slice_mut(&mut next.weights);
        for (&index, &change) in self.free.iter().zip(&step) {
            let [down, up] = if index < KNOTS {
                gaps(index).map(|gap| (LONGEST_MOVE * (gap - 8.0 * MIN_GAP)).max(0.0))
            } else {
                [f32::MAX; 2]
            };
            weights[index] += (-change as f32).clamp(-down, up);
        }
        weights.iter().all(|weight| weight.abs() < 1e5).then_some(()).map(|()| next)
    }
}
