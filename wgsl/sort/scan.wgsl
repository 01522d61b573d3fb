// An exclusive prefix sum in two kernels. `tiles_sum` sums each tile. In `tiles_scan`, each workgroup adds up the
// sums of the earlier tiles, and then scans its own tile. No workgroup ever waits for another.

const LANES = 256u;

struct Scan {
    // The length of the input, in vectors of four counts.
    length: u32,
    // The number of vectors that each lane handles in a tile.
    rounds: u32,
    // 1 if `tiles_sum` is skipped. Each workgroup then adds up all the counts before its tile directly.
    direct: u32,
}

@group(0) @binding(0) var<uniform> scan: Scan;
@group(0) @binding(1) var<storage, read> counts: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> tile_sums: array<u32>;
@group(0) @binding(3) var<storage, read_write> starts: array<vec4u>;

var<workgroup> earlier_tiles_sum: u32;
var<workgroup> round_sum: u32;

fn counts_at(index: u32) -> vec4u {
    return select(vec4(0u), counts[min(index, scan.length - 1u)], index < scan.length);
}

// This lane's part of the sum of the vectors from `first` up to `end`.
fn partial_sum(first: u32, end: u32, lane: u32) -> u32 {
    var sum = vec4(0u);
    for (var index = first + lane; index < end; index += LANES) {
        sum += counts_at(index);
    }
    return dot(sum, vec4(1u));
}

@compute @workgroup_size(LANES)
fn tiles_sum(thread: Thread) {
    let tile = group_index(thread);
    let lane_sum = partial_sum(tile * scan.rounds * LANES, (tile + 1u) * scan.rounds * LANES, thread.lane);
    let before = workgroup_exclusive_sum(thread.lane, vec2(lane_sum)).x;
    if thread.lane == LANES - 1u {
        tile_sums[tile] = before + lane_sum;
    }
}

@compute @workgroup_size(LANES)
fn tiles_scan(thread: Thread) {
    let tile = group_index(thread);
    let first = tile * scan.rounds * LANES;
    // This lane's part of the sum of all earlier tiles.
    var earlier = 0u;
    if scan.direct == 1u {
        earlier = partial_sum(0u, first, thread.lane);
    } else {
        for (var other = thread.lane; other < tile; other += LANES) {
            earlier += tile_sums[other];
        }
    }
    // `base` is the sum of all counts before the current round. The first round also adds up `earlier` across the
    // lanes, in the second component of the same workgroup scan.
    var base = 0u;
    for (var round = 0u; round < scan.rounds; round++) {
        let index = first + round * LANES + thread.lane;
        let loaded = counts_at(index);
        let sum = dot(loaded, vec4(1u));
        let before = workgroup_exclusive_sum(thread.lane, vec2(sum, earlier));
        if thread.lane == LANES - 1u {
            earlier_tiles_sum = before.y + earlier;
            round_sum = before.x + sum;
        }
        workgroupBarrier();
        base += earlier_tiles_sum;
        if index < scan.length {
            starts[index] = base + before.x + vec4(0u, loaded.x, loaded.x + loaded.y, sum - loaded.w);
        }
        base += round_sum;
        earlier = 0u;
    }
}
