// Runs a batch of organisms forward, and the gradient of the loss back through those steps. No gradient flows through
// the positions that sensing uses, so a move only affects the loss directly.
//
// A sample is one particle of one organism. A state is four groups of four channels, and is stored group by group.

struct Growing {
    particles: u32,
    samples: u32,
    // The number of samples in the pool.
    pool: u32,
    seed: u32,
    radius: f32,
    density_scale: f32,
    update_chance: f32,
    // The gradient of the positions is multiplied by this for each step that it goes back.
    move_memory: f32,
    // The end of each tensor among the parameters.
    tensor_ends: vec4u,
}

// One step of an unrolled run.
struct Unrolled {
    index: u32,
}

const MAX_UNROLLED = 64u;
const WOUND_RADIUS = 0.25;
const HEALING_WOUND_RADIUS = 0.2;
// The weight in the loss of the length of the moves.
const MOVE_COST = 0.01;

@group(0) @binding(14) var<uniform> growing: Growing;
@group(0) @binding(15) var<uniform> unrolled: Unrolled;
// Each sample's position, and the length of its moves so far.
@group(0) @binding(16) var<storage, read_write> positions: array<vec4f>;
@group(0) @binding(17) var<storage, read_write> states: array<vec4f>;
@group(0) @binding(18) var<storage, read_write> pool_positions: array<vec4f>;
@group(0) @binding(19) var<storage, read_write> pool_states: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> position_deltas: array<vec2f>;
@group(0) @binding(21) var<storage, read_write> state_deltas: array<vec4f>;
// Each step keeps these three for the backward pass. A word of `near` has a bit for each of 32 particles of the same
// organism, which is 1 for a neighbour. An organism is so small that this takes fewer dispatches than a grid.
@group(0) @binding(22) var<storage, read_write> near: array<u32>;
// The position in radii, and the volume.
@group(0) @binding(23) var<storage, read_write> places: array<vec4f>;
@group(0) @binding(24) var<storage, read_write> inverses: array<vec4f>;
// For each word of `near`, the density that its neighbours give.
@group(0) @binding(25) var<storage, read_write> partial_densities: array<f32>;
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

fn first_of_organism(sample: u32) -> u32 {
    return sample - sample % growing.particles;
}

fn seed_position(index: u32, generation: u32) -> vec4f {
    var random = random_stream(growing.seed, index, generation);
    return vec4(seed_offset(&random), 0.0, 0.0);
}

@compute @workgroup_size(LANES)
fn pool_seed(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < growing.pool {
        pool_positions[index] = seed_position(index, ~0u);
    }
}

// The iterations go through the pool in order.
fn in_pool(sample: u32) -> u32 {
    return step % (growing.pool / growing.samples) * growing.samples + sample;
}

// Takes a batch from the pool. Every second batch has one new seed, and every fourth organism is wounded.
@compute @workgroup_size(LANES)
fn batch_load(thread: Thread) {
    let sample = thread_index(thread, LANES);
    if sample >= growing.samples {
        return;
    }
    let organism = sample / growing.particles;
    var for_batch = random_stream(~growing.seed, step, ~0u);
    var for_organism = random_stream(~growing.seed, step, organism);
    let is_new = random_bits(&for_batch) % (2u * growing.samples / growing.particles) == organism;
    let position = pool_positions[in_pool(sample)];
    let wound = pool_positions[in_pool(first_of_organism(sample) + random_bits(&for_organism) % growing.particles)];
    let is_wounded = random_unit(&for_organism) < 0.25 && distance(position.xy, wound.xy) < WOUND_RADIUS;
    positions[sample] = select(vec4(position.xy, 0.0, 0.0), seed_position(sample, step), is_new);
    for (var group = 0u; group < 4u; group++) {
        let state = pool_states[group * growing.pool + in_pool(sample)];
        states[group * growing.samples + sample] = select(state, vec4(0.0), is_new || is_wounded);
    }
}

@compute @workgroup_size(LANES)
fn batch_store(thread: Thread) {
    let sample = thread_index(thread, LANES);
    if sample < growing.samples {
        pool_positions[in_pool(sample)] = positions[sample];
        for (var group = 0u; group < 4u; group++) {
            pool_states[group * growing.pool + in_pool(sample)] = states[group * growing.samples + sample];
        }
    }
}

// A workgroup for each organism moves its centroid to the middle. Particles cannot sense where they are, so the loss
// must not depend on that.
@compute @workgroup_size(LANES)
fn positions_centre(thread: Thread) {
    let first = group_index(thread) * growing.particles;
    var sum = vec2(0.0);
    for (var index = thread.lane; index < growing.particles; index += LANES) {
        sum += positions[first + index].xy;
    }
    let mean = workgroup_sum(thread.lane, vec4(sum, 0.0, 0.0)) / f32(growing.particles);
    for (var index = thread.lane; index < growing.particles; index += LANES) {
        positions[first + index] -= mean;
    }
}

