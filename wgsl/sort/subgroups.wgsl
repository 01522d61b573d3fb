// What `lanes.wgsl` and `rank.wgsl` do, in subgroups of any size whose lanes lie in a row. The host
// gives MIN_SUBGROUP and MAX_SUBGROUP, the sizes that the adapter may choose between.
//
// Each team of 32 lanes ranks a run of the tile by itself. `holders` has its count of each digit. A
// subgroup of 32 is a team and needs no barrier, and a wider one holds several teams. Narrower
// subgroups share a team, and take turns at its counts.

var<workgroup> subgroup_sums: array<vec2u, LANES / MIN_SUBGROUP>;

// A constant where the adapter has only one size, so that the loops below unroll.
fn known_size(subgroup_size: u32) -> u32 {
    return select(subgroup_size, MIN_SUBGROUP, MIN_SUBGROUP == MAX_SUBGROUP);
}

fn sum_before(lane: u32, value: vec2u) -> vec2u {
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

// A bit for each lane that has the same digit, among the `width` lanes in one `word` of a ballot.
fn equals_of(value: u32, word: u32, width: u32) -> u32 {
    var equals = ~0u >> (32u - width);
    for (var bit = 1u; bit < DIGITS; bit *= 2u) {
        let is_set = (value & bit) != 0u;
        equals &= subgroupBallot(is_set)[word] ^ select(~0u, 0u, is_set);
    }
    return equals;
}

fn ranks_in_tile(lane: u32, subgroup_size: u32, pairs: ptr<function, array<vec2u, ROUNDS>>) -> array<u32, ROUNDS> {
    let size = known_size(subgroup_size);
    // The lanes that are in both this subgroup and this team, and this lane's place among them.
    let width = min(size, 32u);
    let word = lane % size / 32u;
    let place = lane % width;
    let own = lane / 32u * DIGITS;
    var ranks: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let value = digit_of((*pairs)[round].x);
        let equals = equals_of(value, word, width);
        let below = countOneBits(equals & ((1u << place) - 1u));
        var earlier = 0u;
        for (var turn = 0u; turn < 32u / width; turn++) {
            if below == 0u && lane % 32u / width == turn {
                earlier = atomicAdd(&holders[own + value], countOneBits(equals));
            }
            if width < 32u {
                workgroupBarrier();
            }
        }
        ranks[round] = subgroupShuffle(earlier, 32u * word + firstTrailingBit(equals)) + below;
    }
    workgroupBarrier();
    var total = 0u;
    for (var team = 0u; team < WORDS; team++) {
        let count = atomicLoad(&holders[team * DIGITS + lane]);
        atomicStore(&holders[team * DIGITS + lane], total);
        total += count;
    }
    per_digit[lane] = total;
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        ranks[round] += atomicLoad(&holders[own + digit_of((*pairs)[round].x)]);
    }
    return ranks;
}

@compute @workgroup_size(LANES)
fn pairs_scatter(thread: Thread, @builtin(subgroup_size) subgroup_size: u32) {
    var pairs = load_tile(thread);
    let outside = counts_of(thread.lane, group_index(thread));
    clear_ranking(thread.lane);
    let ranks = ranks_in_tile(thread.lane, subgroup_size, &pairs);
    scatter_tile(thread, pairs, ranks, outside);
}
