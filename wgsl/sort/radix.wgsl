// One pass of a stable radix sort: count each tile's digits, scan the counts, then scatter.
// No workgroup ever waits for another. The host gives ROUNDS and MOST_UNSCANNED_TILES, and adds
// `sum_before` and the kernel `pairs_scatter`. That gives each tile a workgroup, which finds each key's
// rank among its equals, leaves their counts in `per_digit`, and calls `scatter_tile`.

const LANES = 256u;
const DIGITS = 256u;
const WORDS = LANES / 32u;
const TILE = LANES * ROUNDS;

struct Digit {
    count: u32,
    tiles: u32,
    shift: u32,
    mask: u32,
}

@group(0) @binding(0) var<uniform> digit: Digit;
@group(0) @binding(1) var<storage, read> keys_in: array<u32>;
@group(0) @binding(2) var<storage, read> values_in: array<u32>;
@group(0) @binding(3) var<storage, read_write> keys_out: array<u32>;
@group(0) @binding(4) var<storage, read_write> values_out: array<u32>;
// Each digit's total, then a row for each digit with an entry for each tile.
@group(0) @binding(5) var<storage, read_write> counts: array<u32>;

var<workgroup> histogram: array<atomic<u32>, DIGITS>;
// Room for the ranking, which finds it zeroed. Later, the tile in order.
var<workgroup> holders: array<atomic<u32>, max(DIGITS * WORDS, TILE)>;
// For each digit, its keys in the rounds so far. Later, where they start in the tile.
var<workgroup> per_digit: array<u32, DIGITS>;
// For each digit, what to add to a place in the tile to get its slot in the whole.
var<workgroup> tile_to_whole: array<u32, DIGITS>;

fn digit_of(key: u32) -> u32 {
    return (key >> digit.shift) & digit.mask;
}

fn count_index(value: u32, tile: u32) -> u32 {
    return DIGITS + value * digit.tiles + tile;
}

// A workgroup to a tile.
@compute @workgroup_size(LANES)
fn digits_count(thread: Thread) {
    let tile = group_index(thread);
    var keys: array<u32, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        keys[round] = keys_in[min(tile * TILE + round * LANES + thread.lane, digit.count - 1u)];
    }
    atomicStore(&histogram[thread.lane], 0u);
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        if tile * TILE + round * LANES + thread.lane < digit.count {
            atomicAdd(&histogram[digit_of(keys[round])], 1u);
        }
    }
    workgroupBarrier();
    if tile < digit.tiles && thread.lane <= digit.mask {
        counts[count_index(thread.lane, tile)] = atomicLoad(&histogram[thread.lane]);
    }
}

// A workgroup to a digit. Turns its row into the number of its keys in earlier tiles.
@compute @workgroup_size(LANES)
fn digits_scan(thread: Thread) {
    let value = group_index(thread);
    let share = (digit.tiles + LANES - 1u) / LANES;
    let first = count_index(value, min(thread.lane * share, digit.tiles));
    let end = count_index(value, min((thread.lane + 1u) * share, digit.tiles));
    var sum = 0u;
    for (var index = first; index < end; index++) {
        sum += counts[index];
    }
    var before = sum_before(thread.lane, vec2(sum)).x;
    for (var index = first; index < end; index++) {
        let count = counts[index];
        counts[index] = before;
        before += count;
    }
    if thread.lane == LANES - 1u {
        counts[value] = before;
    }
}

// How many keys have a digit: in all the tiles, and in those before this one.
fn counts_of(value: u32, tile: u32) -> vec2u {
    if value > digit.mask || tile >= digit.tiles {
        return vec2(0u);
    }
    if digit.tiles > MAX_UNSCANNED_TILES {
        return vec2(counts[value], counts[count_index(value, tile)]);
    }
    var sums = vec2(0u);
    for (var other = 0u; other < digit.tiles; other++) {
        sums += counts[count_index(value, other)] * vec2(1u, u32(other < tile));
    }
    return sums;
}

// This lane's pairs. The last tile is filled out with keys that sort to its end, and are not written.
fn load_tile(thread: Thread) -> array<vec2u, ROUNDS> {
    var pairs: array<vec2u, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let index = group_index(thread) * TILE + index_in_tile(thread.lane, round);
        let held = min(index, digit.count - 1u);
        pairs[round] = vec2(select(~0u, keys_in[held], index == held), values_in[held]);
    }
    return pairs;
}

fn clear_ranking(lane: u32) {
    per_digit[lane] = 0u;
    for (var word = 0u; word < WORDS; word++) {
        atomicStore(&holders[word * DIGITS + lane], 0u);
    }
    workgroupBarrier();
}

// Sorts the tile in workgroup memory, so that it is written in runs. `outside` is `counts_of` this lane's digit.
fn scatter_tile(thread: Thread, loaded: array<vec2u, ROUNDS>, ranks: array<u32, ROUNDS>, outside: vec2u) {
    let tile = group_index(thread);
    let lane = thread.lane;
    var pairs = loaded;
    var places = ranks;

    // Where this lane's digit starts, in the tile and in the whole.
    let starts = sum_before(lane, vec2(per_digit[lane], outside.x));
    per_digit[lane] = starts.x;
    tile_to_whole[lane] = starts.y + outside.y - starts.x;
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        places[round] += per_digit[digit_of(pairs[round].x)];
        atomicStore(&holders[places[round]], pairs[round].x);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        pairs[round].x = atomicLoad(&holders[round * LANES + lane]);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        atomicStore(&holders[places[round]], pairs[round].y);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        let place = round * LANES + lane;
        if tile * TILE + place < digit.count {
            let slot = tile_to_whole[digit_of(pairs[round].x)] + place;
            keys_out[slot] = pairs[round].x;
            values_out[slot] = atomicLoad(&holders[place]);
        }
    }
}
