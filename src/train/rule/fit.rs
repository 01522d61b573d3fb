//! Fits a rule by Levenberg-Marquardt. The sums over the examples run on the GPU, unless the adapter is software.
//! The small linear system is always solved on the CPU.

use nalgebra::{DMatrix, DVector};

use super::cpu;
use super::dataset::PackedDataset;
use super::device::GpuTrainer;
use crate::formats::weights::rule::MIN_GAP;
use crate::nn::interaction::{Interaction, KNOTS};
use crate::{Gpu, Result};

const INITIAL_DAMPING: f64 = 0.1;
/// The normal matrix is summed in f32, so a smaller damping would be lost in its rounding error.
const MIN_DAMPING: f64 = 2e-6;
/// The maximum number of damping values that one iteration tries.
const MAX_TRIES: u32 = 8;
/// The standard deviation of a Gaussian prior around the initial weights. It restrains weights that few examples
/// affect.
const PRIOR_WIDTH: f64 = 1.0;
/// In one step, a knot moves at most this fraction of the way to its neighbour, so that knots never cross.
const MAX_KNOT_MOVE: f32 = 0.4;

/// Receives the mean squared residual of every iteration so far. It returns `false` to cancel.
pub(super) type OnLosses<'a> = dyn FnMut(&[f32]) -> bool + 'a;

/// The normal equations of one iteration, over the weights that may change.
struct NormalEquations {
    /// The indices of those weights.
    free: Vec<usize>,
    curvature: DMatrix<f64>,
    gradient: DVector<f64>,
}

/// Returns the fitted rule, or `None` if `on_losses` cancels. Without a `gpu`, it runs on the CPU and never waits.
pub(super) async fn fit(
    gpu: Option<&Gpu>,
    packed: &PackedDataset,
    mut rule: Interaction,
    iterations: u32,
    on_losses: &mut OnLosses<'_>,
) -> Result<Option<Interaction>> {
    let device = gpu.filter(|gpu| !gpu.trains_on_cpu()).map(|gpu| GpuTrainer::new(gpu, packed, &rule)).transpose()?;
    let sum_of_squares = async |rule: &Interaction| {
        let residuals =
            if let Some(device) = &device { device.residuals(rule).await? } else { cpu::residuals(packed, rule) };
        Ok::<f64, crate::Error>(residuals.into_iter().map(|residual| f64::from(residual).powi(2)).sum())
    };
    let initial = rule.clone();
    let rows = packed.rows.len() as f64;
    // The prior does not apply to the knots' positions, which are the first weights.
    let squared_drift = |rule: &Interaction| drift(rule, &initial).skip(KNOTS).map(|drift| drift * drift).sum::<f64>();
    let mut cost = sum_of_squares(&rule).await?;
    let mut damping = INITIAL_DAMPING;
    let mut losses = Vec::new();

    for _ in 0..iterations {
        let normal = if let Some(device) = &device {
            device.normal_matrix(&rule).await?
        } else {
            cpu::normal_matrix(packed, &rule)
        };
        // The prior's weight is the variance of the residuals over the variance of the prior.
        let ridge = cost / rows / PRIOR_WIDTH.powi(2);
        let equations = NormalEquations::new(&normal, ridge, &drift(&rule, &initial).collect::<Vec<_>>());
        // Raise the damping until a step lowers the cost. After a success, lower it for the next iteration.
        for _ in 0..MAX_TRIES {
            if let Some(trial) = equations.step(&rule, damping) {
                let trial_cost = sum_of_squares(&trial).await?;
                if trial_cost + ridge * squared_drift(&trial) < cost + ridge * squared_drift(&rule) {
                    rule = trial;
                    cost = trial_cost;
                    damping = (damping / 3.0).max(MIN_DAMPING);
                    break;
                }
            }
            damping = (damping * 4.0).min(1e6);
        }
        if let Some(gpu) = gpu {
            gpu.yield_to_browser().await?;
        }
        losses.push((cost / rows) as f32);
        if !on_losses(&losses) {
            return Ok(None);
        }
    }
    Ok(Some(rule))
}

