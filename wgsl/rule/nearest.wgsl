// Boids that only follow their NEAREST nearest neighbours. This fold chooses them, and then gives them to the fold of
// boids.wgsl, whose names the host has prefixed with `boids_`.

// The neighbours that are chosen so far, in no order. They are outside the fold because FXC cannot index an array in a
// struct by a variable.
var<private> chosen_distances: array<f32, NEAREST>;
var<private> chosen_ids: array<u32, NEAREST>;
var<private> chosen_offsets: array<Vector, NEAREST>;
var<private> chosen_velocities: array<Vector, NEAREST>;

struct Fold {
    count: u32,
    // The place of the next neighbour to be chosen. Once the list is full, that is the place of the furthest one.
    place: u32,
    // The squared distance and the id that a neighbour must come before.
    distance: f32,
    id: u32,
}

// Equal distances go to the lower id.
fn comes_before(distance: f32, id: u32, other_distance: f32, other_id: u32) -> bool {
    return (distance < other_distance) | ((distance == other_distance) & (id < other_id));
}

fn start(me: Particle) -> Fold {
    return Fold(0u, 0u, 3e38, 0u);
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    if !comes_before(other.distance_squared, other.id, (*fold).distance, (*fold).id) {
        return;
    }
    let place = (*fold).place;
    chosen_distances[place] = other.distance_squared;
    chosen_ids[place] = other.id;
    chosen_offsets[place] = other.offset;
    chosen_velocities[place] = other.velocity;
    if (*fold).count + 1u < NEAREST {
        (*fold).count++;
        (*fold).place++;
        return;
    }
    var furthest = Fold(NEAREST, 0u, -1.0, 0u);
    for (var k = 0u; k < not_unrolled(NEAREST); k++) {
        if comes_before(furthest.distance, furthest.id, chosen_distances[k], chosen_ids[k]) {
            furthest = Fold(NEAREST, k, chosen_distances[k], chosen_ids[k]);
        }
    }
    *fold = furthest;
}

fn finish(fold: Fold, me: Particle) -> Vector {
    var sums = boids_start(me);
    // That fold expects the particle to visit itself.
    boids_visit(&sums, me, as_neighbour(me, Vector(), 0.0), true);
    for (var k = 0u; k < fold.count; k++) {
        var other = Neighbour();
        other.offset = chosen_offsets[k];
        other.distance_squared = chosen_distances[k];
        other.velocity = chosen_velocities[k];
        boids_visit(&sums, me, other, true);
    }
    return boids_finish(sums, me);
}
