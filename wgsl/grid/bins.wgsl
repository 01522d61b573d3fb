// Counts the points of each cell and, once the counts are scanned, lists them cell by cell. The
// order within a cell is that of a race; `grid_slot` makes it repeatable.

const LANES = 256u;

@group(0) @binding(0) var<storage, read> points: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read> starts: array<u32>;
// Each point's cell, and how many came to that cell before it.
@group(0) @binding(3) var<storage, read_write> tickets: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> arrivals: array<u32>;

@compute @workgroup_size(LANES)
fn points_count(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < grid.count {
        grid_enter(index);
        var ticket = vec2(grid_key(narrow(points[index].xyz)), 0u);
        if ticket.x < grid.total {
            ticket.y = atomicAdd(&counts[ticket.x], 1u);
        }
        tickets[index] = ticket;
    }
}

// It leaves the counts at zero for the next time.
@compute @workgroup_size(LANES)
fn points_scatter(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < grid.count && tickets[index].x < grid.total {
        let ticket = tickets[index];
        arrivals[starts[ticket.x] + ticket.y] = index;
        if ticket.y == 0u {
            atomicStore(&counts[ticket.x], 0u);
        }
    }
}
