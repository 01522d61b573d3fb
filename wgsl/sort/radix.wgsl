// One pass of a stable radix sort, which orders the pairs by one digit of their keys. The input is divided into
// tiles, and the pass has three kernels:
//
// 1. `digits_count` makes a histogram of the digits in each tile.
// 2. `digits_scan` turns each digit's counts into a prefix sum over the tiles.
// 3. `pairs_scatter` moves each pair to its sorted position.
//
// No workgroup ever waits for another. The host defines ROUNDS (the keys per lane) and MAX_UNSCANNED_TILES.
// `pairs_scatter`, `index_in_tile` and `workgroup_exclusive_sum` come from `subgroups.wgsl`, or from `rank.wgsl` and `lanes.wgsl`.
// `pairs_scatter` runs one workgroup per tile. It finds each key's rank among the tile's keys with the same digit,
// leaves the count of each digit in `per_digit`, and calls `scatter_tile`.

const LANES = 256u;
const DIGITS = 256u;
// The number of 32-bit words in a mask with one bit for each lane.
const WORDS = LANES / 32u;
const TILE = LANES * ROUNDS;

// The parameters of this pass: the number of pairs and of tiles, and which bits of a key are the digit.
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
// The first DIGITS entries are each digit's total. Then each digit has a row with one entry for each tile.
@group(0) @binding(5) var<storage, read_write> counts: array<u32>;

var<workgroup> histogram: array<atomic<u32>, DIGITS>;
// Scratch memory. The ranking uses it first, and needs it zeroed. `scatter_tile` then sorts the tile in it.
var<workgroup> scratch: array<atomic<u32>, max(DIGITS * WORDS, TILE)>;
// For each digit, the number of keys ranked so far. `scatter_tile` replaces that with the digit's start in the tile.
var<workgroup> per_digit: array<u32, DIGITS>;
// For each digit, the offset from a position in the sorted tile to its slot in the output.
var<workgroup> output_offsets: array<u32, DIGITS>;

fn digit_of(key: u32) -> u32 {
    return (key >> digit.shift) & digit.mask;
}

fn count_index(value: u32, tile: u32) -> u32 {
    return DIGITS + value * digit.tiles + tile;
}

// Counts the keys with each digit. It runs one workgroup per tile.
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

// Replaces each count in a digit's row with the sum over the earlier tiles, and stores the digit's total. It runs one
// workgroup per digit, and each lane handles a run of consecutive tiles.
@compute @workgroup_size(LANES)
fn digits_scan(thread: Thread) {
    let value = group_index(thread);
    let tiles_per_lane = (digit.tiles + LANES - 1u) / LANES;
    let first = count_index(value, min(thread.lane * tiles_per_lane, digit.tiles));
    let end = count_index(value, min((thread.lane + 1u) * tiles_per_lane, digit.tiles));
    var sum = 0u;
    for (var index = first; index < end; index++) {
        sum += counts[index];
    }
    var before = workgroup_exclusive_sum(thread.lane, vec2(sum)).x;
    for (var index = first; index < end; index++) {
        let count = counts[index];
        counts[index] = before;
        before += count;
    }
    if thread.lane == LANES - 1u {
        counts[value] = before;
    }
}

// Returns the number of keys with the digit `value`: x counts all tiles, and y the tiles before `tile`.
fn counts_of(value: u32, tile: u32) -> vec2u {
    if value > digit.mask || tile >= digit.tiles {
        return vec2(0u);
    }
    if digit.tiles > MAX_UNSCANNED_TILES {
        return vec2(counts[value], counts[count_index(value, tile)]);
    }
    // With so few tiles, the host skipped `digits_scan`, so the counts are summed here.
    var sums = vec2(0u);
    for (var other = 0u; other < digit.tiles; other++) {
        sums += counts[count_index(value, other)] * vec2(1u, u32(other < tile));
    }
    return sums;
}

// Loads this lane's pairs. The last tile is padded with keys of all ones, which sort to its end and are not written.
fn load_tile(thread: Thread) -> array<vec2u, ROUNDS> {
    var pairs: array<vec2u, ROUNDS>;
    for (var round = 0u; round < ROUNDS; round++) {
        let index = group_index(thread) * TILE + index_in_tile(thread.lane, round);
        let clamped = min(index, digit.count - 1u);
        pairs[round] = vec2(select(~0u, keys_in[clamped], index == clamped), values_in[clamped]);
    }
    return pairs;
}

fn clear_ranking(lane: u32) {
    per_digit[lane] = 0u;
    for (var word = 0u; word < WORDS; word++) {
        atomicStore(&scratch[word * DIGITS + lane], 0u);
    }
    workgroupBarrier();
}

// Writes a tile's pairs to the output. It first sorts them in workgroup memory, so that neighbouring lanes write to
// neighbouring addresses. `global_counts` is the result of `counts_of` for the digit that equals this lane.
fn scatter_tile(thread: Thread, loaded: array<vec2u, ROUNDS>, ranks: array<u32, ROUNDS>, global_counts: vec2u) {
    let tile = group_index(thread);
    let lane = thread.lane;
    var pairs = loaded;
    var positions = ranks;

    // Where this lane's digit starts in the sorted tile (x) and in the whole output (y).
    let starts = workgroup_exclusive_sum(lane, vec2(per_digit[lane], global_counts.x));
    per_digit[lane] = starts.x;
    output_offsets[lane] = starts.y + global_counts.y - starts.x;
    workgroupBarrier();
    // `scratch` holds one word per pair, so the keys are sorted through it first, and then the values.
    for (var round = 0u; round < ROUNDS; round++) {
        positions[round] += per_digit[digit_of(pairs[round].x)];
        atomicStore(&scratch[positions[round]], pairs[round].x);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        pairs[round].x = atomicLoad(&scratch[round * LANES + lane]);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        atomicStore(&scratch[positions[round]], pairs[round].y);
    }
    workgroupBarrier();
    for (var round = 0u; round < ROUNDS; round++) {
        let position = round * LANES + lane;
        if tile * TILE + position < digit.count {
            let slot = output_offsets[digit_of(pairs[round].x)] + position;
            keys_out[slot] = pairs[round].x;
            values_out[slot] = atomicLoad(&scratch[position]);
        }
    }
}
