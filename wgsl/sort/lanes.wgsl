// An exclusive prefix sum across a workgroup of 256 lanes. Put a barrier between two calls of `workgroup_exclusive_sum`, because
// they share workgroup memory.

var<workgroup> scan_lanes: array<vec2u, 17 * 16>;
var<workgroup> scan_block_sums: array<vec2u, 16>;

// Returns the sum of `value` over all lanes before this one. The lanes form 16 blocks of 16. One lane scans each
// block serially, and then every lane adds the totals of the blocks before its own.
fn workgroup_exclusive_sum(lane: u32, value: vec2u) -> vec2u {
    // Each block is padded to 17 entries, so that the lanes that scan them use different memory banks.
    let padded_index = lane + lane / 16u;
    scan_lanes[padded_index] = value;
    workgroupBarrier();
    if lane < 16u {
        var sum = vec2(0u);
        for (var entry = 17u * lane; entry < 17u * lane + 16u; entry++) {
            let before = sum;
            sum += scan_lanes[entry];
            scan_lanes[entry] = before;
        }
        scan_block_sums[lane] = sum;
    }
    workgroupBarrier();
    var sum = scan_lanes[padded_index];
    for (var block = 0u; block < lane / 16u; block++) {
        sum += scan_block_sums[block];
    }
    return sum;
}