@compute @workgroup_size(LANES)
fn centring_backward(thread: Thread) {
    let first = group_index(thread) * growing.particles;
    var sum = vec2(0.0);
    for (var index = thread.lane; index < growing.particles; index += LANES) {
        sum += position_deltas[first + index];
    }
    let mean = workgroup_sum(thread.lane, vec4(sum, 0.0, 0.0)).xy / f32(growing.particles);
    for (var index = thread.lane; index < growing.particles; index += LANES) {
        position_deltas[first + index] -= mean;
    }
}

// The next two kernels are for measuring a trained organism.
@compute @workgroup_size(LANES)
fn batch_seed(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < 4u * growing.samples {
        states[index] = vec4(0.0);
    }
    if index < growing.samples {
        positions[index] = seed_position(index, ~1u);
    }
}

@compute @workgroup_size(LANES)
fn batch_wound(thread: Thread) {
    let index = thread_index(thread, LANES);
    let sample = index % growing.samples;
    if index < 4u * growing.samples && distance(positions[sample].xy, positions[first_of_organism(sample)].xy) < HEALING_WOUND_RADIUS {
        states[index] = vec4(0.0);
    }
}

// A thread for each word of `near`.
@compute @workgroup_size(LANES)
fn neighbours_find(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= word_count() * growing.samples {
        return;
    }
    let sample = index % growing.samples;
    let first = first_of_organism(sample) + 32u * (index / growing.samples);
    let here = positions[sample].xy;
    var bits = 0u;
    var density = 0.0;
    for (var bit = 0u; bit < 32u; bit++) {
        let q = (positions[first + bit].xy - here) / growing.radius;
        bits |= u32(dot(q, q) < 1.0) << bit;
        density += smoothing_weight(q);
    }
    near[index] = bits;
    partial_densities[index] = density;
}

@compute @workgroup_size(LANES)
fn volumes_find(thread: Thread) {
    let sample = thread_index(thread, LANES);
    if sample < growing.samples {
        var density = 0.0;
        for (var word = 0u; word < word_count(); word++) {
            density += partial_densities[word * growing.samples + sample];
        }
        places[sample] = vec4(positions[sample].xy / growing.radius, 1.0 / density, 0.0);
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

// This and the later kernels have a thread for each group of each sample.
@compute @workgroup_size(LANES)
fn neighbours_sense(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index % growing.samples;
    let own = states[index];
    let here = places[sample].xy;
    var smoothed = vec4(0.0);
    var sums = Gradients();
    var moment = vec3(0.0);
    var crowding = vec2(0.0);
    for (var word = 0u; word < word_count(); word++) {
        for (var bits = near[word * growing.samples + sample]; bits != 0u; bits &= bits - 1u) {
            let other = first_of_organism(sample) + 32u * word + firstTrailingBit(bits);
            let place = places[other];
            let state = states[index - sample + other];
            let q = place.xy - here;
            let weight = place.z * gradient_weight(q);
            smoothed += place.z * smoothing_weight(q) * state;
            sums.x += weight.x * (state - own);
            sums.y += weight.y * (state - own);
            moment += moment_of(q, weight);
            crowding += gradient_weight(q);
        }
    }
    let channel = 4u * (index / growing.samples);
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

@compute @workgroup_size(LANES)
fn particles_update(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index % growing.samples;
    let at = four_units(4u * (index / growing.samples), sample);
    let change = vec4(outputs[at.x], outputs[at.y], outputs[at.z], outputs[at.w]);
    states[index] = clamp(states[index] + update_mask(sample) * change, vec4(-MAX_STATE), vec4(MAX_STATE));
    if index == sample {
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
    let sample = index % growing.samples;
    let at = four_units(4u * (index / growing.samples), sample);
    let delta = update_mask(sample) * state_deltas[index];
    deltas[at.x] = delta.x;
    deltas[at.y] = delta.y;
    deltas[at.z] = delta.z;
    deltas[at.w] = delta.w;
    if index == sample {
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
    let sample = index % growing.samples;
    let channel = 4u * (index / growing.samples);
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
    let index = thread_index(thread, LANES);
    if index >= 4u * growing.samples {
        return;
    }
    let sample = index % growing.samples;
    let here = places[sample];
    var from_others = vec4(0.0);
    var own_weights = vec2(0.0);
    for (var word = 0u; word < word_count(); word++) {
        for (var bits = near[word * growing.samples + sample]; bits != 0u; bits &= bits - 1u) {
            let other = first_of_organism(sample) + 32u * word + firstTrailingBit(bits);
            let place = places[other];
            let q = place.xy - here.xy;
            let weight = gradient_weight(q);
            let at = 3u * (index - sample + other);
            from_others += smoothing_weight(q) * sum_deltas[at] - weight.x * sum_deltas[at + 1u] - weight.y * sum_deltas[at + 2u];
            own_weights += place.z * weight;
        }
    }
    state_deltas[index] += here.z * from_others - own_weights.x * sum_deltas[3u * index + 1u] - own_weights.y * sum_deltas[3u * index + 2u];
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
