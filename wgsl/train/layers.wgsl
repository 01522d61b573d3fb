// Trains perceptrons with ReLU on batches whose size varies, with a dispatch for each layer and direction. Every sum
// has a fixed order, so training repeats bit for bit.
//
// A matrix of activations is stored unit by unit: all the samples of unit 0, then those of unit 1. Adjacent threads
// take adjacent samples, so they read adjacent activations and the same weights. A thread computes four units by four
// samples, which takes a quarter of the loads that single numbers would.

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
    // What a batch's loss is divided by.
    batch_size: u32,
    // The most examples and the most neighbours in a batch. Each is a multiple of four, and is the distance
    // between two units of a matrix.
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
// An element of these four is one unit of four samples.
@group(0) @binding(6) var<storage, read> layer_inputs: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> layer_outputs: array<vec4f>;
// The gradients of the layer's inputs, and of its weighted sums.
@group(0) @binding(9) var<storage, read_write> layer_input_deltas: array<vec4f>;
@group(0) @binding(10) var<storage, read> layer_deltas: array<vec4f>;
// The parameters and the gradient again, as Adam reads them.
@group(0) @binding(11) var<storage, read_write> parameter_groups: array<vec4f>;
@group(0) @binding(12) var<storage, read> gradient_groups: array<vec4f>;
@group(0) @binding(13) var<storage, read_write> moments: array<Moments>;

fn current_batch() -> Batch {
    return batches[step % schedule.batches];
}

// The distance between two units, in groups of four samples.
fn layer_stride() -> u32 {
    return select(schedule.example_stride, schedule.neighbour_stride, layer.per_neighbour == 1u) / 4u;
}

fn layer_samples() -> u32 {
    let batch = current_batch();
    return select(batch.examples, batch.neighbours, layer.per_neighbour == 1u);
}

// Four numbers in a row, from `4 * group`.
fn four_from(group: u32) -> vec4u {
    return 4u * group + vec4(0u, 1u, 2u, 3u);
}

fn layer_parameters(offsets: vec4u) -> vec4f {
    let at = layer.start + offsets;
    return vec4(parameters[at.x], parameters[at.y], parameters[at.z], parameters[at.w]);
}

// Column `k` is `column * factors[k]`.
fn outer_product(column: vec4f, factors: vec4f) -> mat4x4f {
    return mat4x4f(column * factors.x, column * factors.y, column * factors.z, column * factors.w);
}

fn store_outputs(output: u32, group: u32, sums: vec4f) {
    if output < layer.outputs {
        layer_outputs[output * layer_stride() + group] = select(sums, max(sums, vec4(0.0)), layer.is_hidden == 1u);
    }
}

// A thread for each four outputs of each four samples.
@compute @workgroup_size(LANES)
fn layer_forward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let stride = layer_stride();
    let four = four_from(index / stride);
    let group = index % stride;
    if four.x >= layer.outputs || 4u * group >= layer_samples() {
        return;
    }
    let rows = min(four, vec4(layer.outputs - 1u));
    var sums = outer_product(vec4(1.0), layer_parameters(layer.outputs * layer.inputs + rows));
    for (var input = 0u; input < layer.inputs; input++) {
        sums += outer_product(layer_inputs[input * stride + group], layer_parameters(rows * layer.inputs + input));
    }
    store_outputs(four.x, group, sums[0]);
    store_outputs(four.y, group, sums[1]);
    store_outputs(four.z, group, sums[2]);
    store_outputs(four.w, group, sums[3]);
}

fn store_input_deltas(input: u32, group: u32, sums: vec4f) {
    let at = input * layer_stride() + group;
    if input >= layer.inputs {
        return;
    }
    var delta = sums;
    if layer.backward == THROUGH_RELU {
        delta *= vec4f(layer_inputs[at] > vec4(0.0));
    } else if layer.backward == ADD {
        delta += layer_input_deltas[at];
    }
    layer_input_deltas[at] = delta;
}

// A thread for each four inputs of each four samples.
@compute @workgroup_size(LANES)
fn layer_backward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let stride = layer_stride();
    let four = four_from(index / stride);
    let group = index % stride;
    if four.x >= layer.inputs || 4u * group >= layer_samples() {
        return;
    }
    let columns = min(four, vec4(layer.inputs - 1u));
    var sums = mat4x4f();
    for (var output = 0u; output < layer.outputs; output++) {
        sums += outer_product(layer_deltas[output * stride + group], layer_parameters(output * layer.inputs + columns));
    }
    store_input_deltas(four.x, group, sums[0]);
    store_input_deltas(four.y, group, sums[1]);
    store_input_deltas(four.z, group, sums[2]);
    store_input_deltas(four.w, group, sums[3]);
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

// A bias counts as the weight of one more input, which is always 1.
fn input_or_one(input: u32, group: u32) -> vec4f {
    return select(vec4(1.0), layer_inputs[min(input, layer.inputs - 1u) * layer_stride() + group], input < layer.inputs);
}

// The last group of a batch may have samples of an earlier batch, which must not count.
fn delta_or_zero(output: u32, group: u32, exists: vec4<bool>) -> vec4f {
    return select(vec4(0.0), layer_deltas[min(output, layer.outputs - 1u) * layer_stride() + group], exists);
}

var<workgroup> lane_tiles: array<vec4f, 4u * LANES>;

// A workgroup for each four outputs and each four inputs.
@compute @workgroup_size(LANES)
fn layer_gradient(thread: Thread) {
    let output_groups = (layer.outputs + 3u) / 4u;
    let rows = four_from(group_index(thread) % output_groups);
    let columns = four_from(group_index(thread) / output_groups);
    let samples = layer_samples();
    var sums = mat4x4f();
    for (var group = thread.lane; 4u * group < samples; group += LANES) {
        let exists = four_from(group) < vec4(samples);
        let values = mat4x4f(
            input_or_one(columns.x, group),
            input_or_one(columns.y, group),
            input_or_one(columns.z, group),
            input_or_one(columns.w, group),
        );
        sums += mat4x4f(
            delta_or_zero(rows.x, group, exists) * values,
            delta_or_zero(rows.y, group, exists) * values,
            delta_or_zero(rows.z, group, exists) * values,
            delta_or_zero(rows.w, group, exists) * values,
        );
    }
    lane_tiles[thread.lane] = sums[0];
    lane_tiles[thread.lane + LANES] = sums[1];
    lane_tiles[thread.lane + 2u * LANES] = sums[2];
    lane_tiles[thread.lane + 3u * LANES] = sums[3];
    workgroupBarrier();
    // Sixteen threads each add up one weight's share from every lane.
    let output = rows.x + thread.lane / 4u;
    let input = columns.x + thread.lane % 4u;
    if thread.lane < 16u && output < layer.outputs && input <= layer.inputs {
        let at = layer.start + select(layer.outputs * layer.inputs + output, output * layer.inputs + input, input < layer.inputs);
        var sum = select(0.0, gradient[at], layer.adds_gradient == 1u);
        for (var lane = 0u; lane < min(LANES, (samples + 3u) / 4u); lane++) {
            sum += lane_tiles[thread.lane / 4u * LANES + lane][thread.lane % 4u];
        }
        gradient[at] = sum;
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
