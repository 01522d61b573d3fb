use ndarray::Array2;

use super::layout::WeightLocation;
use super::{Activation, Layout, Network};
use crate::gpu::{FastPaths, Gpu, MatrixUnits, Shader, Source, choose_adapter, instance};
use crate::random::Mulberry32;
use crate::testing::gpu;

const SHAPES: [&[usize]; 6] = [
    &[11, 64, 64, 2],
    &[48, 64, 64, 2],
    &[3, 5, 1],
    &[20, 33, 7, 18, 4],
    &[70, 16, 16, 16, 16, 3],
    &[128, 128, 128, 2],
];
const SAMPLES: usize = 256;

fn shader(layout: Layout) -> Shader {
    let text = "
        @group(0) @binding(0) var<storage, read> inputs: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> outputs: array<vec4f>;
        fn network_input(raw: vec4f, group: u32) -> vec4f { return inputs[u32(raw.x) * INPUTS + group]; }
        @compute @workgroup_size(NETWORK_LANES) fn main(thread: Thread) {
            let index = 2u * thread_index(thread, NETWORK_LANES);
            network_select(thread.lane, 1u);
            let both = network_forward(thread.lane, mat2x4f(vec4(f32(index)), vec4(f32(index + 1u))));
            outputs[index] = both[0];
            outputs[index + 1u] = both[1];
        }";
    layout.add_to(Shader::new().with(Source { name: "test".into(), text: text.into() }))
}

/// Returns the largest difference between the GPU and the CPU, divided by the largest output. The network is stored
/// second in the buffer, so that `network_select` is tested too.
fn relative_error(gpu: &Gpu, layout: Layout, network: &Network) -> f32 {
    let width = network.sizes[0];
    let mut random = Mulberry32::new(5);
    let inputs = Array2::from_shape_simple_fn((SAMPLES, width), || 2.0 * random.unit() - 1.0);
    let padded =
        Array2::from_shape_fn((SAMPLES, width.next_multiple_of(4)), |at| inputs.get(at).copied().unwrap_or(0.5));
    let both = [Network::seeded(&network.sizes, 99), network.clone()];
    let outputs = gpu.buffer("outputs", 16 * SAMPLES as u64);
    let inputs_buffer = gpu.buffer_of("inputs", padded.as_slice().unwrap());
    let weights: Vec<_> =
        layout.buffers(&both).iter().map(|(name, words)| (*name, gpu.buffer_of(name, words))).collect();
    let mut bindings = vec![("inputs", &inputs_buffer), ("outputs", &outputs)];
    bindings.extend(weights.iter().map(|(name, buffer)| (*name, buffer)));
    crate::testing::run(gpu, &gpu.dispatch(&shader(layout), "main", &bindings, SAMPLES as u32 / 2).unwrap());
    let found = gpu.read::<[f32; 4]>(&outputs, SAMPLES).unwrap();
    let expected = network.forward(inputs);
    assert!(found.as_flattened().iter().all(|x| x.is_finite()));
    let worst =
        expected.indexed_iter().map(|((sample, output), x)| (found[sample][output] - x).abs()).fold(0.0, f32::max);
    worst / expected.iter().fold(0.0, |largest: f32, x| largest.max(x.abs()))
}

fn networks() -> impl Iterator<Item = Network> {
    let activations = [Activation::LeakyRelu, Activation::Relu, Activation::Tanh].into_iter().cycle();
    SHAPES.into_iter().zip(activations).map(|(sizes, activation)| Network { activation, ..Network::seeded(sizes, 1) })
}

#[test]
fn the_cpu_pass_matches_a_worked_example() {
    let parameters = vec![1.0, 2.0, -3.0, -4.0, 0.5, 0.25, 10.0, 100.0, 7.0];
    let network = Network { sizes: vec![2, 2, 1], activation: Activation::LeakyRelu, parameters };
    assert_eq!(network.forward(ndarray::array![[1.0, 2.0]])[(0, 0)], 10.0 * 5.5 + 100.0 * (0.01 * -10.75) + 7.0);
}

#[test]
fn the_f32_pass_matches_the_cpu_in_any_shape() {
    for network in networks() {
        let mut layout = Layout::portable(&network);
        layout.networks = 2;
        let small = network.parameters.len() < 2500;
        for weight_location in [WeightLocation::Storage, WeightLocation::Uniform, WeightLocation::Workgroup]
            .into_iter()
            .take(if small { 3 } else { 1 })
        {
            layout.weight_location = weight_location;
            layout.unrolled = weight_location == WeightLocation::Workgroup;
            let error = relative_error(gpu(), layout, &network);
            assert!(error < 1e-5, "{error} in {layout:?}");
        }
    }
}

/// The f16 pass runs on any adapter that has matrix units, even a software one such as Mesa 26's. Its other sizes are
/// only validated.
#[test]
fn the_fastest_pass_matches_the_cpu_and_the_f16_one_is_valid() {
    let adapter = pollster::block_on(choose_adapter(&instance(), None)).unwrap();
    let fast_paths = FastPaths { matrix_units: MatrixUnits::of(&adapter), ..FastPaths::from_adapter(&adapter) };
    let gpu = pollster::block_on(Gpu::request(&adapter, fast_paths)).unwrap();
    println!("{} has the matrix units {:?}", gpu.name(), fast_paths.matrix_units);
    for network in networks() {
        let mut layout = Layout::fastest(&gpu, &[&network], 2);
        assert_eq!(layout.cooperative, fast_paths.matrix_units);
        let error = relative_error(&gpu, layout, &network);
        assert!(error < if fast_paths.uses_f16() { 5e-3 } else { 1e-5 }, "{error} in {:?}", network.sizes);
        for (tile, lanes) in [(16, 32), (8, 32), (8, 8)] {
            layout.cooperative = Some(MatrixUnits { tile, lanes });
            shader(layout).compile().map_err(|cause| cause.to_string()).unwrap();
        }
    }
}
