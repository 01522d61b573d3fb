// Runs a batch of organisms forward, and the gradient of the loss back through those steps. No gradient flows through
// the positions that sensing uses, so a move only affects the loss directly.

// One step of an unrolled run.
struct Unrolled {
    index: u32,
}

const MAX_UNROLLED = 64u;
// The weight in the loss of the length of the moves.
const MOVE_COST = 0.01;

@group(0) @binding(15) var<uniform> unrolled: Unrolled;
// Each step keeps these three for the backward pass. A sample has a bit in `near` for each particle of the same
// organism, which is 1 for a neighbour. An organism is so small that this takes fewer dispatches than a grid.
@group(0) @binding(22) var<storage, read_write> near: array<u32>;
// The position in radii, and the volume.
@group(0) @binding(23) var<storage, read_write> places: array<vec4f>;
@group(0) @binding(24) var<storage, read_write> inverses: array<vec4f>;
// For each group of a sample: the gradients of its smoothed state, and of its two sums of differences.
@group(0) @binding(26) var<storage, read_write> sum_deltas: array<vec4f>;
// One step's inputs and outputs of the network, and their gradients.
@group(0) @binding(32) var<storage, read_write> inputs: array<f32>;
@group(0) @binding(33) var<storage, read> outputs: array<f32>;
@group(0) @binding(34) var<storage, read> input_deltas: array<f32>;
@group(0) @binding(35) var<storage, read_write> deltas: array<f32>;

fn word_count() -> u32 {
    return growing.particles / 32u;
}

// A batch has too few samples to fill a GPU with a thread each. So in the kernels that visit neighbours, a workgroup has
// only this many samples, and several threads share the words of each.
const SHARED_SAMPLES = 4u;
const SHARED_GROUPS = 4u * SHARED_SAMPLES;

fn first_shared_sample(thread: Thread) -> u32 {
    return group_index(thread) * SHARED_SAMPLES;
}

// The sample that a bit of `near` stands for. Adjacent words have adjacent samples.
fn sample_of_bit(sample: u32, word: u32, bit: u32) -> u32 {
    return first_of_organism(sample) + bit * word_count() + word;
}

@compute @workgroup_size(LANES)
fn neighbours_find(thread: Thread) {
    let sample = first_shared_sample(thread) + thread.lane % SHARED_SAMPLES;
    let here = positions[sample].xy;
    var density = 0.0;
    for (var word = thread.lane / SHARED_SAMPLES; word < word_count(); word += LANES / SHARED_SAMPLES) {
        var bits = 0u;
        for (var bit = 0u; bit < 32u; bit++) {
            let q = (positions[sample_of_bit(sample, word, bit)].xy - here) / growing.radius;
            bits |= u32(dot(q, q) < 1.0) << bit;
            density += smoothing_weight(q);
        }
        near[sample * word_count() + word] = bits;
    }
    density = sum_of_parts(thread.lane, vec4(density), SHARED_SAMPLES).x;
    if thread.lane < SHARED_SAMPLES {
        places[sample] = vec4(here / growing.radius, 1.0 / density, 0.0);
    }
}

// The places of four units of a matrix, for one sample.
fn four_units(first_unit: u32, sample: u32) -> vec4u {
    return (first_unit + vec4(0u, 1u, 2u, 3u)) * growing.samples + sample;
}

fn set_inputs(at: vec4u, values: vec4f) {
    inputs[at.x] = values.x;
    inputs[at.y] = values.y;
    inputs[at.z] = values.z;
    inputs[at.w] = values.w;
}

fn inputs_at(at: vec4u) -> vec4f {
    return vec4(inputs[at.x], inputs[at.y], inputs[at.z], inputs[at.w]);
}

fn input_deltas_at(at: vec4u) -> vec4f {
    return vec4(input_deltas[at.x], input_deltas[at.y], input_deltas[at.z], input_deltas[at.w]);
}

