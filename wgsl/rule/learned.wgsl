// A learned rule with a spline. The formula is in src/nn/interaction.rs.

struct Fold {
    sums: Channels,
    count: f32,
    marks: vec3f,
    velocity: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold(Channels(), 0.0, landmarks(), me.velocity * scales.per_speed);
}

fn add_neighbour(fold: ptr<function, Fold>, me: Particle, other: Neighbour, other_type: u32) {
    let inverse = per_distance(other);
    let q = other.distance_squared * inverse * scales.per_radius;
    let dv = other.velocity * scales.per_speed - (*fold).velocity;
    let pair = network_type(me.species) * TYPES + other_type;
    let message = psi((*fold).marks, widen((*fold).velocity), pair, widen(other.offset * inverse), q, widen(dv));
    (*fold).sums = add_message((*fold).sums, message);
    (*fold).count += 1.0;
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    add_neighbour(fold, me, other, network_type(other.species));
}

fn finish(neighbours: Fold, me: Particle) -> Vector {
    var fold = neighbours;
    if sees_wall() {
        add_neighbour(&fold, me, wall_as_neighbour(me), PARTICLE_TYPES);
    }
    return rule_output(me, narrow(phi(widen(fold.velocity), with_gain(fold.sums), fold.count).output));
}
