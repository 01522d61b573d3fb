// Counts the points in each cell, and links the points of a cell into a list. The order of a list depends on the
// timing of the atomics, so `grid_slot` in `slots.wgsl` derives a deterministic order from it.

// The number of points in each cell, followed by the index of the point that was counted last in each cell. They
// share a buffer because a kernel may bind only eight.
@group(0) @binding(13) var<storage, read_write> grid_tallies: array<atomic<u32>>;
// For each point, its cell (x) and the point that was counted before it in that cell (y).
@group(0) @binding(14) var<storage, read_write> grid_links: array<vec2u>;

// Counts a point of the selected world.
fn grid_count(index: u32, position: Vector) {
    let cell = grid_key(position);
    var earlier = 0u;
    if cell < grid.total {
        atomicAdd(&grid_tallies[cell], 1u);
        // The first point of a cell gets a stale index. Nothing follows it, because a list is as long as the count.
        earlier = atomicExchange(&grid_tallies[grid.total + cell], index);
    }
    grid_links[index] = vec2(cell, earlier);
}