@compute @workgroup_size(LANES)
fn neighbours_sense(thread: Thread) {
    let index = 4u * first_shared_sample(thread) + thread.lane % SHARED_GROUPS;
    let sample = index / 4u;
    let own = states[index];
    let here = places[sample].xy;
    var smoothed = vec4(0.0);
    var sums = Gradients();
    var moment = vec3(0.0);
    var crowding = vec2(0.0);
    for (var word = thread.lane / SHARED_GROUPS; word < word_count(); word += LANES / SHARED_GROUPS) {
        for (var bits = near[sample * word_count() + word]; bits != 0u; bits &= bits - 1u) {
            let other = sample_of_bit(sample, word, firstTrailingBit(bits));
            let place = places[other];
            let state = states[4u * other + index % 4u];
            let q = place.xy - here;
            let weight = place.z * gradient_weight(q);
            smoothed += place.z * smoothing_weight(q) * state;
            sums.x += weight.x * (state - own);
            sums.y += weight.y * (state - own);
            moment += moment_of(q, weight);
            crowding += gradient_weight(q);
        }
    }
    smoothed = sum_of_parts(thread.lane, smoothed, SHARED_GROUPS);
    sums = Gradients(sum_of_parts(thread.lane, sums.x, SHARED_GROUPS), sum_of_parts(thread.lane, sums.y, SHARED_GROUPS));
    moment = sum_of_parts(thread.lane, vec4(moment, 0.0), SHARED_GROUPS).xyz;
    crowding = sum_of_parts(thread.lane, crowding.xyxy, SHARED_GROUPS).xy;
    if thread.lane >= SHARED_GROUPS {
        return;
    }
    let channel = 4u * (index % 4u);
    let gradients = squashed(corrected(inverse_moment(moment), sums));
    set_inputs(four_units(channel, sample), own);
    set_inputs(four_units(16u + channel, sample), CONTRAST_GAIN * (smoothed - own));
    set_inputs(four_units(32u + channel, sample), gradients.x);
    set_inputs(four_units(48u + channel, sample), gradients.y);
    if channel == 0u {
        let density_gradient = squashed_vector(growing.density_scale * crowding);
        inputs[64u * growing.samples + sample] = density_gradient.x;
        inputs[65u * growing.samples + sample] = density_gradient.y;
        inverses[sample] = vec4(inverse_moment(moment), 0.0);
    }
}

// 1 if the sample updates in this step, and otherwise 0.
fn update_mask(sample: u32) -> f32 {
    var random = random_stream(growing.seed, step * MAX_UNROLLED + unrolled.index, sample);
    return f32(random_unit(&random) < growing.update_chance);
}

fn move_output(sample: u32) -> vec2f {
    return vec2(outputs[16u * growing.samples + sample], outputs[17u * growing.samples + sample]);
}

// This and the next two kernels have a thread for each group of each sample.
@compute @workgroup_size(LANES)
fn particles_update(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index / 4u;
    let at = four_units(4u * (index % 4u), sample);
    let change = vec4(outputs[at.x], outputs[at.y], outputs[at.z], outputs[at.w]);
    states[index] = clamp(states[index] + update_mask(sample) * change, vec4(-MAX_STATE), vec4(MAX_STATE));
    if index % 4u == 0u {
        let moved = update_mask(sample) * growing.radius * move_for(move_output(sample));
        positions[sample] += vec4(moved, length(moved), 0.0);
    }
}

@compute @workgroup_size(LANES)
fn update_backward(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index / 4u;
    let at = four_units(4u * (index % 4u), sample);
    let delta = update_mask(sample) * state_deltas[index];
    deltas[at.x] = delta.x;
    deltas[at.y] = delta.y;
    deltas[at.z] = delta.z;
    deltas[at.w] = delta.w;
    if index % 4u == 0u {
        let output = move_output(sample);
        let size = length(output);
        let direction = output / max(size, 1e-20);
        position_deltas[sample] *= growing.move_memory;
        let of_move = position_deltas[sample] + MOVE_COST / f32(growing.samples) * direction;
        let across = of_move - direction * (dot(direction, of_move) * size / (1.0 + size));
        let of_output = update_mask(sample) * growing.radius * 0.5 * across / (1.0 + size);
        deltas[16u * growing.samples + sample] = of_output.x;
        deltas[17u * growing.samples + sample] = of_output.y;
    }
}

