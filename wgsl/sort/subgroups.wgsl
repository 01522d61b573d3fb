// The subgroup version of `lanes.wgsl` and `rank.wgsl`. It works for any subgroup size, provided that a subgroup's
// lanes are consecutive. The host defines MIN_SUBGROUP and MAX_SUBGROUP, the range of sizes that the driver may use.
//
// Each block of 32 lanes ranks a contiguous part of the tile on its own, and keeps its count of each digit in
// `scratch`. A subgroup of 32 lanes is exactly one block and needs no barrier. A wider subgroup holds several blocks.
// Narrower subgroups share a block, and take turns to update its counts.

var<workgroup> subgroup_sums: array<vec2u, LANES / MIN_SUBGROUP>;

// Returns the subgroup size. It is a constant if the adapter has only one size, so that the loops below unroll.
fn known_size(subgroup_size: u32) -> u32 {
    return select(subgroup_size, MIN_SUBGROUP, MIN_SUBGROUP == MAX_SUBGROUP);
}

// Returns the sum of `value` over all lanes of the workgroup before this one.
fn workgroup_exclusive_sum(lane: u32, value: vec2u) -> vec2u {
    let size = known_size(subgroupAdd(1u));
    var sum = subgroupExclusiveAdd(value);
    if lane % size == size - 1u {
        subgroup_sums[lane / size] = sum + value;
    }
    workgroupBarrier();
    for (var other = 0u; other < LANES / size; other++) {
        sum += select(vec2(0u), subgroup_sums[other], other < lane / size);
    }
    return sum;
}

fn index_in_tile(lane: u32, round: u32) -> u32 {
    return (lane / 32u * ROUNDS + round) * 32u + lane % 32u;
}

// Returns a mask of the lanes whose digit equals `value`, among the `width` lanes in one `word` of a ballot. It takes
// one ballot for each bit of the digit, and keeps the lanes that agree on every bit.
fn match_mask(value: u32, word: u32, width: u32) -> u32 {
    var matches = ~0u >> (32u - width);
    for (var bit = 1u; bit < DIGITS; bit *= 2u) {
        let is_set = (value & bit) != 0u;
        matches &= subgroupBallot(is_set)[word] ^ select(~0u, 0u, is_set);
    }
    return matches;
}

// For each of this lane's keys, returns the number of earlier keys in the tile that have the same digit.
fn ranks_in_tile(lane: u32, subgroup_size: u32, pairs: ptr<function, array<vec2u, ROUNDS>>) -> array<u32, ROUNDS> {
    let size = known_size(subgroup_size);
    // `width` is the number of lanes that are in both this subgroup and this block.
    let width = min(size, 32u);
    let word = lane % size / 32u;
    let lane_in_word = lane % width;
    let block_counts = lane / 32u * DIGITS;
    var ranks: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let value = digit_of((*pairs)[round].x);
        let matches = match_mask(value, word, width);
        let matches_below = countOneBits(matches & ((1u << lane_in_word) - 1u));
        // The first lane with each digit updates the block's count, and shares the old count with the others.
        var earlier = 0u;
        for (var turn = 0u; turn < 32u / width; turn++) {
            if matches_below == 0u && lane % 32u / width == turn {
                earlier = atomicAdd(&scratch[block_counts + value], countOneBits(matches));
            }
            if width < 32u {
                workgroupBarrier();
            }
        }
        ranks[round] = subgroupShuffle(earlier, 32u * word + firstTrailingBit(matches)) + matches_below;
    }
    workgroupBarrier();
    // Each lane scans one digit's counts over the blocks, to turn ranks within a block into ranks within the tile.
    var total = 0u;
    for (var block = 0u; block < WORDS; block++) {
        let count = atomicLoad(&scratch[block * DIGITS + lane]);
        atomicStore(&scratch[block * DIGITS + lane], total);
        total += count;
    }
    per_digit[lane] = total;
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        ranks[round] += atomicLoad(&scratch[block_counts + digit_of((*pairs)[round].x)]);
    }
    return ranks;
}

@compute @workgroup_size(LANES)
fn pairs_scatter(thread: Thread, @builtin(subgroup_size) subgroup_size: u32) {
    var pairs = load_tile(thread);
    let global_counts = counts_of(thread.lane, group_index(thread));
    clear_ranking(thread.lane);
    let ranks = ranks_in_tile(thread.lane, subgroup_size, &pairs);
    scatter_tile(thread, pairs, ranks, global_counts);
}
