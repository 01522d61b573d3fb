// What a rule is given. `Params` is generated from the rule's keys.

struct Neighbour {
    // The shortest way to it, which is zero if it is in the same place.
    offset: Vector,
    distance_squared: f32,
    velocity: Vector,
    species: u32,
    id: u32,
    memory: vec4f,
}

@group(0) @binding(30) var<uniform> params: Params;

// One over the distance. It stays finite, so `offset * per_distance` is a unit vector or zero.
fn per_distance(other: Neighbour) -> f32 {
    return inverseSqrt(max(other.distance_squared, 1e-37));
}

// What the particle in hand takes into its next step.
struct Own {
    draws: u32,
    memory: vec4f,
    species: u32,
}

var<private> rule_own: Own;

// A draw in [0, 1). The draws follow from the seed, the particle's id and the step.
fn random() -> f32 {
    var draws = rule_own.draws;
    rule_own.draws = random_after(draws, 1u);
    return random_unit(&draws);
}

// A direction, uniform over the circle or the sphere.
fn random_heading() -> Vector {
    var draws = rule_own.draws;
    rule_own.draws = random_after(draws, 2u);
    return random_direction(&draws);
}

// `v` at length 1, or zero if it has no length.
fn unit(v: Vector) -> Vector {
    return v * inverseSqrt(max(dot(v, v), 1e-37));
}

// Sets `me.memory` for the next step.
fn remember(memory: vec4f) {
    rule_own.memory = memory;
}

// Sets `me.species` for the next step.
fn set_species(species: u32) {
    rule_own.species = min(species, step_params.species - 1u);
}

fn rule_enter(me: Particle) {
    rule_own = Own(random_stream(step_params.seed, me.id, step_state.step), me.memory, me.species);
}

fn rule_leave(me: Particle) -> Particle {
    var next = me;
    next.memory = rule_own.memory;
    next.species = rule_own.species;
    return next;
}
