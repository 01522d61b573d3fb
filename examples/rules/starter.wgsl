// A rule is a fold over a particle's neighbours. `Vector` has as many axes as the world.
// Save this file while the viewer runs, and it reloads with the particles where they are.

// The values that are summed over the neighbours.
struct Fold {
    count: f32,
    heading: Vector,
    push: Vector,
}

// Returns the initial sums. `me` has a position, a velocity, a species, an id and a memory.
fn start(me: Particle) -> Fold {
    return Fold();
}

// Runs once for each neighbour within `params.radius`. `other.offset` is the vector to it.
fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    let nearness = 1.0 - length(other.offset) / params.radius;
    (*fold).count += 1.0;
    (*fold).heading += other.velocity - me.velocity;
    (*fold).push -= unit(other.offset) * nearness;
}

// Returns the acceleration. `params` has each key that the scene lists under [sliders].
fn finish(fold: Fold, me: Particle) -> Vector {
    let others = max(fold.count, 1.0);
    return (params.follow * fold.heading + params.spread * fold.push) / others + params.jitter * random_heading();
}
