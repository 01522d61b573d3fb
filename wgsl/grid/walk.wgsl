// Visits every point within the radius of a centre:
//
//     var walk = grid_walk(centre);
//     while grid_next(&walk) { ... walk.index, walk.offset, walk.distance_squared ... }

// Each point's position and index, in cell order.
@group(0) @binding(12) var<storage, read> grid_points: array<vec4u>;

struct GridWalk {
    // The point that was found: its index in the caller's buffer, and the shortest offset from the centre to it.
    index: u32,
    offset: Vector,
    distance_squared: f32,

    centre: Vector,
    spans: GridSpans,
}

fn grid_walk(centre: Vector) -> GridWalk {
    var walk: GridWalk;
    if is_finite(centre) {
        walk.centre = grid_wrap(centre);
        walk.spans = grid_spans(walk.centre);
    } else {
        // The last row is before the first, so the search finds nothing.
        walk.spans.high = vec2(-1);
    }
    return walk;
}

fn grid_offset(centre: Vector, point: vec4u, crosses: bool) -> Vector {
    let position = narrow(bitcast<vec3f>(point.xyz));
    if crosses {
        return shortest_offset(centre, position, narrow(grid.size));
    }
    return position - centre;
}

// Advances to the next point within the radius. Returns false if there are no more.
fn grid_next(walk: ptr<function, GridWalk>) -> bool {
    var spans = (*walk).spans;
    var found = false;
    while !found {
        if spans.first >= spans.end {
            if !grid_next_span(&spans) {
                break;
            }
            continue;
        }
        let point = grid_points[spans.first];
        spans.first++;
        let offset = grid_offset((*walk).centre, point, spans.crosses);
        (*walk).index = point.w;
        (*walk).offset = offset;
        (*walk).distance_squared = dot(offset, offset);
        found = (*walk).distance_squared < grid.radius_squared;
    }
    (*walk).spans = spans;
    return found;
}
