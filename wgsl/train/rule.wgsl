// The residuals of a learned rule, their slopes in every weight, and the product of those slopes
// that a step of Levenberg-Marquardt needs. `src/train/rule/cpu.rs` is the twin.

const LANES = 64u;
// Groups of four in a row of the Jacobian: the weights, then the residual.
const COLUMNS = SLOPES + 1u;

// One component of one example's output.
struct Row {
    // The residual is `dot(direction, output) - goal`.
    direction: vec3f,
    goal: f32,
    velocity: vec3f,
    species: u32,
    // Its neighbours among the sightings.
    first: u32,
    end: u32,
}

struct NeighbourInput {
    offset: vec3f,
    species: u32,
    relative_velocity: vec3f,
}

@group(0) @binding(0) var<uniform> row_count: u32;
@group(0) @binding(1) var<storage, read> rows: array<Row>;
@group(0) @binding(2) var<storage, read> neighbour_inputs: array<NeighbourInput>;
@group(0) @binding(3) var<storage, read_write> residuals: array<f32>;
// Column by column.
@group(0) @binding(4) var<storage, read_write> jacobian: array<vec4f>;
// Row by row. Only the lower triangle is written.
@group(0) @binding(5) var<storage, read_write> normal: array<vec4f>;

var<private> own_row: u32;
// Four columns for each lane. FXC takes minutes over a workgroup array of matrices.
var<workgroup> products: array<vec4f, 4u * LANES>;

fn message_of(row: Row, marks: vec3f, index: u32) -> Message {
    let other = neighbour_inputs[index];
    let q = length(other.offset);
    return psi(marks, row.velocity, row.species * TYPES + other.species, other.offset / max(q, 1e-18), q, other.relative_velocity);
}

fn sums_of(row: Row) -> Channels {
    let marks = landmarks();
    var sums = Channels();
    for (var index = row.first; index < row.end; index++) {
        sums = add_message(sums, message_of(row, marks, index));
    }
    return with_gain(sums);
}

@compute @workgroup_size(LANES)
fn residuals_find(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < row_count {
        let row = rows[index];
        residuals[index] = dot(row.direction, phi(row.velocity, sums_of(row), f32(row.end - row.first)).output) - row.goal;
    }
}

fn add_slope(weight: u32, slope: vec4f) {
    jacobian[weight * row_count + own_row] += slope;
}

// Adds the slopes of four rows of a block, given that of a group of its outputs. Gives those of the
// four inputs.
fn through(first: u32, groups: u32, inputs: vec4f, output: vec4f) -> vec4f {
    for (var input = 0u; input < 4u; input++) {
        add_slope(first + input * groups, inputs[input] * output);
    }
    return output * four_rows(first, groups);
}

// The slope of `squash`, from its value.
fn steepness(unit: vec4f) -> vec4f {
    let rest = max(1.0 - unit * unit, vec4(0.0));
    return rest * sqrt(rest);
}

// Adds the slopes of phi's weights, and gives those of the sums.
fn back_through_phi(row: Row, sums: Channels, found: Verdict) -> Channels {
    var verdict = found;
    let count = max(f32(row.end - row.first), 1.0);
    let along = sums * row.direction;
    var outputs = array(along / SUM_SCALE, along / count, vec4(dot(row.direction, row.velocity), 0.0, 0.0, 0.0));
    if PLAIN {
        outputs[0] = vec4(row.direction, 0.0);
    }
    var back: array<vec4f, 9>;
    for (var group = 0u; group < OUTPUT_GROUPS; group++) {
        add_slope(PHI_OUT + 4u * OUTPUT_GROUPS * LAST_INPUTS + group, outputs[group]);
        for (var input = 0u; input < LAST_INPUTS; input++) {
            back[input] += through(PHI_OUT + 4u * OUTPUT_GROUPS * input + group, OUTPUT_GROUPS, verdict.units[input], outputs[group]);
        }
    }
    for (var group = 0u; group < 2u; group++) {
        let hidden = back[group] * steepness(verdict.units[group]);
        add_slope(PHI_IN + 8u * FEATURES + group, hidden);
        for (var input = 0u; input < FEATURES; input++) {
            back[2u + input] += through(PHI_IN + 8u * input + group, 2u, verdict.units[2u + input], hidden);
        }
    }
    let squares = squares_of(sums);
    let by_length = back[2] / (SUM_SCALE * SUM_SCALE + squares) + back[3] / (count * count + squares);
    let gain = verdict.gains[0] / SUM_SCALE + verdict.gains[1] / count;
    var each = sums;
    for (var axis = 0; axis < AXES; axis++) {
        let plain = back[2 + axis] / SUM_SCALE + back[2 + AXES + axis] / count;
        each[axis] = select(row.direction[axis] * gain + 2.0 * each[axis] * by_length, plain, PLAIN);
    }
    return each;
}