/// Makes the radial function constant below the distance `nearest`, and leaves the rest as it is. If no example has a
/// nearer neighbour, the knots there still have their random initial values.
pub(super) fn flatten_below(rule: &mut Interaction, nearest: f32) {
    let knots = rule.knots();
    let last = knots.partition_point(|&knot| knot <= nearest).saturating_sub(1);
    // The first knot cannot move, and the examples between it and the second have set its value.
    if last == 0 || last == KNOTS - 1 {
        return;
    }
    let position = nearest.min(knots[last + 1] - 8.0 * MIN_GAP).max(knots[last]);
    let rise = rule.slope(last) * (position - knots[last]);
    let (positions, values) = rule.weights.split_at_mut(KNOTS / 4);
    positions[last / 4][last % 4] = position;
    let value = values[last] + rise;
    values[..=last].fill(value);
}

fn floats(rule: &Interaction) -> &[f32] {
    bytemuck::cast_slice(&rule.weights)
}

/// Returns each weight's change from its initial value.
fn drift<'a>(rule: &'a Interaction, initial: &'a Interaction) -> impl Iterator<Item = f64> + 'a {
    floats(rule).iter().zip(floats(initial)).map(|(now, initial)| f64::from(now - initial))
}

impl NormalEquations {
    fn new(normal: &[f32], ridge: f64, drift: &[f64]) -> Self {
        // The Jacobian has one more group of four columns than there are weights. Its first column is the residual.
        let side = drift.len() + 4;
        let residual_row = drift.len();
        let entry = |a: usize, b: usize| f64::from(normal[a.max(b) * side + a.min(b)]);
        // The first and last knots are fixed. So are weights that no residual depends on, such as padding.
        let is_free = |&index: &usize| index != KNOTS - 1 && entry(index, index) > 0.0;
        let free: Vec<_> = (1..drift.len()).filter(is_free).collect();
        let ridge = |index: usize| if index < KNOTS { 0.0 } else { ridge };
        let curvature = DMatrix::from_fn(free.len(), free.len(), |a, b| {
            entry(free[a], free[b]) + if a == b { ridge(free[a]) } else { 0.0 }
        });
        let gradient = free.iter().map(|&index| entry(residual_row, index) + ridge(index) * drift[index]);
        let gradient = DVector::from_iterator(free.len(), gradient);
        Self { free, curvature, gradient }
    }

    /// Returns the rule after one step with this damping. Returns `None` if the system cannot be solved, or a
    /// weight becomes too large.
    fn step(&self, rule: &Interaction, damping: f64) -> Option<Interaction> {
        let knots = rule.knots();
        let gaps = |knot: usize| [knots[knot] - knots[knot - 1], knots[knot + 1] - knots[knot]];
        // The median curvature sets a minimum damping, for weights whose own curvature is nearly zero.
        let mut diagonal = Vec::new();
        for (position, &index) in self.free.iter().enumerate() {
            if index >= KNOTS {
                diagonal.push(self.curvature[(position, position)]);
            }
        }
        diagonal.sort_unstable_by(f64::total_cmp);
        let median_curvature = *diagonal.get(diagonal.len() / 2)?;
        let mut damped = self.curvature.clone();
        for (position, &index) in self.free.iter().enumerate() {
            // The typical size of a step is 1 for a weight. For a knot, it is the larger gap beside it.
            let unit = if index < KNOTS { f64::from(gaps(index)[0].max(gaps(index)[1])) } else { 1.0 };
            damped[(position, position)] +=
                damping * (damped[(position, position)] + 0.01 * median_curvature / (unit * unit));
        }
        let step = damped.cholesky()?.solve(&self.gradient);
        let mut next = rule.clone();
        let weights: &mut [f32] = bytemuck::cast_slice_mut(&mut next.weights);
        for (&index, &change) in self.free.iter().zip(&step) {
            let [down, up] = if index < KNOTS {
                gaps(index).map(|gap| (MAX_KNOT_MOVE * (gap - 8.0 * MIN_GAP)).max(0.0))
            } else {
                [f32::MAX; 2]
            };
            weights[index] += (-change as f32).clamp(-down, up);
        }
        let is_bounded = weights.iter().all(|weight| weight.abs() < 1e5);
        is_bounded.then_some(next)
    }
}
