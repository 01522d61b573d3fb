// The sums over each particle's neighbours. This pass also joins linked particles into groups.
//
// Column 0 holds the number of neighbours, the nearest distance, whether there is a neighbour, and whether the
// search was cut short. Column 1 holds the counts of links, and column 2 the rotation about the centre of mass.

// The sums of `motion.wgsl`.
@group(0) @binding(5) var<storage, read> motions: array<mat4x4f>;

fn centre_of(motion: mat4x4f) -> vec3f {
    if step_params.boundary == WRAP {
        return (atan2(motion[2].xyz, motion[1].xyz + 1e-30) / TAU + 0.5) * step_params.size;
    }
    return motion[1].xyz / dot(motion[3], vec4(1.0));
}

fn term(slot: u32) -> mat4x4f {
    if !is_in_grid(slot) {
        return mat4x4f();
    }
    grid_select_world(slot);
    let me = particle_at(grid_points[slot].w);
    var neighbours = 0.0;
    var nearest = grid.radius_squared;
    var spans = grid_spans(me.position);
    while grid_next_span(&spans) {
        for (var other = spans.first; other < spans.end; other++) {
            let offset = grid_offset(me.position, grid_points[other], spans.crosses);
            let squared = select(dot(offset, offset), grid.radius_squared, other == slot);
            neighbours += f32(squared < grid.radius_squared);
            nearest = min(nearest, squared);
        }
    }

    // Count all links (x), the stable ones (y), and those within one type (z). Only links to lower slots count, so
    // that each is counted once.
    var links = vec3(0.0);
    var root = slot;
    let link_squared = linking.distance * linking.distance;
    var near = grid_spans_within(me.position, linking.distance);
    while !grid_exceeded_limit(spans) && grid_next_span(&near) {
        for (var other = near.first; other < min(near.end, slot); other++) {
            let offset = grid_offset(me.position, grid_points[other], near.crosses);
            if dot(offset, offset) < link_squared {
                let linked = particle_at(grid_points[other].w);
                let later = offset + (linked.velocity - me.velocity) * linking.horizon;
                links += vec3(1.0, f32(dot(later, later) < link_squared), f32(linked.species == me.species));
                if atomicLoad(&groups[other].parent) != root {
                    root = unite(root, other);
                }
            }
        }
    }

    let outward = -widen(toward(me.position, centre_of(motions[grid_world])));
    let turning = cross(outward, widen(me.velocity)) / max(length(outward) * length(me.velocity), 1e-37);
    let has_any = f32(neighbours > 0.0);
    let failed = f32(grid_exceeded_limit(spans) || loops_were_cut_short());
    return mat4x4f(vec4(neighbours, sqrt(nearest) * has_any, has_any, failed), vec4(links, 0.0), vec4(turning, 0.0), vec4(0.0));
}
