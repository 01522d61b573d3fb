// The parts of a Deep Sets training step that are not layers: the inputs, the pools and the loss.
// `src/train/rule/sets/cpu.rs` is the CPU reference.

// Every vector is in the particle's frame, and in the network's units.
struct Example {
    velocity: vec3f,
    species: u32,
    goal: vec3f,
    weight: f32,
    // A unit vector along which the goal is unknown, or zero.
    hidden_direction: vec3f,
    // The range of its neighbours.
    first: u32,
    end: u32,
}

struct NeighbourInput {
    offset: vec3f,
    species: u32,
    relative_velocity: vec3f,
}

@group(0) @binding(20) var<storage, read> examples: array<Example>;
@group(0) @binding(21) var<storage, read> neighbours: array<NeighbourInput>;
// For each neighbour, the index of its example.
@group(0) @binding(22) var<storage, read> owners: array<u32>;
// The matrices at the ends of the networks, and their gradients.
@group(0) @binding(23) var<storage, read_write> psi_inputs: array<f32>;
@group(0) @binding(24) var<storage, read> messages: array<f32>;
@group(0) @binding(25) var<storage, read_write> message_deltas: array<f32>;
@group(0) @binding(26) var<storage, read_write> pooled: array<f32>;
@group(0) @binding(27) var<storage, read_write> pooled_deltas: array<f32>;
@group(0) @binding(28) var<storage, read> phi_outputs: array<f32>;
@group(0) @binding(29) var<storage, read> skip_outputs: array<f32>;
@group(0) @binding(30) var<storage, read_write> output_deltas: array<f32>;
@group(0) @binding(31) var<storage, read_write> losses: array<f32>;

// A thread for each neighbour.
@compute @workgroup_size(LANES)
fn neighbours_see(thread: Thread) {
    let sample = thread_index(thread, LANES);
    let batch = current_batch();
    if sample < batch.neighbours {
        let other = neighbours[batch.first_neighbour + sample];
        let me = examples[owners[batch.first_neighbour + sample]];
        let seen = see(me.velocity, other.offset, other.relative_velocity, vec2(me.species, other.species));
        for (var input = 0u; input < PSI_INPUTS; input++) {
            psi_inputs[input * schedule.neighbour_stride + sample] = psi_input(seen, input);
        }
    }
}

// A thread for each channel of each example. It writes the first pool, which is the sum over SUM_SCALE.
@compute @workgroup_size(LANES)
fn messages_sum(thread: Thread) {
    let index = thread_index(thread, LANES);
    let channel = index / schedule.example_stride;
    let sample = index % schedule.example_stride;
    let batch = current_batch();
    if channel < MESSAGE && sample < batch.examples {
        let me = examples[batch.first_example + sample];
        var sum = 0.0;
        // The most crowded example sets the time, so sixteen loads are issued at once and their latencies overlap.
        for (var first = me.first; first < me.end; first += 16u) {
            for (var k = 0u; k < 16u; k++) {
                let message = messages[channel * schedule.neighbour_stride + min(first + k, me.end - 1u) - batch.first_neighbour];
                sum += select(0.0, message, first + k < me.end);
            }
        }
        pooled[index] = sum / SUM_SCALE;
    }
}

// The index of one of phi's inputs. The particle's own inputs count as pool 3.
fn pool_index(pool: u32, channel: u32, sample: u32) -> u32 {
    return (pool * MESSAGE + channel) * schedule.example_stride + sample;
}

// The indices of one pool's entries for the group of four channels that holds `channel`, and which of them exist.
struct Group {
    indices: vec4u,
    exists: vec4<bool>,
}

fn group_of(pool: u32, channel: u32, sample: u32) -> Group {
    let channels = channel / 4u * 4u + vec4(0u, 1u, 2u, 3u);
    let indices = (pool * MESSAGE + min(channels, vec4(MESSAGE - 1u))) * schedule.example_stride + sample;
    return Group(indices, channels < vec4(MESSAGE));
}

fn group_sums(channel: u32, sample: u32) -> vec4f {
    let group = group_of(0u, channel, sample);
    let at = group.indices;
    return select(vec4(0.0), SUM_SCALE * vec4(pooled[at.x], pooled[at.y], pooled[at.z], pooled[at.w]), group.exists);
}