fn add_knot_slopes(knot: u32, share: f32, value: vec4f, shift: f32) {
    add_slope(RADIAL + knot, share * value);
    add_slope(KNOTS + knot / 4u, -share * shift * vec4f(vec4(knot % 4u) == vec4(0u, 1u, 2u, 3u)));
}

fn back_through_psi(message: Message, of_sums: Channels) {
    let channels = of_sums[0] * message.carriers[0] + of_sums[1] * message.carriers[1] + of_sums[2] * message.carriers[2];
    let value = channels * model[message.pair] * message.gate;
    add_slope(message.pair, channels * message.radial * message.gate);
    // Rounding may put a neighbour on the last knot, which begins no piece.
    let knot = min(message.knot, 30u);
    let width = model[KNOTS + (knot + 1u) / 4u][(knot + 1u) % 4u] - model[KNOTS + knot / 4u][knot % 4u];
    let along = select(1.0, message.beyond / width, knot == message.knot);
    let shift = dot(value, model[SLOPES + knot]);
    add_knot_slopes(knot, 1.0 - along, value, shift);
    add_knot_slopes(knot + 1u, along, value, shift);
    if GATED {
        let output = channels * message.radial * model[message.pair];
        var units = message.gate_units;
        add_slope(GATE_OUT + 8u, output);
        for (var group = 0u; group < 2u; group++) {
            let hidden = through(GATE_OUT + 4u * group, 1u, units[group], output) * steepness(units[group]);
            add_slope(GATE_IN + 16u + group, hidden);
            through(GATE_IN + group, 2u, message.gate_inputs[0], hidden);
            through(GATE_IN + 8u + group, 2u, message.gate_inputs[1], hidden);
        }
    }
}

// The Jacobian must be zero before it.
@compute @workgroup_size(LANES)
fn jacobian_find(thread: Thread) {
    own_row = thread_index(thread, LANES);
    if own_row >= row_count {
        return;
    }
    let row = rows[own_row];
    let sums = sums_of(row);
    let verdict = phi(row.velocity, sums, f32(row.end - row.first));
    add_slope(SLOPES, vec4(dot(row.direction, verdict.output) - row.goal, 0.0, 0.0, 0.0));
    let of_sums = back_through_phi(row, sums, verdict);
    let marks = landmarks();
    for (var index = row.first; index < row.end; index++) {
        back_through_psi(message_of(row, marks, index), of_sums);
    }
}

// A workgroup to each block of four by four, summed in a fixed order.
@compute @workgroup_size(LANES)
fn normal_find(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let block = common_group_index(group);
    let down = block / COLUMNS;
    let across = block % COLUMNS;
    if across > down || down >= COLUMNS {
        return;
    }
    var sum = mat4x4f();
    for (var row = lane; row < row_count; row += LANES) {
        let a = jacobian[down * row_count + row];
        let b = jacobian[across * row_count + row];
        sum += mat4x4f(a.x * b, a.y * b, a.z * b, a.w * b);
    }
    products[4u * lane] = sum[0];
    products[4u * lane + 1u] = sum[1];
    products[4u * lane + 2u] = sum[2];
    products[4u * lane + 3u] = sum[3];
    workgroupBarrier();
    if lane < 4u {
        var total = vec4(0.0);
        for (var other = 0u; other < LANES; other++) {
            total += products[4u * other + lane];
        }
        normal[(4u * down + lane) * COLUMNS + across] = total;
    }
}
