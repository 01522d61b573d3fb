//! What the unit tests share.

use std::sync::LazyLock;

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
