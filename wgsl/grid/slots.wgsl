// Where a point goes in cell order, after the passes of `bins.wgsl`.

@group(0) @binding(13) var<storage, read> grid_tickets: array<vec2u>;
@group(0) @binding(14) var<storage, read> grid_arrivals: array<u32>;

// The slot of a finite point: after those of its cell that have a lower index, as in a stable sort.
fn grid_slot(index: u32) -> u32 {
    let ticket = grid_tickets[index];
    let first = grid_starts[ticket.x];
    let end = grid_starts[ticket.x + 1u];
    // Every walk in so full a cell gives up, so its order does not matter.
    if end - first > grid.allowance {
        return first + ticket.y;
    }
    var slot = first;
    for (var other = first; other < end; other++) {
        slot += u32(grid_arrivals[other] < index);
    }
    return slot;
}
