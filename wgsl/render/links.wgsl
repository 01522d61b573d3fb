// Draws a line between every two particles within the grid's radius. A line fades as they move apart and as they
// age. The host defines FULL_LINKS.

// A particle draws all of its first FULL_LINKS lines. Each time its count doubles after that, it draws half as many
// of the rest at twice the weight. A dense cluster thus keeps its brightness at a bounded cost.
fn link_spacing(earlier_links: u32) -> u32 {
    return 1u << (32u - countLeadingZeros(earlier_links / FULL_LINKS));
}

@compute @workgroup_size(LANES)
fn links_draw(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= view.count {
        return;
    }
    let me = particle_at(slot);
    if !is_alive(me) {
        return;
    }
    let offset = from_centre(me.position);
    let projected = project(offset);
    let copies = copies_of(projected, grid.radius * projected.scale + 1.0);
    let count = copies.count.x * copies.count.y;
    if count == 0u {
        return;
    }
    let paint = paint_of(me, slot);
    // The line's width is a third of the particle's radius, but at most 1.5 pixels.
    let width = min(view.radius * projected.scale / 3.0, 1.5);
    var walk = grid_walk(me.position);
    let own_visibility = visibility(me);
    for (var link = 0u; grid_next(&walk); link++) {
        let spacing = link_spacing(link);
        if link % spacing != 0u {
            continue;
        }
        // Each particle draws its own half, in its own colour.
        let middle = project(offset + 0.5 * widen(walk.offset));
        let shown = 0.5 * (own_visibility + visibility(particle_at(walk.index))) * f32(spacing);
        let weight = 0.5 * shown * width * projected.clarity * (1.0 - sqrt(walk.distance_squared) / grid.radius);
        for (var copy = 0u; copy < select(0u, count, middle.scale > 0.0); copy++) {
            let start = copy_at(copies, copy);
            splat_line(start, start + middle.pixel - projected.pixel, paint, weight);
        }
    }
    if grid_exceeded_limit(walk.spans) {
        atomicStore(&cut_short, 1u);
    }
    report_cut_loops();
}
