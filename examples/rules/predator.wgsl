// The prey form schools, and pass an alarm on to each other. Predators chase until they tire.
// `memory.x` is a prey's fear, or a predator's weariness.

const PREY = 0u;

struct Fold {
    count: f32,
    school: Vector,
    // The sum of the directions to the other species. Nearer particles count for more.
    others: Vector,
    alarm: f32,
}

fn start(me: Particle) -> Fold {
    return Fold();
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let nearness = 1.0 - length(other.offset) / params.radius;
    if other.species != me.species {
        (*fold).others += unit(other.offset) * nearness;
        (*fold).alarm = 1.0;
    } else if nearness > 0.6 {
        (*fold).count += 1.0;
        (*fold).school += 6.0 * (other.velocity - me.velocity) + unit(other.offset) * (3.0 - 4.6 * nearness);
        (*fold).alarm = max((*fold).alarm, params.rumour * other.memory.x);
    }
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let heading = unit(me.velocity);
    if me.species == PREY {
        let fear = max(0.96 * me.memory.x, fold.alarm);
        remember(vec4(fear, 0.0, 0.0, 0.0));
        let pace = 4.0 * (heading * mix(0.12, 0.4, fear) - me.velocity);
        return fold.school / max(fold.count, 1.0) - params.flee * unit(fold.others) + pace;
    }
    let weariness = fract(me.memory.x + 0.008 * random());
    remember(vec4(weariness, 0.0, 0.0, 0.0));
    return params.chase * unit(fold.others) + 3.0 * (heading * select(0.55, 0.15, weariness > 0.6) - me.velocity);
}
