// Draws a line between every two particles within the grid's radius. It fades as they part, and
// as they age. The host gives FULL_LINKS.

// A particle draws its first FULL_LINKS lines. As its count doubles after that, it draws half as many
// of the rest at twice the weight, so a dense cluster is as bright and its work is bounded.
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
    let seen = project(offset);
    let copies = copies_of(seen, grid.radius * seen.scale + 1.0);
    let count = copies.count.x * copies.count.y;
    if count == 0u {
        return;
    }
    let brush = brush_of(me, slot);
    // A thread of a third of the particle's radius, but never wider than a pixel and a half.
    let width = min(view.radius * seen.scale / 3.0, 1.5);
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
        let weight = 0.5 * shown * width * seen.clarity * (1.0 - sqrt(walk.distance_squared) / grid.radius);
        for (var copy = 0u; copy < select(0u, count, middle.scale > 0.0); copy++) {
            let start = copy_at(copies, copy);
            mark_line(start, start + middle.pixel - seen.pixel, brush, weight);
        }
    }
    if grid_gave_up(walk.spans) {
        atomicStore(&cut_short, 1u);
    }
    report_cut_loops();
}
