// The built-in boids, as a user would write them.

struct Fold {
    count: f32,
    offsets: Vector,
    velocities: Vector,
    crowding: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold();
}

// This is the flat form of `visit`, which is faster. It also runs for particles that are not neighbours.
fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    if is_neighbour {
        (*fold).count += 1.0;
        (*fold).offsets += other.offset;
        (*fold).velocities += other.velocity;
    }
    let too_near = 0.25 * params.radius;
    let nearest = 0.05 * params.radius;
    let push = 1.0 / max(other.distance_squared, nearest * nearest);
    if is_neighbour & (other.distance_squared < too_near * too_near) {
        (*fold).crowding += other.offset * push;
    }
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let follow = params.alignment * (fold.velocities - fold.count * me.velocity) + params.cohesion * fold.offsets;
    return follow / max(fold.count, 1.0) - params.separation * fold.crowding;
}
