//! Computes a learned rule's residuals and their normal matrix on the GPU.

use super::dataset::PackedDataset;
use crate::Result;
use crate::gpu::{Buffer, Dispatch, Gpu, Readback, Shader, wgsl};
use crate::nn::Interaction;

const LANES: u32 = 64;

#[derive(Debug)]
pub(super) struct GpuTrainer {
    gpu: Gpu,
    rows: usize,
    model: Buffer,
    residuals: Buffer,
    jacobian: Buffer,
    normal: Buffer,
    find_residuals: Dispatch,
    find_normal: [Dispatch; 2],
}

impl GpuTrainer {
    /// Uploads the examples, and compiles the kernels for rules with the same design as `rule`.
    pub(super) fn new(gpu: &Gpu, packed: &PackedDataset, rule: &Interaction) -> Result<Self> {
        let rows = packed.rows.len() as u32;
        let columns = rule.weights.len() as u32 + 1;
        let model = gpu.buffer_of("model", &rule.packed());
        let residuals = gpu.buffer("residuals", 4 * u64::from(rows));
        let jacobian = gpu.buffer("jacobian", 16 * u64::from(columns * rows));
        let normal = gpu.buffer("normal matrix", 64 * u64::from(columns * columns));
        let bindings = [
            ("row_count", &gpu.buffer_of("row count", &[rows])),
            ("rows", &gpu.buffer_of("rows", &packed.rows)),
            ("neighbour_inputs", &gpu.buffer_of("neighbour_inputs", &packed.inputs)),
            ("model", &model),
            ("residuals", &residuals),
            ("jacobian", &jacobian),
            ("normal", &normal),
        ];
        let shader = rule
            .design
            .add_to(Shader::in_space(rule.design.axes))
            .with(wgsl!("nn/knots_in_place.wgsl"))
            .with(wgsl!("train/rule.wgsl"));
        let dispatch = |entry, threads| gpu.dispatch(&shader, entry, &bindings, threads);
        // Estimate each thread's work. A row evaluates psi once for each neighbour. For the Jacobian, it also adds
        // to memory once for each gradient.
        let neighbours = packed.rows.iter().map(|row| row.end - row.first).max().unwrap_or_default();
        let find_residuals = dispatch("residuals_find", rows)?.with_work(16.0 * f64::from(neighbours));
        let gradient_writes = f64::from(columns) + f64::from(neighbours) * if rule.design.gated { 32.0 } else { 5.0 };
        let find_normal = [
            dispatch("jacobian_find", rows)?.with_work(16.0 * gradient_writes),
            dispatch("normal_find", columns * columns * LANES)?.with_work(8.0 * f64::from(rows / LANES)),
        ];
        Ok(Self {
            gpu: gpu.clone(),
            rows: rows as usize,
            model,
            residuals,
            jacobian,
            normal,
            find_residuals,
            find_normal,
        })
    }

    pub(super) async fn residuals(&self, rule: &Interaction) -> Result<Vec<f32>> {
        self.run(rule, std::slice::from_ref(&self.find_residuals), &self.residuals, self.rows).await
    }

    /// Returns the normal matrix, in the layout of [`normal_matrix`](super::cpu::normal_matrix).
    pub(super) async fn normal_matrix(&self, rule: &Interaction) -> Result<Vec<f32>> {
        self.run(rule, &self.find_normal, &self.normal, (4 * rule.weights.len() + 4).pow(2)).await
    }

    async fn run(
        &self,
        rule: &Interaction,
        dispatches: &[Dispatch],
        result: &Buffer,
        floats: usize,
    ) -> Result<Vec<f32>> {
        let gpu = &self.gpu;
        let result = gpu.submit(|recorder| {
            gpu.upload(recorder, &self.model, &rule.packed());
            recorder.commands().clear_buffer(self.jacobian.raw(), 0, None);
            recorder.run("train", dispatches);
            Ok(Readback::start(gpu, recorder, result.raw(), floats))
        })?;
        result.receive(gpu).await
    }
}
