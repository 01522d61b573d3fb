// The types and functions that a rule can use. `Params` is generated from the rule's keys, and the host replaces
// each block comment with code for the rule's own attributes.

struct Neighbour {
    // The shortest offset from the particle to this neighbour. It is zero if they have the same position.
    offset: Vector,
    distance_squared: f32,
    velocity: Vector,
    species: u32,
    id: u32,
    memory: vec4f,
    /* attribute fields */
}

fn as_neighbour(other: Particle, offset: Vector, distance_squared: f32) -> Neighbour {
    var neighbour = Neighbour();
    neighbour.offset = offset;
    neighbour.distance_squared = distance_squared;
    neighbour.velocity = other.velocity;
    neighbour.species = other.species;
    neighbour.id = other.id;
    neighbour.memory = other.memory;
    /* copy attributes to neighbour */
    return neighbour;
}

@group(0) @binding(30) var<uniform> params: Params;

// One over the distance. It stays finite, so `offset * per_distance` is a unit vector or zero.
fn per_distance(other: Neighbour) -> f32 {
    return inverseSqrt(other.distance_squared + 1e-37);
}

// What the rule has set for the current particle.
struct Own {
    draws: u32,
    memory: vec4f,
    species: u32,
    /* attribute fields */
}

var<private> rule_own: Own;

// A random number in [0, 1). The sequence is determined by the seed, the particle's id and the step.
fn random() -> f32 {
    var draws = rule_own.draws;
    rule_own.draws = random_after(draws, 1u);
    return random_unit(&draws);
}

// A random unit vector, uniform over the circle or the sphere.
fn random_heading() -> Vector {
    var draws = rule_own.draws;
    rule_own.draws = random_after(draws, 2u);
    return random_direction(&draws);
}

// Normalises `v`. A zero vector stays zero.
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

// For each attribute of the rule's own, `set_NAME(value)` sets it for the next pass.
/* attribute setters */

// The engine calls this before the rule runs for a particle.
fn rule_enter(me: Particle) {
    rule_own.draws = random_stream(step_params.seed, me.id, step_state.step);
    rule_own.memory = me.memory;
    rule_own.species = me.species;
    /* copy attributes from me */
}

// Returns the particle with everything that the rule has set.
fn rule_leave(me: Particle) -> Particle {
    var next = me;
    next.memory = rule_own.memory;
    next.species = rule_own.species;
    /* copy attributes to next */
    return next;
}
