// Moves crowded particles to random places. The formula is in src/engine/rebirth.rs.

struct Rebirth {
    chance: f32,
    neighbours: f32,
    salt: u32,
}

@group(0) @binding(42) var<uniform> rebirth: Rebirth;
// The step in which each particle was last reborn, or 0. Only pictures read it. It is indexed by
// the id modulo the count, so that it need not move with the particles.
@group(0) @binding(29) var<storage, read_write> rebirth_steps: array<u32>;

// `crowding` is the particle's number of neighbours, divided by `rebirth.neighbours`.
fn maybe_reborn(me: Particle, crowding: f32) -> Particle {
    var next = me;
    var random = random_stream(step_params.seed ^ rebirth.salt, me.id, step_state.step);
    if random_unit(&random) < rebirth.chance * crowding * crowding && step_params.probing == 0u {
        // The product can round up to the size itself.
        next.position = wrap_into(random_point(&random) * narrow(step_params.size), narrow(step_params.size));
        // It starts at the minimum speed, because the speed limit never speeds up a particle that is at rest.
        next.velocity = step_params.min_speed * random_direction(&random);
        rebirth_steps[me.id % step_params.count] = step_state.step;
    }
    return next;
}

fn maybe_reborn_among(me: Particle, neighbours: u32) -> Particle {
    return maybe_reborn(me, f32(neighbours) / rebirth.neighbours);
}
