// The organisms that are trained: a pool of them, and the batch that one iteration takes from it.
//
// A sample is one particle of one organism. A state is four consecutive groups of four channels.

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

const WOUND_RADIUS = 0.25;
const HEALING_WOUND_RADIUS = 0.2;

@group(0) @binding(14) var<uniform> growing: Growing;
// Each sample's position, and the length of its moves so far.
@group(0) @binding(16) var<storage, read_write> positions: array<vec4f>;
@group(0) @binding(17) var<storage, read_write> states: array<vec4f>;
@group(0) @binding(18) var<storage, read_write> pool_positions: array<vec4f>;
@group(0) @binding(19) var<storage, read_write> pool_states: array<vec4f>;
@group(0) @binding(20) var<storage, read_write> position_deltas: array<vec2f>;
@group(0) @binding(21) var<storage, read_write> state_deltas: array<vec4f>;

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
        let state = pool_states[4u * in_pool(sample) + group];
        states[4u * sample + group] = select(state, vec4(0.0), is_new || is_wounded);
    }
}

@compute @workgroup_size(LANES)
fn batch_store(thread: Thread) {
    let sample = thread_index(thread, LANES);
    if sample < growing.samples {
        pool_positions[in_pool(sample)] = positions[sample];
        for (var group = 0u; group < 4u; group++) {
            pool_states[4u * in_pool(sample) + group] = states[4u * sample + group];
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
    let sample = index / 4u;
    if sample < growing.samples && distance(positions[sample].xy, positions[first_of_organism(sample)].xy) < HEALING_WOUND_RADIUS {
        states[index] = vec4(0.0);
    }
}
