// Sums sixteen numbers over the particles of each world, in a fixed order so that the sums repeat
// bit for bit. The host adds a file that has `fn term(slot: u32) -> mat4x4f`.

const LANES = 256u;

struct Sizes {
    per_world: u32,
    // The number of workgroups for each world.
    parts: u32,
    worlds: u32,
}

@group(0) @binding(0) var<uniform> sizes: Sizes;
@group(0) @binding(1) var<storage, read_write> parts: array<mat4x4f>;
@group(0) @binding(2) var<storage, read_write> totals: array<mat4x4f>;

// Each lane's sums, column by column. FXC takes minutes over a workgroup array of matrices.
var<workgroup> columns: array<vec4f, 4u * LANES>;

fn sums_of_lane(lane: u32) -> mat4x4f {
    return mat4x4f(columns[lane], columns[LANES + lane], columns[2u * LANES + lane], columns[3u * LANES + lane]);
}

fn set_sums_of_lane(lane: u32, sums: mat4x4f) {
    columns[lane] = sums[0];
    columns[LANES + lane] = sums[1];
    columns[2u * LANES + lane] = sums[2];
    columns[3u * LANES + lane] = sums[3];
}

// Sums over the workgroup, and returns the result in lane 0. It has no loop, because the software driver's limit on
// iterations may already be used up, and that failure must still be reported.
fn add_lanes(lane: u32, lane_sums: mat4x4f) -> mat4x4f {
    set_sums_of_lane(lane, lane_sums);
    add_quarters(lane, 64u);
    add_quarters(lane, 16u);
    add_quarters(lane, 4u);
    add_quarters(lane, 1u);
    return sums_of_lane(lane);
}

fn add_quarters(lane: u32, quarter: u32) {
    workgroupBarrier();
    if lane < quarter {
        let first_half = sums_of_lane(lane) + sums_of_lane(lane + quarter);
        let second_half = sums_of_lane(lane + 2u * quarter) + sums_of_lane(lane + 3u * quarter);
        set_sums_of_lane(lane, first_half + second_half);
    }
}

// The first pass: each workgroup sums the terms of its slots.
@compute @workgroup_size(LANES)
fn parts_sum(thread: Thread) {
    let part = group_index(thread);
    let world = part / sizes.parts;
    let index = part % sizes.parts * LANES + thread.lane;
    var lane_sums = mat4x4f();
    if world < sizes.worlds && index < sizes.per_world {
        lane_sums = term(world * sizes.per_world + index);
    }
    let sum = add_lanes(thread.lane, lane_sums);
    if thread.lane == 0u && world < sizes.worlds {
        parts[part] = sum;
    }
}

// The second pass: one workgroup for each world adds up that world's partial sums.
@compute @workgroup_size(LANES)
fn totals_sum(thread: Thread) {
    let world = min(group_index(thread), sizes.worlds - 1u);
    var lane_sums = mat4x4f();
    for (var part = thread.lane; part < sizes.parts; part += LANES) {
        lane_sums += parts[world * sizes.parts + part];
    }
    let sum = add_lanes(thread.lane, lane_sums);
    if thread.lane == 0u && world == group_index(thread) {
        totals[world] = sum;
    }
}
