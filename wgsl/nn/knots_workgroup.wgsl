// Copies a learned rule's radial function to workgroup memory. It has the same functions as `knots_in_place.wgsl`.
//
// Each thread reads a different knot for each neighbour, and those reads limit the rule's speed. Workgroup memory
// serves eight threads' vectors at once if they are in different banks. So each of eight adjacent threads has its own
// copy of the lines, and the copies are interleaved.

const KNOT_COUNT = 32u;
const COPIES = 8u;

var<workgroup> staged_positions: array<f32, KNOT_COUNT>;
var<workgroup> staged_values: array<vec4f, KNOT_COUNT * COPIES>;
var<workgroup> staged_slopes: array<vec4f, KNOT_COUNT * COPIES>;
var<private> own_copy: u32;

fn stage_tables(lane: u32) {
    own_copy = lane % COPIES;
    if lane < KNOT_COUNT {
        staged_positions[lane] = model[KNOTS + lane / 4u][lane % 4u];
    }
    for (var index = lane; index < KNOT_COUNT * COPIES; index += LANES) {
        staged_values[index] = model[RADIAL + index / COPIES];
        staged_slopes[index] = model[SLOPES + index / COPIES];
    }
    workgroupBarrier();
}

fn knot_position(knot: u32) -> f32 {
    return staged_positions[knot];
}

fn knot_line(knot: u32) -> mat2x4f {
    return mat2x4f(staged_values[knot * COPIES + own_copy], staged_slopes[knot * COPIES + own_copy]);
}
