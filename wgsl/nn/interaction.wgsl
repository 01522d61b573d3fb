// The two networks of a learned rule: `psi` for each neighbour, and `phi` for the pooled messages.
// `src/nn/interaction.rs` gives the formulas. It also defines PLAIN, GATED, TYPES, FEATURES, and the offset of each
// block of weights in `model`. Another file defines `knot_position` and `radial_function`.
//
// The code that runs for each neighbour has no loops, because Mesa's software driver limits the number of
// iterations.

const SUM_SCALE = 8.0;
// The number of outputs and of inputs of phi's last layer, in groups of four.
const OUTPUT_GROUPS = select(3u, 1u, PLAIN);
const LAST_INPUTS = select(2u, 2u + FEATURES, PLAIN);

@group(0) @binding(31) var<storage, read> model: array<vec4f>;

// For each axis, the four channels.
alias Channels = mat3x4f;

struct Message {
    knot: u32,
    // The distance past that knot, in radii.
    beyond: f32,
    radial: vec4f,
    pair: u32,
    gate_inputs: mat2x4f,
    gate_units: mat2x4f,
    gate: vec4f,
    vectors: Channels,
}

struct PhiResult {
    // The hidden units, then the features.
    units: array<vec4f, 9>,
    gains: array<vec4f, 3>,
    output: vec3f,
}

// The activation function. It has the same shape as tanh, and is cheaper.
fn squash(x: vec4f) -> vec4f {
    return x * inverseSqrt(1.0 + x * x);
}

// Loads four consecutive rows of a block. `groups` is the stride from one row to the next.
fn four_rows(first: u32, groups: u32) -> mat4x4f {
    return mat4x4f(model[first], model[first + groups], model[first + 2u * groups], model[first + 3u * groups]);
}

// Computes one group of outputs of a dense layer that has eight inputs. The ninth row holds the biases.
fn dense_eight(first: u32, groups: u32, inputs: mat2x4f) -> vec4f {
    return four_rows(first, groups) * inputs[0] + four_rows(first + 4u * groups, groups) * inputs[1] + model[first + 8u * groups];
}

// Returns knots 8, 16 and 24. A thread loads them once, because the search for every neighbour's knot starts with
// them.
fn landmarks() -> vec3f {
    return vec3(knot_position(8u), knot_position(16u), knot_position(24u));
}

// Finds the last of the 32 knots that is at or before `q`, by a binary search.
fn find_knot(marks: vec3f, q: f32) -> u32 {
    var knot = select(0u, 16u, q >= marks.y);
    knot = select(knot, knot + 8u, q >= select(marks.x, marks.z, q >= marks.y));
    knot = select(knot, knot + 4u, q >= knot_position(knot + 4u));
    knot = select(knot, knot + 2u, q >= knot_position(knot + 2u));
    return select(knot, knot + 1u, q >= knot_position(knot + 1u));
}

// Computes the message from one neighbour. `marks` comes from `landmarks`, `q` is the distance in radii, and
// velocities are in units of the typical speed.
fn psi(marks: vec3f, velocity: vec3f, pair: u32, direction: vec3f, q: f32, dv: vec3f) -> Message {
    var message: Message;
    message.knot = find_knot(marks, q);
    message.beyond = q - knot_position(message.knot);
    message.radial = radial_function(message.knot, q);
    message.pair = GAINS + select(0u, pair, TYPES > 1u);
    message.vectors = Channels(vec4(direction.xx, dv.xx), vec4(direction.yy, dv.yy), vec4(direction.zz, dv.zz));
    message.gate = vec4(1.0);
    if GATED {
        message.gate_inputs = mat2x4f(vec4(direction, q), vec4(dv, 0.0));
        if !PLAIN {
            let heading = velocity * inverseSqrt(max(dot(velocity, velocity), 1e-37));
            let invariants = vec4(q, length(dv), dot(direction, dv), dot(direction, heading));
            message.gate_inputs = mat2x4f(invariants, vec4(length(velocity), dot(dv, heading), 0.0, 0.0));
        }
        let inputs = message.gate_inputs;
        message.gate_units = mat2x4f(squash(dense_eight(GATE_IN, 2u, inputs)), squash(dense_eight(GATE_IN + 1u, 2u, inputs)));
        message.gate += dense_eight(GATE_OUT, 1u, message.gate_units);
    }
    return message;
}

// Adds a message to the sums. With a single type, every neighbour has the same gain, so `with_gain` applies it once
// to the total.
fn add_message(sums: Channels, message: Message) -> Channels {
    var channels = message.radial * message.gate;
    if TYPES > 1u {
        channels *= model[message.pair];
    }
    let sum_z = select(sums[2], sums[2] + channels * message.vectors[2], AXES == 3);
    return Channels(sums[0] + channels * message.vectors[0], sums[1] + channels * message.vectors[1], sum_z);
}

fn with_gain(sums: Channels) -> Channels {
    let gain = select(model[GAINS], vec4(1.0), TYPES > 1u);
    return Channels(sums[0] * gain, sums[1] * gain, sums[2] * gain);
}

fn squares_of(sums: Channels) -> vec4f {
    return sums[0] * sums[0] + sums[1] * sums[1] + sums[2] * sums[2];
}

// Computes a particle's output from the sums of its messages and its number of neighbours.
fn phi(velocity: vec3f, sums: Channels, neighbours: f32) -> PhiResult {
    let count = max(neighbours, 1.0);
    let crowding = log(1.0 + neighbours) / 4.0;
    var phi_result: PhiResult;
    if PLAIN {
        for (var axis = 0; axis < AXES; axis++) {
            phi_result.units[2 + axis] = sums[axis] / SUM_SCALE;
            phi_result.units[2 + AXES + axis] = sums[axis] / count;
        }
        phi_result.units[2 + 2 * AXES] = vec4(velocity, crowding);
    } else {
        phi_result.units[2] = log(1.0 + squares_of(sums) / (SUM_SCALE * SUM_SCALE));
        phi_result.units[3] = log(1.0 + squares_of(sums) / (count * count));
        phi_result.units[4] = vec4(log(1.0 + dot(velocity, velocity)), crowding, 0.0, 0.0);
    }
    for (var group = 0u; group < 2u; group++) {
        var sum = model[PHI_IN + 8u * FEATURES + group];
        for (var input = 0u; input < FEATURES; input++) {
            sum += four_rows(PHI_IN + 8u * input + group, 2u) * phi_result.units[2u + input];
        }
        phi_result.units[group] = squash(sum);
    }
    for (var group = 0u; group < OUTPUT_GROUPS; group++) {
        var sum = model[PHI_OUT + 4u * OUTPUT_GROUPS * LAST_INPUTS + group];
        for (var input = 0u; input < LAST_INPUTS; input++) {
            sum += four_rows(PHI_OUT + 4u * OUTPUT_GROUPS * input + group, OUTPUT_GROUPS) * phi_result.units[input];
        }
        phi_result.gains[group] = sum;
    }
    let weighted_sum = (phi_result.gains[0] / SUM_SCALE + phi_result.gains[1] / count) * sums + phi_result.gains[2].x * velocity;
    phi_result.output = widen(narrow(select(weighted_sum, phi_result.gains[0].xyz, PLAIN)));
    return phi_result;
}
