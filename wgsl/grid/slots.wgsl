// Finds a point's slot in cell order, from the output of `counting.wgsl`.

@group(0) @binding(13) var<storage, read> grid_cell_ranks: array<vec2u>;
@group(0) @binding(14) var<storage, read> grid_arrivals: array<u32>;

// Returns the slot of a finite point. It comes after the points in its cell that have a lower index, as in a stable
// sort.
fn grid_slot(index: u32) -> u32 {
    let ticket = grid_cell_ranks[index];
    let first = grid_starts[ticket.x];
    let end = grid_starts[ticket.x + 1u];
    // Every search that reaches such a full cell stops early, so skip the quadratic cost of ordering it.
    if end - first > grid.candidate_limit {
        return first + ticket.y;
    }
    var slot = first;
    for (var other = first; other < end; other++) {
        slot += u32(grid_arrivals[other] < index);
    }
    return slot;
}
