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

fn add_neighbour(fold: ptr<function, Fold>, me: Particle, other: Neighbour, other_type: u32, is_neighbour: bool) {
    let inverse = per_distance(other);
    let q = other.distance_squared * inverse * scales.per_radius;
    let dv = other.velocity * scales.per_speed - (*fold).velocity;
    let pair = network_type(me.species) * TYPES + other_type;
    let message = psi((*fold).marks, widen((*fold).velocity), pair, widen(other.offset * inverse), q, widen(dv));
    // With an `if`, the compiler moves all the work above into it, and can no longer overlap that of several neighbours.
    let before = (*fold).sums;
    let after = add_message(before, message);
    (*fold).sums = Channels(select(before[0], after[0], is_neighbour), select(before[1], after[1], is_neighbour), select(before[2], after[2], is_neighbour));
    (*fold).count = select((*fold).count, (*fold).count + 1.0, is_neighbour);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
    // A batch of one, which a software adapter uses, has no work to overlap. There it is faster to skip the candidate.
    if BATCH > 1u || is_neighbour {
        add_neighbour(fold, me, other, network_type(other.species), is_neighbour);
    }
}

fn finish(neighbours: Fold, me: Particle) -> Vector {
    var fold = neighbours;
    if sees_wall(me) {
        add_neighbour(&fold, me, wall_as_neighbour(me), PARTICLE_TYPES, true);
    }
    return rule_output(me, narrow(phi(widen(fold.velocity), with_gain(fold.sums), fold.count).output));
}
