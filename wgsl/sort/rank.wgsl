// Ranks a tile's keys without subgroups. In each round, every lane ranks one key. For each digit, `scratch` holds a
// bit mask of the lanes whose key has that digit in the current round.

fn index_in_tile(lane: u32, round: u32) -> u32 {
    return round * LANES + lane;
}

// Returns the number of earlier keys in the tile that have the digit `value`. That is the count from earlier rounds,
// plus the number of mask bits below this lane's bit. All lanes must call it in every round.
fn rank_in_tile(lane: u32, value: u32) -> u32 {
    let own_word = lane / 32u;
    let own_bit = 1u << (lane % 32u);
    atomicOr(&scratch[own_word * DIGITS + value], own_bit);
    workgroupBarrier();
    var matches_below = 0u;
    var matches = 0u;
    for (var word = 0u; word < WORDS; word++) {
        let bits = atomicLoad(&scratch[word * DIGITS + value]);
        if word == own_word {
            matches_below = matches + countOneBits(bits & (own_bit - 1u));
        }
        matches += countOneBits(bits);
    }
    let rank = per_digit[value] + matches_below;
    workgroupBarrier();
    atomicStore(&scratch[own_word * DIGITS + value], 0u);
    // The last lane with this digit updates its count for the next round.
    if matches_below + 1u == matches {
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
    let global_counts = counts_of(thread.lane, group_index(thread));
    clear_ranking(thread.lane);
    let ranks = ranks_in_tile(thread.lane, &pairs);
    scatter_tile(thread, pairs, ranks, global_counts);
}
