// The kernels that count points from scratch. They are not needed while the kernel that moves the points also
// counts them.

const LANES = 256u;

@group(0) @binding(0) var<storage, read> points: array<vec4f>;

@compute @workgroup_size(LANES)
fn counts_clear(thread: Thread) {
    let cell = thread_index(thread, LANES);
    if cell < grid.total {
        atomicStore(&grid_tallies[cell], 0u);
    }
}

@compute @workgroup_size(LANES)
fn points_count(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < grid.count {
        grid_select_world(index);
        grid_count(index, narrow(points[index].xyz));
    }
}
