// A liquid. The formulas are in src/rule/fluid.rs. A particle visits itself too, which adds its own share of the
// density, and no force.

// One minus the distance in radii.
fn nearness(other: Neighbour) -> f32 {
    return 1.0 - sqrt(other.distance_squared) * (1.0 / params.radius);
}

fn density_start(me: Particle) -> f32 {
    return 0.0;
}

fn density_visit(sum: ptr<function, f32>, me: Particle, other: Neighbour, is_neighbour: bool) {
    let near = nearness(other);
    let weight = (near * near) * (near * near) * (5.0 - 4.0 * near);
    if is_neighbour {
        *sum += weight;
    }
}

fn density_finish(sum: f32, me: Particle) {
    let density = sum / params.rest;
    set_density(density);
    set_pressure(params.sound_speed * params.sound_speed * max(density - 1.0, 0.0) / (density * density));
}

struct Fold {
    push: Vector,
    // Two factors of the viscous term, computed once in `start`.
    damping: f32,
    softening: f32,
}

fn start(me: Particle) -> Fold {
    return Fold(Vector(), params.viscosity * params.sound_speed * params.radius, params.radius * params.radius / 400.0);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    let near = nearness(other);
    let closing = max(dot(me.velocity - other.velocity, other.offset), 0.0);
    let viscous = (*fold).damping * closing / ((other.distance_squared + (*fold).softening) * (me.density + other.density));
    let strength = (me.pressure + other.pressure + viscous) * near * near * near;
    if is_neighbour {
        (*fold).push += strength * other.offset;
    }
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let spacing = params.spacing_fraction * params.radius;
    let stiffness = f32(step_params.boundary == BOUNCE) * pow(params.sound_speed / spacing, 2.0);
    let overlap_below = max(0.5 * spacing - me.position, Vector());
    let overlap_above = max(0.5 * spacing - (narrow(step_params.size) - me.position), Vector());
    return stiffness * (overlap_below - overlap_above) - 20.0 / (params.rest * params.radius * params.radius) * fold.push;
}
