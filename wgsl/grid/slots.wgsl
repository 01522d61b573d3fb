// Finds a point's slot in cell order, from the lists of `tally.wgsl` and the prefix sum of its counts.

@group(0) @binding(13) var<storage, read_write> grid_tallies: array<atomic<u32>>;
@group(0) @binding(14) var<storage, read> grid_links: array<vec2u>;

// Returns the slot of a point that is in a cell. It comes after the points in its cell that have a lower index, as in
// a stable sort. This also resets the cell's count to zero, ready for the next sort.
fn grid_slot(index: u32, cell: u32) -> u32 {
    let first = grid_starts[cell];
    let population = grid_starts[cell + 1u] - first;
    var other = atomicLoad(&grid_tallies[grid.total + cell]);
    atomicStore(&grid_tallies[cell], 0u);
    // Every search that reaches such a full cell stops early, so skip the quadratic cost of ordering it. Consecutive
    // numbers, modulo the population, still give each point a slot of its own.
    if population > grid.candidate_limit {
        return first + atomicAdd(&grid_tallies[grid.total + cell], 1u) % population;
    }
    var slot = first + u32(other < index);
    for (var left = population; left > 1u; left--) {
        other = grid_links[other].y;
        slot += u32(other < index);
    }
    return slot;
}
