// What `lanes.wgsl` and `rank.wgsl` do, for adapters whose subgroups are 32 lanes in a row. Each
// subgroup ranks a run of the tile by itself, with no barrier. `holders` has its count of each digit.

var<workgroup> scan_teams: array<vec2u, WORDS>;

fn sum_before(lane: u32, value: vec2u) -> vec2u {
    var sum = subgroupExclusiveAdd(value);
    if lane % 32u == 31u {
        scan_teams[lane / 32u] = sum + value;
    }
    workgroupBarrier();
    for (var team = 0u; team < WORDS; team++) {
        sum += select(vec2(0u), scan_teams[team], team < lane / 32u);
    }
    return sum;
}

fn index_in_tile(lane: u32, round: u32) -> u32 {
    return (lane / 32u * ROUNDS + round) * 32u + lane % 32u;
}

// A bit for each lane of the subgroup that has the same digit.
fn equals_of(value: u32) -> u32 {
    var equals = ~0u;
    for (var bit = 1u; bit < DIGITS; bit *= 2u) {
        let is_set = (value & bit) != 0u;
        equals &= subgroupBallot(is_set).x ^ select(~0u, 0u, is_set);
    }
    return equals;
}

fn ranks_in_tile(lane: u32, pairs: ptr<function, array<vec2u, ROUNDS>>) -> array<u32, ROUNDS> {
    let own = lane / 32u * DIGITS;
    var ranks: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let value = digit_of((*pairs)[round].x);
        let equals = equals_of(value);
        let below = countOneBits(equals & ((1u << (lane % 32u)) - 1u));
        var earlier = 0u;
        if below == 0u {
            earlier = atomicAdd(&holders[own + value], countOneBits(equals));
        }
        ranks[round] = subgroupShuffle(earlier, firstTrailingBit(equals)) + below;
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