// A thread for each channel of each example. It writes the rest of phi's inputs.
@compute @workgroup_size(LANES)
fn pools_forward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let channel = index / schedule.example_stride;
    let sample = index % schedule.example_stride;
    let batch = current_batch();
    if channel >= MESSAGE || sample >= batch.examples {
        return;
    }
    let me = examples[batch.first_example + sample];
    let sums = group_sums(channel, sample);
    let divisors = pool_divisors(sums, f32(me.end - me.first));
    pooled[pool_index(1u, channel, sample)] = sums[channel % 4u] / divisors.y;
    pooled[pool_index(2u, channel, sample)] = sums[channel % 4u] / divisors.z;
    for (var input = channel; input < OWN_INPUTS; input += MESSAGE) {
        pooled[pool_index(3u, input, sample)] = own_input(me.velocity, me.species, f32(me.end - me.first), input);
    }
}

// A single workgroup. It writes the gradient of the outputs, and the step's loss.
@compute @workgroup_size(LANES)
fn loss_find(thread: Thread) {
    let batch = current_batch();
    let size = f32(schedule.batch_size);
    var loss = 0.0;
    for (var sample = thread.lane; sample < batch.examples; sample += LANES) {
        let me = examples[batch.first_example + sample];
        // In 2D the third component reads the second again, and `narrow` drops it.
        let at = vec3(0u, 1u, COMPONENTS - 1u) * schedule.example_stride + sample;
        let output = vec3(phi_outputs[at.x], phi_outputs[at.y], phi_outputs[at.z])
            + vec3(skip_outputs[at.x], skip_outputs[at.y], skip_outputs[at.z]);
        let error = widen(narrow(output)) - me.goal;
        let residual = me.weight * (error - me.hidden_direction * dot(me.hidden_direction, error));
        loss += dot(residual, residual) / size;
        for (var axis = 0u; axis < COMPONENTS; axis++) {
            output_deltas[at[axis]] = 2.0 * me.weight / size * residual[axis];
        }
    }
    let total = workgroup_sum(thread.lane, vec4(loss)).x;
    if thread.lane == 0u {
        losses[min(step, schedule.steps - 1u)] = total;
    }
}

// A thread for each channel of each example. It replaces the gradient of the first pool with that of the sum of the
// messages.
@compute @workgroup_size(LANES)
fn pools_backward(thread: Thread) {
    let index = thread_index(thread, LANES);
    let channel = index / schedule.example_stride;
    let sample = index % schedule.example_stride;
    let batch = current_batch();
    if channel >= MESSAGE || sample >= batch.examples {
        return;
    }
    let me = examples[batch.first_example + sample];
    let sums = group_sums(channel, sample);
    let divisors = pool_divisors(sums, f32(me.end - me.first));
    // The third divisor is the length of the sums, so it depends on them too.
    let unit = group_of(2u, channel, sample).indices;
    let of_unit = vec4(pooled_deltas[unit.x], pooled_deltas[unit.y], pooled_deltas[unit.z], pooled_deltas[unit.w]);
    let along_sums = dot(of_unit, sums) / (divisors.z * divisors.z * divisors.z);
    let at = vec3(pool_index(0u, channel, sample), pool_index(1u, channel, sample), pool_index(2u, channel, sample));
    let of_pools = vec3(pooled_deltas[at.x], pooled_deltas[at.y], pooled_deltas[at.z]);
    pooled_deltas[at.x] = dot(of_pools, 1.0 / divisors) - sums[channel % 4u] * along_sums;
}

// A thread for each neighbour. Its message has the gradient of the sum that it is part of.
@compute @workgroup_size(LANES)
fn messages_backward(thread: Thread) {
    let sample = thread_index(thread, LANES);
    let batch = current_batch();
    if sample < batch.neighbours {
        let owner = owners[batch.first_neighbour + sample] - batch.first_example;
        for (var channel = 0u; channel < MESSAGE; channel++) {
            message_deltas[channel * schedule.neighbour_stride + sample] = pooled_deltas[pool_index(0u, channel, owner)];
        }
    }
}
