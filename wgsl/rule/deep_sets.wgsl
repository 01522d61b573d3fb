// A learned rule with two perceptrons. The formula is in src/nn/deep_sets.rs. The host adds the functions `psi`, `phi`
// and `skip`, and defines PLAIN, IS_STAGED, PHI_FIRST and SKIP_FIRST.

// These count groups of four units.
const PSI_GROUPS = (PSI_INPUTS + 3u) / 4u;
const MESSAGE_GROUPS = (MESSAGE + 3u) / 4u;
const PHI_GROUPS = (3u * MESSAGE + OWN_INPUTS + 3u) / 4u;
const MIN_LENGTH_SQUARED = 1e-12;

// The packed weights of psi, phi and the skip.
@group(0) @binding(31) var<storage, read> model: array<vec4f>;

// Psi runs for every neighbour, so its weights are copied to workgroup memory if they fit.
var<workgroup> staged_psi: array<vec4f, select(1u, PHI_FIRST, IS_STAGED)>;

fn stage_tables(lane: u32) {
    for (var index = lane; index < PHI_FIRST; index += LANES) {
        staged_psi[index] = model[index];
    }
    workgroupBarrier();
}

fn psi_weight(index: u32) -> vec4f {
    if IS_STAGED {
        return staged_psi[index];
    }
    return model[index];
}

fn phi_weight(index: u32) -> vec4f {
    return model[PHI_FIRST + index];
}

fn skip_weight(index: u32) -> vec4f {
    return model[SKIP_FIRST + index];
}

// Two weighted sums of the offsets to the neighbours, in radii. This is a search of its own, because psi needs the
// frame before it sees the first neighbour. It costs little beside psi.
fn neighbour_centres(me: Particle) -> mat2x3f {
    var centres = mat2x3f();
    var spans = grid_spans(me.position);
    while grid_next_span(&spans) {
        for (var slot = spans.first; slot < spans.end; slot++) {
            let there = sorted_particle(slot).position;
            let offset = select(there - me.position, shortest_offset(me.position, there, narrow(grid.size)), spans.crosses);
            let in_radii = widen(offset) * scales.per_radius;
            let weight = 1.0 - dot(in_radii, in_radii);
            if weight > 0.0 {
                centres += mat2x3f(weight * in_radii, weight * weight * in_radii);
            }
        }
    }
    return centres;
}

// The direction of the part of `v` that is across `ahead`, or `fallback` if that part is tiny.
fn direction_across(ahead: vec3f, v: vec3f, fallback: vec3f) -> vec3f {
    let part = v - ahead * dot(v, ahead);
    if dot(part, part) > 1e-6 * dot(v, v) + MIN_LENGTH_SQUARED {
        return normalize(part);
    }
    return fallback;
}

// The columns point ahead, to the left and up.
fn frame_of(me: Particle, velocity: vec3f) -> mat3x3f {
    let x = vec3(1.0, 0.0, 0.0);
    let y = vec3(0.0, 1.0, 0.0);
    let z = vec3(0.0, 0.0, 1.0);
    if PLAIN {
        return mat3x3f(x, y, z);
    }
    let moves = dot(velocity, velocity) > MIN_LENGTH_SQUARED;
    var centres = mat2x3f();
    if AXES == 3 || !moves {
        centres = neighbour_centres(me);
    }
    let toward_centre = select(x, centres[0], dot(centres[0], centres[0]) > MIN_LENGTH_SQUARED);
    let ahead = normalize(select(toward_centre, velocity, moves));
    if AXES == 2 {
        return mat3x3f(ahead, cross(z, ahead), z);
    }
    let left = direction_across(ahead, centres[0], direction_across(ahead, centres[1], direction_across(ahead, y, x)));
    return mat3x3f(ahead, left, cross(ahead, left));
}

struct Fold {
    sums: array<vec4f, MESSAGE_GROUPS>,
    count: f32,
    frame: mat3x3f,
    // The particle's velocity in that frame.
    velocity: vec3f,
}

fn start(me: Particle) -> Fold {
    var fold = Fold();
    let velocity = widen(me.velocity) * scales.per_speed;
    fold.frame = frame_of(me, velocity);
    // A vector times a matrix gives its components along the columns.
    fold.velocity = velocity * fold.frame;
    return fold;
}

fn psi_group(seen: Seen, group: u32) -> vec4f {
    let first = 4u * group;
    return vec4(psi_input(seen, first), psi_input(seen, first + 1u), psi_input(seen, first + 2u), psi_input(seen, first + 3u));
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let offset = widen(other.offset * scales.per_radius) * (*fold).frame;
    let relative_velocity = widen((other.velocity - me.velocity) * scales.per_speed) * (*fold).frame;
    let seen = see((*fold).velocity, offset, relative_velocity, vec2(me.species, other.species));
    var inputs: array<vec4f, PSI_GROUPS>;
    for (var g = 0u; g < PSI_GROUPS; g++) { inputs[g] = psi_group(seen, g); } // unrolled
    let message = psi(inputs);
    for (var g = 0u; g < MESSAGE_GROUPS; g++) { (*fold).sums[g] += message[g]; } // unrolled
    (*fold).count += 1.0;
}

fn finish(fold: Fold, me: Particle) -> Vector {
    var sums = fold.sums;
    // A message need not fill its last group, so the inputs are gathered one by one.
    var inputs: array<vec4f, PHI_GROUPS>;
    for (var index = 0u; index < 4u * PHI_GROUPS; index++) {
        let channel = index % MESSAGE;
        let divisors = pool_divisors(sums[channel / 4u], fold.count);
        let pooled = sums[channel / 4u][channel % 4u] / component(divisors, index / MESSAGE);
        let own = own_input(fold.velocity, me.species, fold.count, index - 3u * MESSAGE);
        let input = select(own, pooled, index < 3u * MESSAGE);
        inputs[index / 4u] = select(inputs[index / 4u], vec4(input), vec4(index % 4u) == vec4(0u, 1u, 2u, 3u));
    }
    let output = phi(inputs)[0] + skip(inputs)[0];
    return scaled_output(narrow(fold.frame * output.xyz));
}
