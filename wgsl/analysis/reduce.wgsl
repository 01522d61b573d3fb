// Sums sixteen numbers over the particles of each world, in a fixed order so that the sums repeat
// bit for bit. The host adds a file that has `fn term(slot: u32, thread: Thread) -> mat4x4f`.

const LANES = 256u;

struct Sizes {
    per_world: u32,
    // Workgroups to a world.
    parts: u32,
    worlds: u32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read_write> parts: array<mat4x4f>;
@group(0) @binding(2) var<storage, read_write> wholes: array<mat4x4f>;

var<workgroup> lanes: array<mat4x4f, LANES>;

// Lane 0 gets the sum over the workgroup. It is written without a loop, since a walk that has used
// up the software driver's iterations must still be reported.
fn add_lanes(lane: u32, own: mat4x4f) -> mat4x4f {
    lanes[lane] = own;
    add_quarters(lane, 64u);
    add_quarters(lane, 16u);
    add_quarters(lane, 4u);
    add_quarters(lane, 1u);
    return lanes[lane];
}

fn add_quarters(lane: u32, quarter: u32) {
    workgroupBarrier();
    if lane < quarter {
        lanes[lane] = (lanes[lane] + lanes[lane + quarter]) + (lanes[lane + 2u * quarter] + lanes[lane + 3u * quarter]);
    }
}

@compute @workgroup_size(LANES)
fn parts_sum(thread: Thread) {
    let part = group_index(thread);
    let world = part / sizes.parts;
    let index = part % sizes.parts * LANES + thread.lane;
    var own = mat4x4f();
    if world < sizes.worlds && index < sizes.per_world {
        own = term(world * sizes.per_world + index, thread);
    }
    let sum = add_lanes(thread.lane, own);
    if thread.lane == 0u && world < sizes.worlds {
        parts[part] = sum;
    }
}

@compute @workgroup_size(LANES)
fn wholes_sum(thread: Thread) {
    let world = min(group_index(thread), sizes.worlds - 1u);
    var own = mat4x4f();
    for (var part = thread.lane; part < sizes.parts; part += LANES) {
        own += parts[world * sizes.parts + part];
    }
    let sum = add_lanes(thread.lane, own);
    if thread.lane == 0u && world == group_index(thread) {
        wholes[world] = sum;
    }
}
