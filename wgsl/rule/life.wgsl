// Particle Life. The formula is in src/rule/life.

// The attractions in row-major order, with one matrix for each world.
@group(0) @binding(31) var<storage, read> matrix: array<f32>;

struct Fold {
    sum: Vector,
    row: u32,
    // The coefficients of the force profile's two parts, the repulsive core and the tent. `start` computes them
    // once.
    core: f32,
    per_core: f32,
    middle: f32,
    per_half_width: f32,
}

fn start(me: Particle) -> Fold {
    let core = params.core * params.radius;
    let half_width = 0.5 * (params.radius - core);
    let row = (u32(grid_world) * params.types + me.species) * params.types;
    return Fold(Vector(), row, core, 1.0 / core, core + half_width, 1.0 / half_width);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let inverse = per_distance(other);
    let distance = other.distance_squared * inverse;
    let repulsion = distance * (*fold).per_core - 1.0;
    let tent = 1.0 - abs(distance - (*fold).middle) * (*fold).per_half_width;
    let force = select(matrix[(*fold).row + other.species] * tent, repulsion, distance < (*fold).core);
    (*fold).sum += other.offset * (force * inverse);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    return params.strength * params.radius * fold.sum;
}
