//! Helpers that the unit tests share.

use std::path::Path;
use std::sync::LazyLock;

use glam::{Mat2, Vec2, Vec4};

use crate::formats::weights;
use crate::nn::interaction::{Architecture, Interaction, KNOTS};
use crate::nn::{DeepSets, RuleModel, RuleScales, SetsDesign};
use crate::nn::{Field, Form, Network};
use crate::random::Mulberry32;
use crate::rule::RuleKind;
use crate::shape::Ellipse;
use crate::{Gpu, Scene, Simulation};

/// One shared device on the default adapter. If there is no adapter, the tests that call this fail.
pub(crate) fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());
    &GPU
}

/// A device with WebGPU's default limits that validates everything and runs nothing.
pub(crate) fn noop_gpu() -> Gpu {
    let (device, queue) = wgpu::Device::noop(&Default::default());
    Gpu::new(device, queue)
}

pub(crate) fn simulation(scene: &str) -> Simulation {
    Simulation::new(gpu(), &Scene::parse(scene).unwrap()).unwrap()
}

/// A proptest configuration with a fixed seed, so that the same `cases` run every time.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub(crate) fn run(gpu: &Gpu, dispatch: &crate::gpu::Dispatch) {
    let record = |recorder: &mut crate::Recorder<'_>| {
        recorder.run("test", [dispatch]);
        Ok(())
    };
    gpu.submit(record).unwrap();
}

/// An untrained field of one hidden layer, which starts on a circle.
pub(crate) fn small_field(seed: u32) -> Field {
    Field {
        network: Network::seeded(&[8, 8, 2], seed),
        form: Form::Field,
        waves: vec![Vec4::new(3.0, 1.0, 0.5, 0.0), Vec4::new(-2.0, 4.0, 0.0, 0.0)],
        frame: [-Vec2::ONE, Vec2::ONE],
        source: vec![Ellipse { centre: Vec2::new(0.1, 0.0), axes: Mat2::IDENTITY * 0.5, share: 1.0, filled: false }],
        pairs: vec![[Vec2::X, Vec2::Y]],
    }
}

/// Writes [`small_field`] into `folder`, and returns its path.
pub(crate) fn small_field_file(folder: &Path, seed: u32) -> String {
    let path = folder.join(format!("field-{seed}.safetensors"));
    std::fs::write(&path, weights::field::to_bytes(&small_field(seed))).unwrap();
    path.to_str().unwrap().to_owned()
}

/// An untrained rule with noise added to its weights, so that every weight affects the result.
pub(crate) fn noisy_rule(design: Architecture) -> Interaction {
    let mut weights = design.seeded(1);
    let mut random = Mulberry32::new(2);
    for weight in &mut weights[KNOTS / 4..] {
        *weight += 0.2 * Vec4::from([(); 4].map(|()| random.signed()));
    }
    Interaction { design, scales: RuleScales::new(0.03, 0.2, 1.5), weights }
}

/// A small untrained rule with perceptrons, in which every weight affects the result. No width is a multiple of four.
pub(crate) fn noisy_sets(design: SetsDesign) -> DeepSets {
    let mut rule = DeepSets::seeded(design, RuleScales::new(0.03, 0.2, 1.5), (&[7, 6], 5, &[9]), 1);
    let mut random = Mulberry32::new(2);
    rule.set_parameters(&Vec::from_iter(rule.parameters().iter().map(|weight| weight + 0.3 * random.signed())));
    rule
}

/// Writes [`noisy_rule`] into `folder`, and returns its path.
pub(crate) fn rough_rule_file(folder: &Path, design: Architecture) -> String {
    let path =
        folder.join(format!("rule-{}-{}-{}-{}.safetensors", design.axes, design.types, design.plain, design.gated));
    std::fs::write(&path, weights::rule::to_bytes(&RuleModel::Spline(noisy_rule(design)))).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Returns TOML keys that run each built-in rule without training, for the rules that support `axes` axes. Any weight
/// files are written into `folder`.
pub(crate) fn rules(folder: &Path, axes: usize) -> Vec<String> {
    let keys = |kind: &RuleKind| {
        let extra_keys = match kind {
            RuleKind::Field | RuleKind::Vicsek if axes == 3 => return None,
            // It has no CPU reference. `simulation/tests/rules.rs` compares one with the built-in boids.
            RuleKind::Wgsl => return None,
            // `train/grow/tests.rs` compares it with its trainer.
            RuleKind::Grow => return None,
            RuleKind::Learned => format!(
                "rule.weights = '{}'",
                rough_rule_file(folder, Architecture { axes, types: 3, plain: false, gated: true })
            ),
            RuleKind::Field => format!("rule.weights = '{}'\nrule.phase_spread = 0", small_field_file(folder, 1)),
            RuleKind::Fluid => "rule.radius = 0.03\nrule.sound_speed = 0.1\nrule.spacing_fraction = 0.5".to_owned(),
            RuleKind::Lenia => {
                "rule.radius = 0.03\nrule.mu_k = 0.015\nrule.sigma_k = 0.004\nrule.w_k = 0.0005\nrule.sigma_g = 1\nrule.c_rep = 0.01"
                    .to_owned()
            }
            RuleKind::None => String::new(),
            _ => "rule.radius = 0.03".to_owned(),
        };
        Some(format!("rule.kind = '{}'\n{extra_keys}", kind.name()))
    };
    let nearest = ["rule.radius = 0.03\nrule.nearest = 7".to_owned()];
    RuleKind::ALL.iter().filter_map(keys).chain(nearest).collect()
}
