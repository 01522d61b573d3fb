// An exclusive prefix sum, in tiles: each is summed, then each adds up those before it and scans
// itself. No workgroup waits for another.

const LANES = 256u;

struct Scan {
    // In groups of four counts.
    length: u32,
    // A tile is this many rounds of a group to each lane.
    rounds: u32,
    // 1 if the tiles are not summed first, and each adds up all the counts before it.
    direct: u32,
}

@group(0) @binding(0) var<uniform> scan: Scan;
@group(0) @binding(1) var<storage, read> counts: array<vec4u>;
@group(0) @binding(2) var<storage, read_write> tile_sums: array<u32>;
@group(0) @binding(3) var<storage, read_write> starts: array<vec4u>;

var<workgroup> carried: u32;
var<workgroup> round_sum: u32;

fn counts_at(index: u32) -> vec4u {
    return select(vec4(0u), counts[min(index, scan.length - 1u)], index < scan.length);
}

// This lane's share of the counts in a range of groups.
fn share_of(first: u32, end: u32, lane: u32) -> u32 {
    var sum = vec4(0u);
    for (var index = first + lane; index < end; index += LANES) {
        sum += counts_at(index);
    }
    return dot(sum, vec4(1u));
}

@compute @workgroup_size(LANES)
fn tiles_sum(thread: Thread) {
    let tile = group_index(thread);
    let own = share_of(tile * scan.rounds * LANES, (tile + 1u) * scan.rounds * LANES, thread.lane);
    let before = sum_before(thread.lane, vec2(own)).x;
    if thread.lane == LANES - 1u {
        tile_sums[tile] = before + own;
    }
}

@compute @workgroup_size(LANES)
fn tiles_scan(thread: Thread) {
    let tile = group_index(thread);
    let first = tile * scan.rounds * LANES;
    var earlier = 0u;
    if scan.direct == 1u {
        earlier = share_of(0u, first, thread.lane);
    } else {
        for (var other = thread.lane; other < tile; other += LANES) {
            earlier += tile_sums[other];
        }
    }
    // The sum of all that came before this round. `earlier` joins it in the first.
    var base = 0u;
    for (var round = 0u; round < scan.rounds; round++) {
        let index = first + round * LANES + thread.lane;
        let own = counts_at(index);
        let sum = dot(own, vec4(1u));
        let before = sum_before(thread.lane, vec2(sum, earlier));
        if thread.lane == LANES - 1u {
            carried = before.y + earlier;
            round_sum = before.x + sum;
        }
        workgroupBarrier();
        base += carried;
        if index < scan.length {
            starts[index] = base + before.x + vec4(0u, own.x, own.x + own.y, sum - own.w);
        }
        base += round_sum;
        earlier = 0u;
    }
}
