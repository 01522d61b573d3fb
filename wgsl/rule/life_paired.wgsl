// Particle Life with its own force profile for each pair of types. The formulas are in src/rule/life/profile.rs.
// The host gives PROFILE.

const CONSTANT_PROFILE = 2u;
const LINEAR_PROFILE = 3u;

// Four numbers for each pair of types, which `pair_force` describes.
@group(0) @binding(31) var<storage, read> profiles: array<vec4f>;

struct Fold {
    sum: Vector,
    row: u32,
}

fn start(me: Particle) -> Fold {
    return Fold(Vector(), (u32(grid_world) * params.types + me.species) * params.types);
}

fn pair_force(profile: vec4f, distance: f32, distance_squared: f32) -> f32 {
    if PROFILE == CONSTANT_PROFILE {
        // The force, and the square of the pair's radius.
        return select(0.0, profile.x, distance_squared < profile.y);
    }
    if PROFILE == LINEAR_PROFILE {
        // The attraction and one over its reach, then the repulsion and one over its reach.
        return profile.x * max(1.0 - distance * profile.y, 0.0) - profile.z * max(1.0 - distance * profile.w, 0.0);
    }
    // The core's radius, the pair's radius, the slope inside the core, and the slope outside it.
    let past_core = distance - profile.x;
    let tent = max(min(past_core, profile.y - distance), 0.0);
    return select(tent * profile.w, past_core * profile.z, past_core < 0.0);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    let inverse = per_distance(other);
    let force = pair_force(profiles[(*fold).row + other.species], other.distance_squared * inverse, other.distance_squared);
    (*fold).sum = select((*fold).sum, (*fold).sum + other.offset * (force * inverse), is_neighbour);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    return params.strength * fold.sum;
}
