// The zone model of Couzin, Krause, James, Ruxton and Franks. A particle flees very close neighbours, aligns
// with near ones and approaches far ones, with a blind spot behind it. A narrow alignment zone gives a torus.

struct Fold {
    flee: Vector,
    align: Vector,
    approach: Vector,
}

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let direction = unit(other.offset);
    let distance = sqrt(other.distance_squared);
    if distance < params.repulsion {
        (*fold).flee -= direction;
    } else if dot(direction, unit(me.velocity)) >= cos(radians(params.view / 2.0)) {
        if distance < params.repulsion + params.orientation {
            (*fold).align += unit(other.velocity);
        } else {
            (*fold).approach += direction;
        }
    }
}

// Returns a velocity. The heading turns toward the desired direction by at most `turn` degrees a second.
fn finish(fold: Fold, me: Particle) -> Vector {
    let heading = unit(me.velocity);
    let social = select(unit(fold.align) + unit(fold.approach), fold.flee, any(fold.flee != Vector()));
    let desired = unit(unit(social + 1e-6 * heading) + params.noise * random_heading());
    let angle = min(acos(clamp(dot(heading, desired), -1.0, 1.0)), radians(params.turn) * step_params.dt);
    return params.speed * unit(cos(angle) * heading + sin(angle) * unit(desired - heading * dot(heading, desired)));
}
