// Trains perceptrons with ReLU on batches whose size varies, with a dispatch for each layer and direction. Every sum
// has a fixed order, so training repeats bit for bit.
//
// A matrix of activations is stored unit by unit: all the samples of unit 0, then those of unit 1. `tiles.wgsl`
// multiplies the matrices.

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
    // The most slices that any layer has.
    slices: u32,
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
    // The gradient of the weights is a long sum over the samples, so it is split into this many slices.
    slices: u32,
    // The number of tiles in that gradient.
    gradient_tiles: u32,
    // 1 to add to the gradient of the parameters, and 0 to replace it.
    adds_gradient: u32,
}

const THROUGH_RELU = 0u;
const STORE = 1u;
const ADD = 2u;

@group(0) @binding(0) var<uniform> schedule: Schedule;
// The number of steps that are done.
@group(0) @binding(1) var<uniform> step: u32;
@group(0) @binding(8) var<storage, read_write> next_step: u32;
@group(0) @binding(2) var<storage, read> batches: array<Batch>;
@group(0) @binding(3) var<uniform> layer: Layer;
@group(0) @binding(4) var<storage, read> parameters: array<f32>;
@group(0) @binding(5) var<storage, read_write> gradient: array<f32>;
// For each slice, its share of the whole gradient.
@group(0) @binding(36) var<storage, read_write> gradient_slices: array<f32>;
// An element of these four is one unit of four samples.
@group(0) @binding(6) var<storage, read> layer_inputs: array<vec4f>;
@group(0) @binding(7) var<storage, read_write> layer_outputs: array<vec4f>;
// The gradients of the layer's inputs, and of its weighted sums.
@group(0) @binding(9) var<storage, read_write> layer_input_deltas: array<vec4f>;
@group(0) @binding(10) var<storage, read> layer_deltas: array<vec4f>;
// The slices, the parameters and the gradient again, in groups of four.
@group(0) @binding(37) var<storage, read> slice_groups: array<vec4f>;
@group(0) @binding(11) var<storage, read_write> parameter_groups: array<vec4f>;
@group(0) @binding(12) var<storage, read_write> gradient_groups: array<vec4f>;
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

// The index of a weight among the parameters. A bias counts as the weight of one more input, which is always 1.
fn weight_index(output: u32, input: u32) -> u32 {
    return layer.start + select(layer.outputs * layer.inputs + output, output * layer.inputs + input, input < layer.inputs);
}

fn parameters_at(at: vec4u) -> vec4f {
    return vec4(parameters[at.x], parameters[at.y], parameters[at.z], parameters[at.w]);
}

// The weights from one input to four outputs. Those outside the layer are zero.
fn weights_from(input: u32, outputs: vec4u) -> vec4f {
    let at = layer.start + min(outputs, vec4(layer.outputs - 1u)) * layer.inputs + min(input, layer.inputs - 1u);
    return select(vec4(0.0), parameters_at(at), (outputs < vec4(layer.outputs)) & vec4(input < layer.inputs));
}

// These three return a vector for each of four inputs, or of four units.
fn weight_block(inputs: vec4u, outputs: vec4u) -> mat4x4f {
    return mat4x4f(weights_from(inputs.x, outputs), weights_from(inputs.y, outputs), weights_from(inputs.z, outputs), weights_from(inputs.w, outputs));
}

fn input_block(inputs: vec4u, group: u32) -> mat4x4f {
    let at = min(inputs, vec4(layer.inputs - 1u)) * layer_stride() + min(group, layer_stride() - 1u);
    let exists = inputs < vec4(layer.inputs);
    let one = vec4(1.0);
    return mat4x4f(
        select(one, layer_inputs[at.x], exists.x),
        select(one, layer_inputs[at.y], exists.y),
        select(one, layer_inputs[at.z], exists.z),
        select(one, layer_inputs[at.w], exists.w),
    );
}

// The samples after the batch's last are those of an earlier batch, which must not count.
fn delta_block(outputs: vec4u, group: u32) -> mat4x4f {
    let at = min(outputs, vec4(layer.outputs - 1u)) * layer_stride() + min(group, layer_stride() - 1u);
    let exists = four_from(group) < vec4(layer_samples());
    let zero = vec4(0.0);
    return mat4x4f(
        select(zero, layer_deltas[at.x], exists),
        select(zero, layer_deltas[at.y], exists),
        select(zero, layer_deltas[at.z], exists),
        select(zero, layer_deltas[at.w], exists),
    );
}

// Whether a tile of a product that has a column for each sample is past the end of the batch.
fn is_past_batch(tile: u32, rows: u32) -> bool {
    return 4u * block_of(tile, 0u, rows).column >= layer_samples();
}

fn store_outputs(output: u32, group: u32, sums: vec4f) {
    if output < layer.outputs && group < layer_stride() {
        layer_outputs[output * layer_stride() + group] = select(sums, max(sums, vec4(0.0)), layer.is_hidden == 1u);
    }
}

// A workgroup for each tile of the outputs by the samples.
@compute @workgroup_size(LANES)
fn layer_forward(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = common_group_index(group);
    if is_past_batch(tile, layer.outputs) {
        return;
    }
    let block = block_of(tile, lane, layer.outputs);
    let outputs = four_from(block.row);
    let biases = parameters_at(weight_index(0u, layer.inputs) + min(outputs, vec4(layer.outputs - 1u)));
    var sums = outer_product(vec4(1.0), biases);
    for (var first = 0u; first < layer.inputs; first += CHUNK) {
        let weights = weight_block(first + four_from(block.row_term), outputs);
        sums = add_chunk(sums, lane, weights, input_block(first + four_from(block.column_term), block.column), layer.inputs - first);
    }
    store_outputs(outputs.x, block.column, sums[0]);
    store_outputs(outputs.y, block.column, sums[1]);
    store_outputs(outputs.z, block.column, sums[2]);
    store_outputs(outputs.w, block.column, sums[3]);
}

