// The Mulberry32 random number generator. `src/random.rs` has the same generator for the CPU. After k draws its state
// is `seed + k * stride`, so it can jump straight to any draw.

const MULBERRY_STRIDE = 0x6D2B79F5u;

// The state of the generator after `draws` draws.
fn random_after(seed: u32, draws: u32) -> u32 {
    return seed + draws * MULBERRY_STRIDE;
}

fn random_bits(state: ptr<function, u32>) -> u32 {
    *state += MULBERRY_STRIDE;
    var t = (*state ^ (*state >> 15u)) * (*state | 1u);
    t ^= t + (t ^ (t >> 7u)) * (t | 61u);
    return t ^ (t >> 14u);
}

// A uniform random number in [0, 1).
fn random_unit(state: ptr<function, u32>) -> f32 {
    return f32(random_bits(state) >> 8u) * 0x1p-24f;
}

// A uniform random point in the unit square or cube. It uses one draw for each axis, in order.
fn random_point(state: ptr<function, u32>) -> Vector {
    var point = vec3(0.0);
    point.x = random_unit(state);
    point.y = random_unit(state);
    if AXES == 3 {
        point.z = random_unit(state);
    }
    return narrow(point);
}

// A uniform random unit vector. It uses one draw in 2D and two in 3D.
fn random_direction(state: ptr<function, u32>) -> Vector {
    // `sin` and `cos` are only accurate from -pi to pi, so shift the angle by half a turn and negate the result.
    let angle = TAU * (random_unit(state) - 0.5);
    var height = 0.0;
    if AXES == 3 {
        height = 2.0 * random_unit(state) - 1.0;
    }
    return narrow(vec3(-vec2(cos(angle), sin(angle)) * sqrt(1.0 - height * height), height));
}

// Returns the state of an independent generator for a pair of numbers, such as an id and a step.
fn random_stream(seed: u32, first: u32, second: u32) -> u32 {
    var state = random_after(seed ^ 0x9E3779B9u, first);
    state = random_after(random_bits(&state), second);
    return random_bits(&state);
}
