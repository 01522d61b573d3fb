// Particle Life with a radius and a core for each pair of types. The formula is in src/rule/life.

// For each pair of types: the core's radius, the pair's radius, the slope inside the core, and the slope outside
// it.
@group(0) @binding(31) var<storage, read> profiles: array<vec4f>;

struct Fold {
    sum: Vector,
    row: u32,
}

fn start(me: Particle) -> Fold {
    return Fold(Vector(), (u32(grid_world) * params.types + me.species) * params.types);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let profile = profiles[(*fold).row + other.species];
    let inverse = per_distance(other);
    let distance = other.distance_squared * inverse;
    let past_core = distance - profile.x;
    let tent = max(min(past_core, profile.y - distance), 0.0);
    (*fold).sum += other.offset * (select(tent * profile.w, past_core * profile.z, past_core < 0.0) * inverse);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    return params.strength * fold.sum;
}