fn store_input_deltas(input: u32, group: u32, sums: vec4f) {
    let at = input * layer_stride() + group;
    if input >= layer.inputs || group >= layer_stride() {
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

// Computes a tile of the gradient of the inputs.
fn find_input_deltas(tile: u32, lane: u32) {
    let block = block_of(tile, lane, layer.inputs);
    let inputs = four_from(block.row);
    var sums = mat4x4f();
    for (var first = 0u; first < layer.outputs; first += CHUNK) {
        let weights = transpose(weight_block(inputs, first + four_from(block.row_term)));
        sums = add_chunk(sums, lane, weights, delta_block(first + four_from(block.column_term), block.column), layer.outputs - first);
    }
    store_input_deltas(inputs.x, block.column, sums[0]);
    store_input_deltas(inputs.y, block.column, sums[1]);
    store_input_deltas(inputs.z, block.column, sums[2]);
    store_input_deltas(inputs.w, block.column, sums[3]);
}

// The indices in `gradient_slices` of the weights from four inputs to one output. Those outside the layer are clamped.
fn slice_indices(slice: u32, output: u32, inputs: vec4u) -> vec4u {
    let row = min(output, layer.outputs - 1u);
    let at = vec4(weight_index(row, inputs.x), weight_index(row, inputs.y), weight_index(row, inputs.z), weight_index(row, inputs.w));
    return slice * 4u * schedule.groups + at;
}

fn load_gradient(slice: u32, output: u32, inputs: vec4u) -> vec4f {
    let at = slice_indices(slice, output, inputs);
    return vec4(gradient_slices[at.x], gradient_slices[at.y], gradient_slices[at.z], gradient_slices[at.w]);
}

fn store_gradient(slice: u32, output: u32, inputs: vec4u, sums: vec4f) {
    let at = slice_indices(slice, output, inputs);
    for (var k = 0u; k < 4u; k++) { if (output < layer.outputs) & (inputs[k] <= layer.inputs) { gradient_slices[at[k]] = sums[k]; } } // unrolled
}

// Computes a tile of one slice's share of the gradient of the weights.
fn find_gradient(tile: u32, slice: u32, lane: u32) {
    let block = block_of(tile, lane, layer.outputs);
    let outputs = four_from(block.row);
    let inputs = four_from(block.column);
    var sums = mat4x4f();
    if layer.adds_gradient == 1u {
        sums = mat4x4f(
            load_gradient(slice, outputs.x, inputs),
            load_gradient(slice, outputs.y, inputs),
            load_gradient(slice, outputs.z, inputs),
            load_gradient(slice, outputs.w, inputs),
        );
    }
    for (var first = slice * CHUNK; first < layer_samples(); first += layer.slices * CHUNK) {
        let deltas = transpose(delta_block(outputs, first / 4u + block.row_term));
        sums = add_chunk(sums, lane, deltas, transpose(input_block(inputs, first / 4u + block.column_term)), layer_samples() - first);
    }
    store_gradient(slice, outputs.x, inputs, sums[0]);
    store_gradient(slice, outputs.y, inputs, sums[1]);
    store_gradient(slice, outputs.z, inputs, sums[2]);
    store_gradient(slice, outputs.w, inputs, sums[3]);
}

// The first workgroups find the gradient of the weights, and the rest that of the inputs. Neither needs the other, and
// a second dispatch would take about as long as either.
@compute @workgroup_size(LANES)
fn layer_backward(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let index = common_group_index(group);
    let for_gradient = layer.gradient_tiles * layer.slices;
    if index < for_gradient {
        find_gradient(index % layer.gradient_tiles, index / layer.gradient_tiles, lane);
    } else if !is_past_batch(index - for_gradient, layer.inputs) {
        find_input_deltas(index - for_gradient, lane);
    }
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

// The threads share `sums` sums between them, and thread `k` has a part of sum `k % sums`. This returns each total
// to the first of its threads. Every thread must call it.
fn sum_of_parts(lane: u32, part: vec4f, sums: u32) -> vec4f {
    workgroupBarrier();
    lane_sums[lane] = part;
    workgroupBarrier();
    var total = vec4(0.0);
    if lane < sums {
        for (var other = lane; other < LANES; other += sums) {
            total += lane_sums[other];
        }
    }
    return total;
}

const GROUPS_SUMMED_AT_ONCE = 8u;

// A workgroup adds up the slices of a few groups of the gradient.
@compute @workgroup_size(LANES)
fn gradient_sum(thread: Thread) {
    let group = group_index(thread) * GROUPS_SUMMED_AT_ONCE + thread.lane % GROUPS_SUMMED_AT_ONCE;
    var sum = vec4(0.0);
    for (var slice = thread.lane / GROUPS_SUMMED_AT_ONCE; slice < schedule.slices; slice += LANES / GROUPS_SUMMED_AT_ONCE) {
        sum += slice_groups[slice * schedule.groups + min(group, schedule.groups - 1u)];
    }
    sum = sum_of_parts(thread.lane, sum, GROUPS_SUMMED_AT_ONCE);
    if thread.lane < GROUPS_SUMMED_AT_ONCE && group < schedule.groups {
        gradient_groups[group] = sum;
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
    next_step += 1u;
}
