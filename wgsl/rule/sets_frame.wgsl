// Finds the neighbours and the frame of a particle, for a learned rule with perceptrons. The host defines PLAIN.

const MIN_LENGTH_SQUARED = 1e-12;

// A queue is not filled further once it has this many neighbours.
const QUEUED_NEIGHBOURS = 96u;
// This stands in the queue for the nearest point of the wall.
const WALL_SLOT = ~0u;

// The slots of some of the particle's neighbours. In the engine's loop, a thread would wait while the others ran psi on
// candidates that are not its neighbours. With a queue, all the threads run psi together.
var<private> neighbour_queue: array<u32, QUEUED_NEIGHBOURS + BATCH>;

struct Search {
    spans: GridSpans,
    is_wall_left: bool,
    is_done: bool,
}

fn new_search(me: Particle) -> Search {
    return Search(grid_spans(me.position), sees_wall(me), false);
}

fn as_neighbour_of(me: Particle, other: Particle) -> Neighbour {
    var offset = other.position - me.position;
    if GRID_WRAPS {
        offset = shortest_offset(me.position, other.position, narrow(grid.size));
    }
    var neighbour = as_neighbour(other, offset, dot(offset, offset));
    neighbour.species = network_type(other.species);
    return neighbour;
}

fn is_neighbour_of(me: Particle, other: Particle) -> bool {
    return (as_neighbour_of(me, other).distance_squared < grid.radius_squared) & (other.id != me.id);
}

// Replaces the queue with the next neighbours, and returns how many those are.
fn queue_neighbours(search: ptr<function, Search>, me: Particle) -> u32 {
    var spans = (*search).spans;
    var queued = u32((*search).is_wall_left);
    var is_done = false;
    neighbour_queue[0] = WALL_SLOT;
    while !is_done & (queued < QUEUED_NEIGHBOURS) {
        if spans.first >= spans.end {
            is_done = !grid_next_span(&spans);
        }
        while !is_done & (spans.first < spans.end) & (queued < QUEUED_NEIGHBOURS) {
            let others = load_batch(spans.first);
            for (var k = 0u; k < BATCH; k++) { neighbour_queue[queued] = spans.first + k; queued += u32(is_neighbour_of(me, others[k]) & (spans.first + k < spans.end)); } // unrolled
            spans.first += BATCH;
        }
    }
    *search = Search(spans, false, is_done);
    return queued;
}

fn queued_neighbour(me: Particle, index: u32) -> Neighbour {
    let slot = neighbour_queue[index];
    if HAS_WALL && slot == WALL_SLOT {
        return wall_as_neighbour(me);
    }
    return as_neighbour_of(me, sorted_particle(slot));
}

// Two weighted sums of the offsets to the neighbours, in radii.
fn neighbour_centres(me: Particle) -> mat2x3f {
    var centres = mat2x3f();
    var search = new_search(me);
    while !search.is_done {
        let queued = queue_neighbours(&search, me);
        for (var index = 0u; index < queued; index++) {
            let in_radii = widen(queued_neighbour(me, index).offset) * scales.per_radius;
            let weight = 1.0 - dot(in_radii, in_radii);
            centres += mat2x3f(weight * in_radii, weight * weight * in_radii);
        }
    }
    return centres;
}

// The direction of the part of `v` that is across `ahead`, or `fallback` if that part is tiny.
fn direction_across(ahead: vec3f, v: vec3f, fallback: vec3f) -> vec3f {
    let part = v - ahead * dot(v, ahead);
    if dot(part, part) > 1e-6 * dot(v, v) + MIN_LENGTH_SQUARED {
        return normalize(part);
    }
    return fallback;
}

// The columns point ahead, to the left and up.
fn frame_of(me: Particle, velocity: vec3f) -> mat3x3f {
    let x = vec3(1.0, 0.0, 0.0);
    let y = vec3(0.0, 1.0, 0.0);
    let z = vec3(0.0, 0.0, 1.0);
    if PLAIN {
        return mat3x3f(x, y, z);
    }
    let moves = dot(velocity, velocity) > MIN_LENGTH_SQUARED;
    var centres = mat2x3f();
    if AXES == 3 || !moves {
        centres = neighbour_centres(me);
    }
    let toward_centre = select(x, centres[0], dot(centres[0], centres[0]) > MIN_LENGTH_SQUARED);
    let ahead = normalize(select(toward_centre, velocity, moves));
    if AXES == 2 {
        return mat3x3f(ahead, cross(z, ahead), z);
    }
    let left = direction_across(ahead, centres[0], direction_across(ahead, centres[1], direction_across(ahead, y, x)));
    return mat3x3f(ahead, left, cross(ahead, left));
}
