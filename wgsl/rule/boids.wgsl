// Reynolds' boids. The formula is in src/rule/boids.rs.

struct Fold {
    count: f32,
    offsets: Vector,
    velocities: Vector,
    crowding: Vector,
    // Squared distances, computed once in `start`.
    too_near: f32,
    nearest: f32,
}

fn start(me: Particle) -> Fold {
    var fold = Fold();
    let too_near = params.separation_fraction * params.radius;
    let nearest = params.min_distance_fraction * params.radius;
    fold.too_near = too_near * too_near;
    fold.nearest = nearest * nearest;
    return fold;
}

// The two `if`s are short and not nested, so they compile to predicated instructions and not to branches.
fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    if is_neighbour {
        (*fold).count += 1.0;
        (*fold).offsets += other.offset;
        (*fold).velocities += other.velocity;
    }
    let push = 1.0 / max(other.distance_squared, (*fold).nearest);
    if is_neighbour & (other.distance_squared < (*fold).too_near) {
        (*fold).crowding += other.offset * push;
    }
}

// The particle has visited itself too, which added only to the count and the velocities.
fn finish(fold: Fold, me: Particle) -> Vector {
    let count = fold.count - 1.0;
    if count == 0.0 {
        return Vector();
    }
    return params.alignment * ((fold.velocities - me.velocity) / count - me.velocity)
        + params.cohesion * fold.offsets / count
        - params.separation * fold.crowding;
}
