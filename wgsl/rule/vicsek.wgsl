// Vicsek's model. The formula is in src/rule/vicsek.rs.

struct Fold {
    headings: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold(unit(me.velocity));
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    (*fold).headings += unit(other.velocity);
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let heading = select(unit(fold.headings), vec2(1.0, 0.0), all(fold.headings == Vector()));
    let turns = params.noise * (random() - 0.5) / TAU;
    // Whole turns are removed, which keeps the angle where `sin` and `cos` are accurate.
    let angle = TAU * (turns - round(turns));
    return params.speed * (cos(angle) * heading + sin(angle) * vec2(-heading.y, heading.x));
}
