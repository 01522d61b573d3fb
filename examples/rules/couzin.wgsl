// The zones of Couzin, Krause, James, Ruxton and Franks: flee the nearest, align with the near, and
// approach the far, but see nothing behind. A narrow zone of alignment gives a torus.

struct Fold {
    flee: Vector,
    align: Vector,
    approach: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let way = unit(other.offset);
    let distance = sqrt(other.distance_squared);
    if distance < params.repulsion {
        (*fold).flee -= way;
    } else if dot(way, unit(me.velocity)) >= cos(radians(params.view / 2.0)) {
        if distance < params.repulsion + params.orientation {
            (*fold).align += unit(other.velocity);
        } else {
            (*fold).approach += way;
        }
    }
}

// Gives a velocity: the heading, turned toward the wish by at most `turn` degrees a second.
fn finish(fold: Fold, me: Particle) -> Vector {
    let heading = unit(me.velocity);
    let social = select(unit(fold.align) + unit(fold.approach), fold.flee, any(fold.flee != Vector()));
    let wish = unit(unit(social + 1e-6 * heading) + params.noise * random_heading());
    let angle = min(acos(clamp(dot(heading, wish), -1.0, 1.0)), radians(params.turn) * laws.dt);
    return params.speed * unit(cos(angle) * heading + sin(angle) * unit(wish - heading * dot(heading, wish)));
}
