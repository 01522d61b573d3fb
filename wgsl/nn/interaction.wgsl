// A learned rule's two networks. `src/nn/interaction.rs` describes them, and gives the constants:
// PLAIN, GATED, TYPES, FEATURES, and where each block of weights starts in `model`.
//
// Nothing that runs for each neighbour has a loop, since Mesa's software driver counts iterations.

const SUM_SCALE = 8.0;
// Groups of four in the last layer's outputs, and in its inputs.
const OUTPUT_GROUPS = select(3u, 1u, PLAIN);
const LAST_INPUTS = select(2u, 2u + FEATURES, PLAIN);

@group(0) @binding(31) var<storage, read> model: array<vec4f>;

// For each axis, the four channels.
alias Channels = mat3x4f;

struct Message {
    knot: u32,
    // How far past that knot it is.
    beyond: f32,
    radial: vec4f,
    pair: u32,
    gate_inputs: mat2x4f,
    gate_units: mat2x4f,
    gate: vec4f,
    carriers: Channels,
}

struct Verdict {
    // The hidden units, then the features.
    units: array<vec4f, 9>,
    gains: array<vec4f, 3>,
    output: vec3f,
}

fn squash(x: vec4f) -> vec4f {
    return x * inverseSqrt(1.0 + x * x);
}

// Four rows of a block, which lie `groups` apart.
fn four_rows(first: u32, groups: u32) -> mat4x4f {
    return mat4x4f(model[first], model[first + groups], model[first + 2u * groups], model[first + 3u * groups]);
}

fn of_eight(first: u32, groups: u32, inputs: mat2x4f) -> vec4f {
    return four_rows(first, groups) * inputs[0] + four_rows(first + 4u * groups, groups) * inputs[1] + model[first + 8u * groups];
}

// The knots 8, 16 and 24. A thread keeps them, since every search starts there.
fn landmarks() -> vec3f {
    return vec3(model[KNOTS + 2u].x, model[KNOTS + 4u].x, model[KNOTS + 6u].x);
}

// `q` is the distance in radii, and velocities are in the rule's typical speed.
fn psi(marks: vec3f, velocity: vec3f, pair: u32, direction: vec3f, q: f32, dv: vec3f) -> Message {
    var group = dot(vec3u(vec3(q) >= marks), vec3(2u));
    group += u32(q >= model[KNOTS + group + 1u].x);
    let four = model[KNOTS + group];
    let passed = vec3(q) >= four.yzw;

    var message: Message;
    message.knot = 4u * group + dot(vec3u(passed), vec3(1u));
    message.beyond = q - select(select(four.x, four.y, passed.x), select(four.z, four.w, passed.z), passed.y);
    message.radial = model[RADIAL + message.knot] + model[SLOPES + message.knot] * message.beyond;
    message.pair = GAINS + select(0u, pair, TYPES > 1u);
    message.carriers = Channels(vec4(direction.xx, dv.xx), vec4(direction.yy, dv.yy), vec4(direction.zz, dv.zz));
    message.gate = vec4(1.0);
    if GATED {
        message.gate_inputs = mat2x4f(vec4(direction, q), vec4(dv, 0.0));
        if !PLAIN {
            let heading = velocity * inverseSqrt(max(dot(velocity, velocity), 1e-37));
            let between = vec4(q, length(dv), dot(direction, dv), dot(direction, heading));
            message.gate_inputs = mat2x4f(between, vec4(length(velocity), dot(dv, heading), 0.0, 0.0));
        }
        let inputs = message.gate_inputs;
        message.gate_units = mat2x4f(squash(of_eight(GATE_IN, 2u, inputs)), squash(of_eight(GATE_IN + 1u, 2u, inputs)));
        message.gate += of_eight(GATE_OUT, 1u, message.gate_units);
    }
    return message;
}

// With one type, the gain is the same for all neighbours, and `with_gain` applies it to their sum.
fn add_message(sums: Channels, message: Message) -> Channels {
    var channels = message.radial * message.gate;
    if TYPES > 1u {
        channels *= model[message.pair];
    }
    let depth = select(vec4(0.0), sums[2] + channels * message.carriers[2], AXES == 3);
    return Channels(sums[0] + channels * message.carriers[0], sums[1] + channels * message.carriers[1], depth);
}

fn with_gain(sums: Channels) -> Channels {
    let gain = select(model[GAINS], vec4(1.0), TYPES > 1u);
    return Channels(sums[0] * gain, sums[1] * gain, sums[2] * gain);
}

fn squares_of(sums: Channels) -> vec4f {
    return sums[0] * sums[0] + sums[1] * sums[1] + sums[2] * sums[2];
}

fn phi(velocity: vec3f, sums: Channels, neighbours: f32) -> Verdict {
    let count = max(neighbours, 1.0);
    let crowding = log(1.0 + neighbours) / 4.0;
    var verdict: Verdict;
    if PLAIN {
        for (var axis = 0; axis < AXES; axis++) {
            verdict.units[2 + axis] = sums[axis] / SUM_SCALE;
            verdict.units[2 + AXES + axis] = sums[axis] / count;
        }
        verdict.units[2 + 2 * AXES] = vec4(velocity, crowding);
    } else {
        verdict.units[2] = log(1.0 + squares_of(sums) / (SUM_SCALE * SUM_SCALE));
        verdict.units[3] = log(1.0 + squares_of(sums) / (count * count));
        verdict.units[4] = vec4(log(1.0 + dot(velocity, velocity)), crowding, 0.0, 0.0);
    }
    for (var group = 0u; group < 2u; group++) {
        var sum = model[PHI_IN + 8u * FEATURES + group];
        for (var input = 0u; input < FEATURES; input++) {
            sum += four_rows(PHI_IN + 8u * input + group, 2u) * verdict.units[2u + input];
        }
        verdict.units[group] = squash(sum);
    }
    for (var group = 0u; group < OUTPUT_GROUPS; group++) {
        var sum = model[PHI_OUT + 4u * OUTPUT_GROUPS * LAST_INPUTS + group];
        for (var input = 0u; input < LAST_INPUTS; input++) {
            sum += four_rows(PHI_OUT + 4u * OUTPUT_GROUPS * input + group, OUTPUT_GROUPS) * verdict.units[input];
        }
        verdict.gains[group] = sum;
    }
    let weighed = (verdict.gains[0] / SUM_SCALE + verdict.gains[1] / count) * sums + verdict.gains[2].x * velocity;
    verdict.output = widen(narrow(select(weighed, verdict.gains[0].xyz, PLAIN)));
    return verdict;
}
