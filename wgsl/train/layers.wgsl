// Trains perceptrons with ReLU on batches whose size varies, with a dispatch for each layer and direction. Every sum
// has a fixed order, so training repeats bit for bit.
//
// A matrix of activations is stored unit by unit: all the samples of unit 0, then those of unit 1. Adjacent threads
// take adjacent samples, so they read adjacent activations and the same weight.

const LANES = 128u;

// A range of the examples, and the range of their neighbours.
struct Batch {
    first_example: u32,
    examples: u32,
    first_neighbour: u32,
    neighbours: u32,
}

struct Schedule {
    steps: u32,
    warm_up: u32,
    rate: f32,
    batches: u32,
    // The most examples and the most neighbours in a batch. Each is the distance between two units of a matrix.
    example_stride: u32,
    neighbour_stride: u32,
    // The number of parameters, in groups of four.
    groups: u32,
}

struct Layer {
    inputs: u32,
    outputs: u32,
    // The index of its first weight. There is a row of weights for each output, and the biases follow.
    start: u32,
    is_hidden: u32,
    // 1 if a sample is a neighbour, and 0 if it is an example.
    per_neighbour: u32,
    // What the backward pass does with the gradient of the inputs: THROUGH_RELU, STORE or ADD.
    backward: u32,
    // 1 to add to the gradient of the parameters, and 0 to replace it.
    adds_gradient: u32,
}

const THROUGH_RELU = 0u;
const STORE = 1u;
const ADD = 2u;

@group(0) @binding(0) var<uniform> schedule: Schedule;
// The number of steps that are done.
@group(0) @binding(1) var<storage, read_write> step: u32;
@group(0) @binding(2) var<storage, read> batches: array<Batch>;
@group(0) @binding(3) var<uniform> layer: Layer;
@group(0) @binding(4) var<storage, read> parameters: array<f32>;
@group(0) @binding(5) var<storage, read_write> gradient: array<f32>;
@group(0) @binding(6) var<storage, read_write> inputs: array<f32>;
@group(0) @binding(7) var<storage, read_write> outputs: array<f32>;
// The gradients of the layer's inputs, and of its weighted sums.
@group(0) @binding(9) var<storage, read_write> input_deltas: array<f32>;
@group(0) @binding(10) var<storage, read_write> deltas: array<f32>;
// The parameters and the gradient again, as Adam reads them.
@group(0) @binding(11) var<storage, read_write> parameter_groups: array<vec4f>;
@group(0) @binding(12) var<storage, read> gradient_groups: array<vec4f>;
@group(0) @binding(13) var<storage, read_write> moments: array<Moments>;

fn current_batch() -> Batch {
    return batches[step % schedule.batches];
}

fn layer_stride() -> u32 {
    return select(schedule.example_stride, schedule.neighbour_stride, layer.per_neighbour == 1u);
}

fn layer_samples() -> u32 {
    let batch = current_batch();
    return select(batch.examples, batch.neighbours, layer.per_neighbour == 1u);
}

// A thread for each output of each sample.
@compute @workgroup_size(LANES)
fn layer_forward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let stride = layer_stride();
    let output = index / stride;
    let sample = index % stride;
    if output >= layer.outputs || sample >= layer_samples() {
        return;
    }
    var sum = parameters[layer.start + layer.outputs * layer.inputs + output];
    for (var input = 0u; input < layer.inputs; input++) {
        sum += parameters[layer.start + output * layer.inputs + input] * inputs[input * stride + sample];
    }
    outputs[index] = select(sum, max(sum, 0.0), layer.is_hidden == 1u);
}

// A thread for each input of each sample.
@compute @workgroup_size(LANES)
fn layer_backward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let stride = layer_stride();
    let input = index / stride;
    let sample = index % stride;
    if input >= layer.inputs || sample >= layer_samples() {
        return;
    }
    var sum = 0.0;
    for (var output = 0u; output < layer.outputs; output++) {
        sum += parameters[layer.start + output * layer.inputs + input] * deltas[output * stride + sample];
    }
    if layer.backward == THROUGH_RELU {
        sum *= f32(inputs[index] > 0.0);
    } else if layer.backward == ADD {
        sum += input_deltas[index];
    }
    input_deltas[index] = sum;
}

var<workgroup> lane_sums: array<vec4f, LANES>;

// Returns the sum of `value` over the workgroup. Every thread must call it.
fn workgroup_sum(lane: u32, value: vec4f) -> vec4f {
    workgroupBarrier();
    lane_sums[lane] = value;
    for (var half = LANES / 2u; half > 0u; half /= 2u) {
        workgroupBarrier();
        if lane < half {
            lane_sums[lane] += lane_sums[lane + half];
        }
    }
    workgroupBarrier();
    return lane_sums[0];
}

// A workgroup for each output and each four inputs. A bias counts as the weight of one more input, which is always 1.
@compute @workgroup_size(LANES)
fn layer_gradient(thread: Thread) {
    let output = group_index(thread) % layer.outputs;
    let four = 4u * (group_index(thread) / layer.outputs) + vec4(0u, 1u, 2u, 3u);
    let stride = layer_stride();
    let firsts = min(four, vec4(layer.inputs - 1u)) * stride;
    let samples = layer_samples();
    var sums = vec4(0.0);
    for (var sample = thread.lane; sample < samples; sample += LANES) {
        let at = firsts + sample;
        let values = vec4(inputs[at.x], inputs[at.y], inputs[at.z], inputs[at.w]);
        sums += deltas[output * stride + sample] * select(vec4(1.0), values, four < vec4(layer.inputs));
    }
    sums = workgroup_sum(thread.lane, sums);
    let input = four.x + thread.lane;
    if thread.lane < 4u && input <= layer.inputs {
        let offset = select(layer.outputs * layer.inputs + output, output * layer.inputs + input, input < layer.inputs);
        gradient[layer.start + offset] = sums[thread.lane] + select(0.0, gradient[layer.start + offset], layer.adds_gradient == 1u);
    }
}

@compute @workgroup_size(LANES)
fn parameters_adam(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < schedule.groups {
        let next = adam_moments(moments[index], gradient_groups[index]);
        moments[index] = next;
        parameter_groups[index] -= adam_change(next, scheduled_rate(schedule.rate, schedule.warm_up, schedule.steps, step), step);
    }
}

@compute @workgroup_size(1)
fn step_advance() {
    step += 1u;
}
