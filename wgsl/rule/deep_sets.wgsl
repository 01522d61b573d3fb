// A learned rule with two perceptrons. The formula is in src/nn/deep_sets.rs. The host adds the parts of the layer
// `psi_second` and the functions `psi_middle`, `psi_last`, `phi` and `skip`, and defines IS_STAGED, PHI_FIRST and SKIP_FIRST.
// It also defines the widths of psi's first layer and of the inputs of its last, FIRST_GROUPS and SUMMED_GROUPS, and
// whether those are two layers, HAS_HIDDEN.
//
// Nearly all the time goes to psi, so it does as little for each neighbour as it can:
// - It takes two neighbours at a time, because loading a weight costs more than using it.
// - Most inputs of its first layer are zero, so it loads only the weights of the others.
// - Each group of its first layer goes straight into the sums of the second, so it is never stored.
// - Its last layer is linear, so it is applied once, to the mean of its inputs.

// These count groups of four units.
const PSI_GROUPS = (PSI_INPUTS + 3u) / 4u;
const PHI_GROUPS = (3u * MESSAGE + OWN_INPUTS + 3u) / 4u;

// The packed weights of psi, phi and the skip. The host replaces MODEL_SPACE with `storage` or `uniform`.
@group(0) @binding(43) var<MODEL_SPACE> model: array<vec4f, SKIP_FIRST + 4u * PHI_GROUPS + 1u>;

// Psi runs for every neighbour, so its weights are copied to workgroup memory if IS_STAGED.
var<workgroup> staged_psi: array<vec4f, select(1u, PHI_FIRST, IS_STAGED)>;

fn stage_tables(lane: u32) {
    if IS_STAGED {
        for (var index = lane; index < PHI_FIRST; index += LANES) {
            staged_psi[index] = model[index];
        }
        workgroupBarrier();
    }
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

// One neighbour's part of a group of psi's first layer: the bias, the two hats that are not zero, and the two types.
fn sparse_terms(row: u32, seen: Seen) -> vec4f {
    let hat = min(u32(seen.place), HATS - 2u);
    let along = seen.place - f32(hat);
    var sum = psi_weight(row + 4u * PSI_GROUPS) + (1.0 - along) * psi_weight(row + hat) + along * psi_weight(row + hat + 1u);
    if TYPE_INPUTS > 0u {
        let types = row + HATS + 4u * COMPONENTS;
        sum += psi_weight(types + seen.types.x) + psi_weight(types + TYPE_INPUTS + seen.types.y);
    }
    return sum;
}

fn psi_inputs(seen: Seen, first: u32) -> vec4f {
    return vec4(psi_input(seen, first), psi_input(seen, first + 1u), psi_input(seen, first + 2u), psi_input(seen, first + 3u));
}

fn add_dense_terms(sum: mat2x4f, row: u32, first: u32, one: Seen, other: Seen) -> mat2x4f {
    let at = row + first;
    let block = mat4x4f(psi_weight(at), psi_weight(at + 1u), psi_weight(at + 2u), psi_weight(at + 3u));
    return add_products(sum, block, mat2x4f(psi_inputs(one, first), psi_inputs(other, first)));
}

fn first_layer_group(group: u32, one: Seen, other: Seen) -> mat2x4f {
    let row = group * (4u * PSI_GROUPS + 1u);
    var sum = mat2x4f(sparse_terms(row, one), sparse_terms(row, other));
    for (var k = 0u; k < COMPONENTS; k++) { sum = add_dense_terms(sum, row, HATS + 4u * k, one, other); } // unrolled
    if HAS_HIDDEN {
        sum = activate_both(sum);
    }
    return sum;
}

fn see_neighbour(me: Particle, frame: mat3x3f, other: Neighbour) -> Seen {
    // A vector times a matrix gives its components along the columns.
    let velocity = widen(me.velocity * scales.per_speed) * frame;
    let offset = widen(other.offset * scales.per_radius) * frame;
    let relative_velocity = widen((other.velocity - me.velocity) * scales.per_speed) * frame;
    return see(velocity, offset, relative_velocity, vec2(network_type(me.species), other.species));
}

struct Pooled {
    // The mean of the inputs of psi's last layer.
    means: array<vec4f, SUMMED_GROUPS>,
    count: f32,
}

fn pool(me: Particle, frame: mat3x3f) -> Pooled {
    // FXC cannot index an array inside a struct by a variable, so these are separate until the end.
    var means: array<vec4f, SUMMED_GROUPS>;
    var count = 0.0;
    var search = new_search(me);
    while !search.is_done {
        let queued = queue_neighbours(&search, me);
        for (var index = 0u; index < queued; index += 2u) {
            let one = see_neighbour(me, frame, queued_neighbour(me, index));
            let other = see_neighbour(me, frame, queued_neighbour(me, min(index + 1u, queued - 1u)));
            var second = psi_second_biases();
            for (var g = 0u; g < not_unrolled(FIRST_GROUPS); g++) {
                psi_second_add(&second, g, first_layer_group(g, one, other));
            }
            psi_second_activate(&second);
            var units = psi_middle(second);
            let weight = f32(index + 1u < queued);
            for (var g = 0u; g < not_unrolled(SUMMED_GROUPS); g++) { means[g] += units[g][0] + weight * units[g][1]; } // unrolled
        }
        count += f32(queued);
    }
    for (var g = 0u; g < not_unrolled(SUMMED_GROUPS); g++) { means[g] /= max(count, 1.0); } // unrolled
    return Pooled(means, count);
}

// The engine's loop has nothing to do but check that the particle is not too crowded.
alias Fold = u32;

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {}

// An index past the last input gives zero.
fn phi_input(means: ptr<function, array<vec4f, (MESSAGE + 3u) / 4u>>, count: f32, me: Particle, velocity: vec3f, index: u32) -> f32 {
    let channel = index % MESSAGE;
    let sums = count * (*means)[channel / 4u];
    let of_pool = sums[channel % 4u] / component(pool_divisors(sums, count), index / MESSAGE);
    let own = own_input(velocity, network_type(me.species), count, index - 3u * MESSAGE);
    return select(own, of_pool, index < 3u * MESSAGE);
}

fn set_input(inputs: ptr<function, array<vec4f, PHI_GROUPS>>, index: u32, input: f32) {
    (*inputs)[index / 4u] = select((*inputs)[index / 4u], vec4(input), vec4(index % 4u) == vec4(0u, 1u, 2u, 3u));
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let velocity = widen(me.velocity) * scales.per_speed;
    let frame = frame_of(me, velocity);
    let pooled = pool(me, frame);
    var means = psi_last(pooled.means);
    // A message need not fill its last group, so the inputs are gathered one by one.
    var inputs: array<vec4f, PHI_GROUPS>;
    let own_velocity = velocity * frame;
    for (var k = 0u; k < not_unrolled(4u * PHI_GROUPS); k++) { set_input(&inputs, k, phi_input(&means, pooled.count, me, own_velocity, k)); } // unrolled
    let output = phi(inputs)[0] + skip(inputs)[0];
    return rule_output(me, narrow(frame * output.xyz));
}
