// Ranks a tile's keys in plain WebGPU, a round of one key to each lane at a time. `holders` has, for
// each digit, a bit for each lane that holds it in this round.

fn index_in_tile(lane: u32, round: u32) -> u32 {
    return round * LANES + lane;
}

// A key's rank among its equals in the tile, given that all the lanes call it for each round.
// It is the number in earlier rounds, and the number of holders' bits below its own.
fn rank_in_tile(lane: u32, value: u32) -> u32 {
    let own_word = lane / 32u;
    let own_bit = 1u << (lane % 32u);
    atomicOr(&holders[own_word * DIGITS + value], own_bit);
    workgroupBarrier();
    var below = 0u;
    var equals = 0u;
    for (var word = 0u; word < WORDS; word++) {
        let bits = atomicLoad(&holders[word * DIGITS + value]);
        if word == own_word {
            below = equals + countOneBits(bits & (own_bit - 1u));
        }
        equals += countOneBits(bits);
    }
    let rank = per_digit[value] + below;
    workgroupBarrier();
    atomicStore(&holders[own_word * DIGITS + value], 0u);
    if below + 1u == equals {
        per_digit[value] = rank + 1u;
    }
    workgroupBarrier();
    return rank;
}

fn ranks_in_tile(lane: u32, pairs: ptr<function, array<vec2u, ROUNDS>>) -> array<u32, ROUNDS> {
    var ranks: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        ranks[round] = rank_in_tile(lane, digit_of((*pairs)[round].x));
    }
    return ranks;
}

@compute @workgroup_size(LANES)
fn pairs_scatter(thread: Thread) {
    var pairs = load_tile(thread);
    let outside = counts_of(thread.lane, group_index(thread));
    clear_ranking(thread.lane);
    let ranks = ranks_in_tile(thread.lane, &pairs);
    scatter_tile(thread, pairs, ranks, outside);
}
