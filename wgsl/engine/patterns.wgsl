// The patterns of the initial state. Each transforms a uniform random point, so a pattern does not change the
// sequence of random draws.

// In the order of `particles.pattern`.
const UNIFORM = 0u;
const DISC = 1u;
const RING = 2u;
const STRIPES = 3u;
const WHEEL = 4u;
const BULLSEYE = 5u;
const CLUMPS = 6u;
const SPIRAL = 7u;
const BLOCK = 8u;

// The point on the unit circle at this angle, in turns.
fn around(turns: f32) -> vec2f {
    let angle = TAU * (turns - round(turns));
    return vec2(cos(angle), sin(angle));
}

// `draw` is uniform in the unit square or cube.
fn pattern_position(pattern: u32, draw: Vector, species: u32, types: u32) -> Vector {
    let size = narrow(step_params.size);
    let u = widen(draw);
    // Uniform over the type's own part of [0, 1).
    let share = (f32(species) + u.x) / f32(types);
    if pattern == STRIPES {
        return narrow(vec3(share, u.yz)) * size;
    }
    let height = select(0.0, 2.0 * u.z - 1.0, AXES == 3);
    let flat = sqrt(1.0 - height * height);
    let heading = vec3(flat * around(u.y), height);
    let root = 1.0 / f32(AXES);
    // In a ball of radius 1.
    var point = heading * pow(u.x + 1e-9, root);
    if pattern == RING {
        point = heading * mix(0.8, 1.0, u.x);
    } else if pattern == WHEEL {
        point = vec3(flat * around(share), height) * pow(u.y + 1e-9, root);
    } else if pattern == BULLSEYE {
        point = heading * pow(share + 1e-9, root);
    } else if pattern == CLUMPS {
        point = 0.3 * point + 0.7 * vec3(around(f32(species) / f32(types)), 0.0);
    } else if pattern == SPIRAL {
        let along = sqrt(u.y);
        point = vec3(along * around(1.5 * along + mix(f32(species) / f32(types), share, 0.6)), 0.1 * height);
    }
    let shortest = min(min(step_params.size.x, step_params.size.y), select(step_params.size.y, step_params.size.z, AXES == 3));
    return 0.5 * size + 0.45 * shortest * narrow(point);
}
