// The forces outside the rule. `src/engine/forces.rs` has their formulas.

struct Attractor {
    position: vec3f,
    strength: f32,
    min_distance: f32,
    follows: u32,
}

// A plane wave that pushes at right angles to its own direction, and so has no divergence.
struct Eddy {
    // The wave vector, in turns per unit of distance.
    wave: vec3f,
    // The phase and the rate are in fixed point, with 2^32 to a turn, so that they wrap exactly.
    phase: u32,
    push: vec3f,
    rate: u32,
}

struct Forces {
    gravity: vec3f,
    drag: f32,
    wind: vec3f,
    wind_rate: u32,
    wind_phase: u32,
    attractor_count: u32,
    eddy_count: u32,
    // 0 if all of these forces are zero, so that they can be skipped.
    is_active: u32,
    attractors: array<Attractor, 8>,
    eddies: array<Eddy, 16>,
}

@group(0) @binding(26) var<uniform> forces: Forces;

// The sine of a phase that advances by `rate` in each step, plus an offset of `turns`.
fn oscillation(phase: u32, rate: u32, turns: f32) -> f32 {
    let all_turns = f32((phase + (step_state.step - 1u) * rate) >> 8u) * 0x1p-24f + turns;
    return sin(TAU * (all_turns - round(all_turns)));
}

// The acceleration from gravity, wind, drag, attractors and curl noise.
fn environment_forces(me: Particle) -> Vector {
    var acceleration = narrow(forces.gravity + forces.wind * oscillation(forces.wind_phase, forces.wind_rate, 0.0));
    acceleration -= forces.drag * me.velocity;
    for (var index = 0u; index < forces.attractor_count; index++) {
        let attractor = forces.attractors[index];
        let offset = toward(me.position, select(attractor.position, step_state.pointer, attractor.follows == 1u));
        let inverse = 1.0 / max(length(offset), attractor.min_distance);
        acceleration += offset * inverse * (attractor.strength * inverse * inverse);
    }
    for (var index = 0u; index < forces.eddy_count; index++) {
        let eddy = forces.eddies[index];
        acceleration += narrow(eddy.push) * oscillation(eddy.phase, eddy.rate, dot(narrow(eddy.wave), me.position));
    }
    return acceleration;
}

// strength * r0^2 / (distance^2 + r0^2), along `offset`.
fn soft_pull(offset: Vector, strength: f32, radius: f32) -> Vector {
    let squared = dot(offset, offset);
    return offset * inverseSqrt(max(squared, 1e-37)) * strength * (radius * radius / (squared + radius * radius));
}

// The total acceleration from everything except the rule.
fn outside_forces(me: Particle) -> Vector {
    let position = me.position;
    var acceleration = Vector();
    if forces.is_active == 1u {
        acceleration = environment_forces(me);
    }
    if step_params.containment_strength != 0.0 {
        let offset = toward(position, step_params.containment_centre);
        let distance = length(offset);
        if distance > step_params.containment_radius {
            acceleration += offset * (step_params.containment_strength * (distance - step_params.containment_radius) / distance);
        }
    }
    if step_params.driver_strength != 0.0 {
        acceleration += soft_pull(toward(position, step_state.driver), step_params.driver_strength, step_params.driver_radius);
    }
    if brush.strength != 0.0 {
        acceleration += soft_pull(toward_brush(position), brush.strength, brush.radius);
    }
    return acceleration;
}
