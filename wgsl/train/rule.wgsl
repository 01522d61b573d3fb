// The kernels for one Levenberg-Marquardt step on a learned rule. They compute the residuals, their Jacobian J, and
// the normal matrix J^T J. The residuals are the last column of J, so the last rows of J^T J also hold the
// gradient. `src/train/rule/cpu.rs` is the CPU reference.

const LANES = 64u;
// The length of a row of the Jacobian, in vec4f: one for each group of weights, and one for the residual.
const COLUMNS = SLOPES + 1u;

// One component of one example's output.
struct Row {
    // The residual is `dot(direction, output) - goal`.
    direction: vec3f,
    goal: f32,
    velocity: vec3f,
    species: u32,
    // The range of the example's neighbours in `neighbour_inputs`.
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
// The Jacobian is column-major.
@group(0) @binding(4) var<storage, read_write> jacobian: array<vec4f>;
// The normal matrix is row-major. Only its lower triangle is written.
@group(0) @binding(5) var<storage, read_write> normal: array<vec4f>;

var<private> thread_row: u32;
// Each lane's 4x4 sum, as four vectors. FXC takes minutes to compile a workgroup array of matrices.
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

// Adds to this thread's row of the Jacobian.
fn add_gradient(weight: u32, gradient: vec4f) {
    jacobian[weight * row_count + thread_row] += gradient;
}

// Backpropagates through four rows of a block. `output` is the gradient of one group of its outputs. It adds the
// weights' gradients to the Jacobian, and returns the gradients of the four inputs.
fn backward_rows(first: u32, groups: u32, inputs: vec4f, output: vec4f) -> vec4f {
    for (var input = 0u; input < 4u; input++) {
        add_gradient(first + input * groups, inputs[input] * output);
    }
    return output * four_rows(first, groups);
}

// The derivative of `squash`, computed from its output.
fn squash_derivative(unit: vec4f) -> vec4f {
    let rest = max(1.0 - unit * unit, vec4(0.0));
    return rest * sqrt(rest);
}

// Adds the gradients of phi's weights to the Jacobian, and returns the gradients of the message sums.
fn backward_phi(row: Row, sums: Channels, found: PhiResult) -> Channels {
    var phi_result = found;
    let count = max(f32(row.end - row.first), 1.0);
    let along = sums * row.direction;
    var outputs = array(along / SUM_SCALE, along / count, vec4(dot(row.direction, row.velocity), 0.0, 0.0, 0.0));
    if PLAIN {
        outputs[0] = vec4(row.direction, 0.0);
    }
    var unit_gradients: array<vec4f, 9>;
    for (var group = 0u; group < OUTPUT_GROUPS; group++) {
        add_gradient(PHI_OUT + 4u * OUTPUT_GROUPS * LAST_INPUTS + group, outputs[group]);
        for (var input = 0u; input < LAST_INPUTS; input++) {
            unit_gradients[input] += backward_rows(PHI_OUT + 4u * OUTPUT_GROUPS * input + group, OUTPUT_GROUPS, phi_result.units[input], outputs[group]);
        }
    }
    for (var group = 0u; group < 2u; group++) {
        let hidden = unit_gradients[group] * squash_derivative(phi_result.units[group]);
        add_gradient(PHI_IN + 8u * FEATURES + group, hidden);
        for (var input = 0u; input < FEATURES; input++) {
            unit_gradients[2u + input] += backward_rows(PHI_IN + 8u * input + group, 2u, phi_result.units[2u + input], hidden);
        }
    }
    let squares = squares_of(sums);
    let by_length = unit_gradients[2] / (SUM_SCALE * SUM_SCALE + squares) + unit_gradients[3] / (count * count + squares);
    let gain = phi_result.gains[0] / SUM_SCALE + phi_result.gains[1] / count;
    var sum_gradients = sums;
    for (var axis = 0; axis < AXES; axis++) {
        let plain = unit_gradients[2 + axis] / SUM_SCALE + unit_gradients[2 + AXES + axis] / count;
        sum_gradients[axis] = select(row.direction[axis] * gain + 2.0 * sum_gradients[axis] * by_length, plain, PLAIN);
    }
    return sum_gradients;
}

// Adds the gradients of one knot's value and of its position. `share` is the knot's interpolation weight.
fn add_knot_gradients(knot: u32, share: f32, value: vec4f, shift: f32) {
    add_gradient(RADIAL + knot, share * value);
    add_gradient(KNOTS + knot / 4u, -share * shift * vec4f(vec4(knot % 4u) == vec4(0u, 1u, 2u, 3u)));
}

fn backward_psi(message: Message, sum_gradients: Channels) {
    let channels = sum_gradients[0] * message.vectors[0] + sum_gradients[1] * message.vectors[1] + sum_gradients[2] * message.vectors[2];
    let value = channels * model[message.pair] * message.gate;
    add_gradient(message.pair, channels * message.radial * message.gate);
    // Rounding may put a neighbour on the last knot, where no linear piece begins. It then uses the end of the last
    // piece.
    let knot = min(message.knot, 30u);
    let width = model[KNOTS + (knot + 1u) / 4u][(knot + 1u) % 4u] - model[KNOTS + knot / 4u][knot % 4u];
    let along = select(1.0, message.beyond / width, knot == message.knot);
    let shift = dot(value, model[SLOPES + knot]);
    add_knot_gradients(knot, 1.0 - along, value, shift);
    add_knot_gradients(knot + 1u, along, value, shift);
    if GATED {
        let output = channels * message.radial * model[message.pair];
        var units = message.gate_units;
        add_gradient(GATE_OUT + 8u, output);
        for (var group = 0u; group < 2u; group++) {
            let hidden = backward_rows(GATE_OUT + 4u * group, 1u, units[group], output) * squash_derivative(units[group]);
            add_gradient(GATE_IN + 16u + group, hidden);
            backward_rows(GATE_IN + group, 2u, message.gate_inputs[0], hidden);
            backward_rows(GATE_IN + 8u + group, 2u, message.gate_inputs[1], hidden);
        }
    }
}

// Each thread computes one row of the Jacobian. The buffer must be cleared first, because the gradients are
// accumulated.
@compute @workgroup_size(LANES)
fn jacobian_find(thread: Thread) {
    thread_row = thread_index(thread, LANES);
    if thread_row >= row_count {
        return;
    }
    let row = rows[thread_row];
    let sums = sums_of(row);
    let phi_result = phi(row.velocity, sums, f32(row.end - row.first));
    add_gradient(SLOPES, vec4(dot(row.direction, phi_result.output) - row.goal, 0.0, 0.0, 0.0));
    let sum_gradients = backward_phi(row, sums, phi_result);
    let marks = landmarks();
    for (var index = row.first; index < row.end; index++) {
        backward_psi(message_of(row, marks, index), sum_gradients);
    }
}

// Each workgroup computes one 4x4 block of J^T J. The lanes' sums are added in a fixed order, so the result
// repeats.
@compute @workgroup_size(LANES)
fn normal_find(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let block = common_group_index(group);
    let block_row = block / COLUMNS;
    let block_column = block % COLUMNS;
    if block_column > block_row || block_row >= COLUMNS {
        return;
    }
    var sum = mat4x4f();
    for (var row = lane; row < row_count; row += LANES) {
        let a = jacobian[block_row * row_count + row];
        let b = jacobian[block_column * row_count + row];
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
        normal[(4u * block_row + lane) * COLUMNS + block_column] = total;
    }
}
