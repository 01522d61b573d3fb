// Copies a learned rule's radial function to workgroup memory. It has the same functions as `knots_in_place.wgsl`.
//
// Each thread reads a different knot for each neighbour, and those reads limit the rule's speed. Workgroup memory
// serves eight threads' vectors at once if they are in different banks. So each of eight adjacent threads has its own
// copy of the lines, and the copies are interleaved.

const KNOT_COUNT = 32u;
const COPIES = 8u;

var<workgroup> staged_positions: array<f32, KNOT_COUNT>;
// The value at zero of the line through each knot and the next. Using it saves reading the knot's position.
var<workgroup> staged_intercepts: array<vec4f, KNOT_COUNT * COPIES>;
var<workgroup> staged_slopes: array<vec4f, KNOT_COUNT * COPIES>;
var<private> own_copy: u32;

fn stage_tables(lane: u32) {
    own_copy = lane % COPIES;
    if lane < KNOT_COUNT {
        staged_positions[lane] = model[KNOTS + lane / 4u][lane % 4u];
    }
    for (var index = lane; index < KNOT_COUNT * COPIES; index += LANES) {
        let knot = index / COPIES;
        staged_intercepts[index] = model[RADIAL + knot] - model[SLOPES + knot] * model[KNOTS + knot / 4u][knot % 4u];
        staged_slopes[index] = model[SLOPES + knot];
    }
    workgroupBarrier();
}

fn knot_position(knot: u32) -> f32 {
    return staged_positions[knot];
}

fn radial_function(knot: u32, q: f32) -> vec4f {
    return staged_intercepts[knot * COPIES + own_copy] + staged_slopes[knot * COPIES + own_copy] * q;
}