// Takes the gradient of the inputs back through the logarithm and the moment matrix.
@compute @workgroup_size(LANES)
fn inputs_backward(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index / 4u;
    let channel = 4u * (index % 4u);
    let seen = Gradients(inputs_at(four_units(32u + channel, sample)), inputs_at(four_units(48u + channel, sample)));
    let delta = Gradients(input_deltas_at(four_units(32u + channel, sample)), input_deltas_at(four_units(48u + channel, sample)));
    let squared = seen.x * seen.x + seen.y * seen.y;
    // The logarithm has one slope along the gradient, and another across it.
    let along = exp(-sqrt(squared));
    let across = squash_factor(1.0 / along - 1.0);
    let extra = (along - across) * (seen.x * delta.x + seen.y * delta.y) / max(squared, vec4(1e-12));
    let of_sums = corrected(inverses[sample].xyz, Gradients(across * delta.x + extra * seen.x, across * delta.y + extra * seen.y));
    let of_smoothed = CONTRAST_GAIN * input_deltas_at(four_units(16u + channel, sample));
    sum_deltas[3u * index] = of_smoothed;
    sum_deltas[3u * index + 1u] = of_sums.x;
    sum_deltas[3u * index + 2u] = of_sums.y;
    state_deltas[index] += input_deltas_at(four_units(channel, sample)) - of_smoothed;
}

// Neighbours are mutual, so each particle gathers from its own, and no two threads write to one place.
@compute @workgroup_size(LANES)
fn sensing_backward(thread: Thread) {
    let index = 4u * first_shared_sample(thread) + thread.lane % SHARED_GROUPS;
    let sample = index / 4u;
    let here = places[sample];
    var from_others = vec4(0.0);
    var own_weights = vec2(0.0);
    for (var word = thread.lane / SHARED_GROUPS; word < word_count(); word += LANES / SHARED_GROUPS) {
        for (var bits = near[sample * word_count() + word]; bits != 0u; bits &= bits - 1u) {
            let other = sample_of_bit(sample, word, firstTrailingBit(bits));
            let place = places[other];
            let q = place.xy - here.xy;
            let weight = gradient_weight(q);
            let at = 3u * (4u * other + index % 4u);
            from_others += smoothing_weight(q) * sum_deltas[at] - weight.x * sum_deltas[at + 1u] - weight.y * sum_deltas[at + 2u];
            own_weights += place.z * weight;
        }
    }
    let part = here.z * from_others - own_weights.x * sum_deltas[3u * index + 1u] - own_weights.y * sum_deltas[3u * index + 2u];
    let total = sum_of_parts(thread.lane, part, SHARED_GROUPS);
    if thread.lane < SHARED_GROUPS {
        state_deltas[index] += total;
    }
}

// A workgroup for each tensor scales its gradient to a length of 1, so that one bad batch cannot undo the training.
@compute @workgroup_size(LANES)
fn gradient_normalise(thread: Thread) {
    let tensor = group_index(thread);
    let end = growing.tensor_ends[tensor];
    let first = vec4(0u, growing.tensor_ends.xyz)[tensor] + thread.lane;
    var squares = 0.0;
    for (var index = first; index < end; index += LANES) {
        squares += gradient[index] * gradient[index];
    }
    let total = workgroup_sum(thread.lane, vec4(squares)).x;
    for (var index = first; index < end; index += LANES) {
        gradient[index] = select(0.0, gradient[index] / (sqrt(total) + 1e-20), is_finite(vec2(total)));
    }
}
