// What both kinds of learned rule share: the units, the wall, and the forces that are added to the network's.
// `src/rule/learned.rs` has the formulas, and defines HAS_WALL and PARTICLE_TYPES.

struct Scales {
    // The network has no units. These convert to and from the world's.
    per_radius: f32,
    per_speed: f32,
    strength: f32,
    max_output: f32,
    arena: u32,
    push: f32,
    noise: f32,
    noise_time: f32,
}

@group(0) @binding(32) var<uniform> scales: Scales;

// A network with a single type of particle ignores the types that the particles have.
fn network_type(species: u32) -> u32 {
    return select(species, 0u, PARTICLE_TYPES == 1u);
}

// The nearest point of the wall, as a neighbour that is at rest and has a type of its own.
fn wall_as_neighbour(me: Particle) -> Neighbour {
    var wall = Neighbour();
    wall.offset = offset_to_wall(scales.arena, me.position) / scales.per_radius;
    wall.distance_squared = dot(wall.offset, wall.offset);
    wall.species = PARTICLE_TYPES;
    return wall;
}

fn sees_wall(me: Particle) -> bool {
    return HAS_WALL && scales.arena != NO_ARENA && length(offset_to_wall(scales.arena, me.position)) < 1.0;
}

// Blends random unit vectors, of which each particle draws a new one every `noise_time`. It needs no state.
fn smooth_noise(id: u32) -> Vector {
    let period = u32(clamp(round(scales.noise_time / step_params.dt), 1.0, 1e6));
    let now = step_state.step + id;
    var earlier = random_stream(~step_params.seed, id, now / period);
    var later = random_stream(~step_params.seed, id, now / period + 1u);
    let weights = normalize(vec2f(vec2(period - now % period, now % period)));
    return weights.x * random_direction(&earlier) + weights.y * random_direction(&later);
}

// Limits the length of the network's output, gives it the world's units, and adds the push and the noise.
fn rule_output(me: Particle, output: Vector) -> Vector {
    var sum = min(1.0, scales.max_output / max(length(output), 1e-30)) * output;
    if scales.push != 0.0 || scales.noise != 0.0 {
        sum += scales.push * unit(me.velocity) + scales.noise * smooth_noise(me.id);
    }
    return scales.strength * sum;
}
