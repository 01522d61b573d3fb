// Finds the neighbours and the frame of a particle, for a learned rule with perceptrons. The host defines PLAIN.

const MIN_LENGTH_SQUARED = 1e-12;

struct Search {
    spans: GridSpans,
    is_wall_left: bool,
}

struct Found {
    exists: bool,
    other: Neighbour,
}

fn new_search(me: Particle) -> Search {
    return Search(grid_spans(me.position), sees_wall(me));
}

// The engine's loop would make a thread wait while the others run psi on candidates that are not its neighbours. With
// a search of its own, each thread goes on to its next neighbour first.
fn next_neighbour(search: ptr<function, Search>, me: Particle) -> Found {
    if HAS_WALL && (*search).is_wall_left {
        (*search).is_wall_left = false;
        return Found(true, wall_as_neighbour(me));
    }
    var spans = (*search).spans;
    var found = Found();
    while !found.exists {
        if spans.first >= spans.end {
            if !grid_next_span(&spans) {
                break;
            }
            continue;
        }
        let other = sorted_particle(spans.first);
        spans.first++;
        let offset = select(other.position - me.position, shortest_offset(me.position, other.position, narrow(grid.size)), spans.crosses);
        found.other = as_neighbour(other, offset, dot(offset, offset));
        found.other.species = network_type(other.species);
        found.exists = found.other.distance_squared < grid.radius * grid.radius && other.id != me.id;
    }
    (*search).spans = spans;
    if !found.exists {
        return Found();
    }
    return found;
}

// Two weighted sums of the offsets to the neighbours, in radii.
fn neighbour_centres(me: Particle) -> mat2x3f {
    var centres = mat2x3f();
    var search = new_search(me);
    loop {
        let found = next_neighbour(&search, me);
        if !found.exists {
            break;
        }
        let in_radii = widen(found.other.offset) * scales.per_radius;
        let weight = 1.0 - dot(in_radii, in_radii);
        centres += mat2x3f(weight * in_radii, weight * weight * in_radii);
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
