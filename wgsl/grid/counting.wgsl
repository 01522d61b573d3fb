// The kernels of the counting sort. `points_count` counts the points in each cell. After a prefix sum of the counts,
// `points_scatter` lists the points cell by cell. The order within a cell depends on the timing of the atomics, so
// `grid_slot` in `slots.wgsl` derives a deterministic order from the list.

const LANES = 256u;

@group(0) @binding(0) var<storage, read> points: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> counts: array<atomic<u32>>;
@group(0) @binding(2) var<storage, read> starts: array<u32>;
// For each point, its cell (x) and the number of points that were counted in that cell before it (y).
@group(0) @binding(3) var<storage, read_write> tickets: array<vec2u>;
// The indices of the points, grouped by cell.
@group(0) @binding(4) var<storage, read_write> arrivals: array<u32>;

@compute @workgroup_size(LANES)
fn points_count(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < grid.count {
        grid_select_world(index);
        var ticket = vec2(grid_key(narrow(points[index].xyz)), 0u);
        if ticket.x < grid.total {
            ticket.y = atomicAdd(&counts[ticket.x], 1u);
        }
        tickets[index] = ticket;
    }
}

// Also resets the counts to zero, ready for the next sort.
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
