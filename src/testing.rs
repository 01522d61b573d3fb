//! What the unit tests share.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use glam::{Mat2, Vec2, Vec4};

use crate::formats::weights;
use crate::nn::interaction::{Design, Interaction, KNOTS};
use crate::nn::{Field, Form, Network};
use crate::random::Mulberry32;
use crate::rule::{self, NeighbourAttributes, Rule};
use crate::shape::Ellipse;
use crate::{Gpu, Scene, Simulation};

/// The machine's adapter. Without one, the tests that need it fail.
pub(crate) fn gpu() -> &'static Gpu {
    static GPU: LazyLock<Gpu> = LazyLock::new(|| Gpu::open().unwrap());
    &GPU
}

/// A device with WebGPU's default limits that validates everything and runs nothing.
pub(crate) fn no_gpu() -> Gpu {
    let (device, queue) = wgpu::Device::noop(&Default::default());
    Gpu::new(device, queue)
}

pub(crate) fn simulation(scene: &str) -> Simulation {
    Simulation::new(gpu(), &Scene::parse(scene).unwrap()).unwrap()
}

/// Property tests run the same `cases` every time.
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

/// Writes [`small_field`] into `folder`, and gives its path.
pub(crate) fn small_field_file(folder: &Path, seed: u32) -> String {
    let path = folder.join(format!("field-{seed}.safetensors"));
    std::fs::write(&path, weights::field::to_bytes(&small_field(seed))).unwrap();
    path.to_str().unwrap().to_owned()
}

/// An untrained rule in which every weight counts.
pub(crate) fn rough_rule(design: Design) -> Interaction {
    let (mut weights, mut random) = (design.seeded(1), Mulberry32::new(2));
    weights[KNOTS / 4..].iter_mut().for_each(|weight| *weight += 0.2 * Vec4::from([(); 4].map(|()| random.signed())));
    Interaction { design, radius: 0.03, speed: 0.2, strength: 1.5, sets_velocity: false, weights }
}

/// Writes [`rough_rule`] into `folder`, and gives its path.
pub(crate) fn rough_rule_file(folder: &Path, design: Design) -> String {
    let path =
        folder.join(format!("rule-{}-{}-{}-{}.safetensors", design.axes, design.types, design.plain, design.gated));
    std::fs::write(&path, weights::rule::to_bytes(&rough_rule(design))).unwrap();
    path.to_str().unwrap().to_owned()
}

/// For each built-in rule that has worlds of `axes` axes, the keys that run it with no training.
/// Files go into `folder`.
pub(crate) fn rules(folder: &Path, axes: usize) -> Vec<String> {
    let keys = |rule: &Arc<dyn Rule>| {
        let own = match rule.name() {
            "field" | "vicsek" if axes == 3 => return None,
            // It has no twin; `simulation/tests/rules.rs` holds one to the built-in boids.
            "wgsl" => return None,
            "learned" => format!(
                "rule.weights = '{}'",
                rough_rule_file(folder, Design { axes, types: 3, plain: false, gated: true })
            ),
            "field" => format!("rule.weights = '{}'\nrule.phase_spread = 0", small_field_file(folder, 1)),
            _ if rule.neighbour_attributes() == NeighbourAttributes::None => String::new(),
            _ => "rule.radius = 0.03".to_owned(),
        };
        Some(format!("rule.kind = '{}'\n{own}", rule.name()))
    };
    rule::built_in().iter().filter_map(keys).collect()
}
