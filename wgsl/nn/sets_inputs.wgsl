// The inputs of the two perceptrons of a learned rule. `src/nn/deep_sets.rs` describes them, and defines TYPE_INPUTS
// and MESSAGE. An input is chosen by its index, so that a caller with a constant index keeps everything in registers.

const HATS = 16u;
const SUM_SCALE = 8.0;
const SOFTENING = 1e-4;
const COMPONENTS = u32(AXES);
const PSI_INPUTS = HATS + 4u * COMPONENTS + 2u * TYPE_INPUTS;
const OWN_INPUTS = COMPONENTS + 1u + TYPE_INPUTS;

// What a particle sees of one neighbour, in its own frame.
struct Seen {
    // The position among the hats, from 0 to 15.
    place: f32,
    direction: vec3f,
    offset: vec3f,
    relative_velocity: vec3f,
    heading: vec3f,
    // The particle's type, and the neighbour's.
    types: vec2u,
}

fn soft_direction(v: vec3f) -> vec3f {
    return v * inverseSqrt(dot(v, v) + 1e-8);
}

fn see(velocity: vec3f, offset: vec3f, relative_velocity: vec3f, types: vec2u) -> Seen {
    let place = sqrt(length(offset)) * f32(HATS - 1u);
    return Seen(place, soft_direction(offset), offset, relative_velocity, soft_direction(velocity + relative_velocity), types);
}

fn component(v: vec3f, axis: u32) -> f32 {
    return select(select(v.x, v.y, axis == 1u), v.z, axis == 2u);
}

// An index past the last input gives zero.
fn psi_input(seen: Seen, index: u32) -> f32 {
    if index < HATS {
        return max(1.0 - abs(seen.place - f32(index)), 0.0);
    }
    let which = (index - HATS) / COMPONENTS;
    if which < 4u {
        let of_offset = select(seen.direction, seen.offset, which == 1u);
        let of_velocity = select(seen.relative_velocity, seen.heading, which == 3u);
        return component(select(of_offset, of_velocity, which >= 2u), (index - HATS) % COMPONENTS);
    }
    let label = index - HATS - 4u * COMPONENTS;
    let is_own = label < TYPE_INPUTS;
    return f32(index < PSI_INPUTS && label == select(TYPE_INPUTS + seen.types.y, seen.types.x, is_own));
}

// The inputs of phi that follow the three pools. An index past the last gives zero.
fn own_input(velocity: vec3f, species: u32, neighbours: f32, index: u32) -> f32 {
    if index < COMPONENTS {
        return component(velocity, index);
    }
    if index == COMPONENTS {
        return log(1.0 + neighbours) / 4.0;
    }
    return f32(index < OWN_INPUTS && index == COMPONENTS + 1u + species);
}

// The divisors that turn the sums of a group of four channels into each of the three pools.
fn pool_divisors(sums: vec4f, neighbours: f32) -> vec3f {
    let count = max(neighbours, 1.0);
    return vec3(SUM_SCALE, count, count * sqrt(dot(sums, sums) / (count * count) + SOFTENING));
}
