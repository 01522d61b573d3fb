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

// The result of a search so far.
struct Tally {
    neighbours: f32,
    nearest_squared: f32,
}

fn tally_span(tally: ptr<function, Tally>, position: Vector, slot: u32, spans: GridSpans, crosses: bool) {
    for (var other = spans.first; other < spans.end; other++) {
        let offset = grid_offset(position, grid_points[other], crosses);
        let squared = select(dot(offset, offset), grid.radius_squared, other == slot);
        (*tally).neighbours += f32(squared < grid.radius_squared);
        (*tally).nearest_squared = min((*tally).nearest_squared, squared);
    }
}

// Joins the groups of the particles that are linked to `me`. Returns the counts of all its links (x), the stable ones
// (y), and those within one type (z). Only links to lower slots count, so that each is counted once.
fn follow_links(me: Particle, slot: u32) -> vec3f {
    let link_squared = linking.distance * linking.distance;
    var links = vec3(0.0);
    // The lowest known member of this particle's group.
    var member = slot;
    // The offset to the last linked particle. It starts too far away to be linked to any.
    var previous = Vector(3.0 * linking.distance);
    var spans = grid_spans_within(me.position, linking.distance);
    while grid_next_span(&spans) {
        for (var other = spans.first; other < min(spans.end, slot); other++) {
            let offset = grid_offset(me.position, grid_points[other], spans.crosses);
            if dot(offset, offset) < link_squared {
                let linked = particle_at(grid_points[other].w);
                let later = offset + (linked.velocity - me.velocity) * linking.horizon;
                links += vec3(1.0, f32(dot(later, later) < link_squared), f32(linked.species == me.species));
                // If `other` is linked to the previous one, their own threads join them. The margin is for rounding.
                let between = offset - previous;
                if dot(between, between) >= 0.999 * link_squared {
                    member = unite(member, other);
                }
                previous = offset;
            }
        }
    }
    return links;
}

fn term(slot: u32) -> mat4x4f {
    if !is_in_grid(slot) {
        return mat4x4f();
    }
    grid_select_world(slot);
    let me = particle_at(grid_points[slot].w);
    var tally = Tally(0.0, grid.radius_squared);
    var spans = grid_spans(me.position);
    while grid_next_span(&spans) {
        // Few spans cross the seam. With a constant, the loop for the others has no code for it.
        if spans.crosses {
            tally_span(&tally, me.position, slot, spans, true);
        } else {
            tally_span(&tally, me.position, slot, spans, false);
        }
    }
    var links = vec3(0.0);
    if !grid_exceeded_limit(spans) {
        links = follow_links(me, slot);
    }

    let outward = -widen(toward(me.position, centre_of(motions[grid_world])));
    let turning = cross(outward, widen(me.velocity)) / max(length(outward) * length(me.velocity), 1e-37);
    let has_any = f32(tally.neighbours > 0.0);
    let failed = f32(grid_exceeded_limit(spans) || loops_were_cut_short());
    let counts = vec4(tally.neighbours, sqrt(tally.nearest_squared) * has_any, has_any, failed);
    return mat4x4f(counts, vec4(links, 0.0), vec4(turning, 0.0), vec4(0.0));
}
