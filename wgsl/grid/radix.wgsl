// The kernels around the radix sort. Before it, `points_hash` computes each point's cell key. After it, `cells_find`
// finds the first slot of each cell, and `points_gather` copies the positions into cell order.

const LANES = 256u;

// The layout of the positions in their buffer, in floats.
struct Placement {
    stride: u32,
    offset: u32,
}

@group(0) @binding(0) var<uniform> placement: Placement;
@group(0) @binding(1) var<storage, read> positions: array<f32>;
@group(0) @binding(2) var<storage, read_write> keys: array<u32>;
@group(0) @binding(3) var<storage, read_write> indices: array<u32>;
@group(0) @binding(4) var<storage, read> sorted_keys: array<u32>;
@group(0) @binding(5) var<storage, read> order: array<u32>;
@group(0) @binding(6) var<storage, read_write> starts: array<u32>;
@group(0) @binding(7) var<storage, read_write> points: array<vec4u>;

fn position_of(index: u32) -> Vector {
    let first = index * placement.stride + placement.offset;
    // In 2D the third component reads y again, to stay within the record, and `narrow` drops it.
    return narrow(vec3(positions[first], positions[first + 1u], positions[first + AXES - 1u]));
}

@compute @workgroup_size(LANES)
fn points_hash(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= grid.count {
        return;
    }
    grid_select_world(index);
    keys[index] = grid_key(position_of(index));
    indices[index] = index;
}

// Finds each cell's first slot by a binary search, which takes the same time however the points are distributed.
@compute @workgroup_size(LANES)
fn cells_find(thread: Thread) {
    let cell = thread_index(thread, LANES);
    if cell > grid.total {
        return;
    }
    var low = 0u;
    var high = grid.count;
    while low < high {
        let middle = (low + high) / 2u;
        if sorted_keys[middle] < cell {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    starts[cell] = low;
}

// Copies each position, with its index, into cell order.
@compute @workgroup_size(LANES)
fn points_gather(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < grid.count {
        let index = order[slot];
        var position = position_of(index);
        if is_finite(position) {
            position = grid_wrap(position);
        }
        points[slot] = vec4(bitcast<vec3u>(widen(position)), index);
    }
}
