// What a rule is given. `Params` is generated from the rule's keys.

struct Neighbour {
    // The shortest way to it, which is zero if it is in the same place.
    offset: Vector,
    distance_squared: f32,
    velocity: Vector,
    species: u32,
    id: u32,
}

@group(0) @binding(30) var<uniform> params: Params;

// One over the distance. It stays finite, so `offset * per_distance` is a unit vector or zero.
fn per_distance(other: Neighbour) -> f32 {
    return inverseSqrt(max(other.distance_squared, 1e-37));
}
