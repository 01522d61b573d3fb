// Multiplies two matrices through workgroup memory. A workgroup computes a tile of 32 rows by 64 columns of the product,
// and each thread a block of four by four. Each number of the product is a sum of terms, which are taken a chunk at a time.
//
// A batch is too small to hide the latency of a buffer behind other threads. This way a thread waits for a buffer once
// in a chunk, and not once for each term.

const LANES = 128u;
const ROW_BLOCKS = 8u;
const COLUMN_BLOCKS = 16u;
// The terms of a chunk, in blocks of four and in all.
const TERM_BLOCKS = 8u;
const CHUNK = 4u * TERM_BLOCKS;

var<workgroup> row_factors: array<vec4f, ROW_BLOCKS * CHUNK>;
var<workgroup> column_factors: array<vec4f, CHUNK * COLUMN_BLOCKS>;

// A thread's place in a product. Everything counts blocks of four.
struct Block {
    row: u32,
    column: u32,
    // The terms of a chunk whose factors this thread loads: for its rows, and for its columns.
    row_term: u32,
    column_term: u32,
}

fn tiles_for(rows: u32) -> u32 {
    return (rows + 4u * ROW_BLOCKS - 1u) / (4u * ROW_BLOCKS);
}

// The tiles of a product with this many rows are numbered down each column first.
fn block_of(tile: u32, lane: u32, rows: u32) -> Block {
    let row = tile % tiles_for(rows) * ROW_BLOCKS + lane / COLUMN_BLOCKS;
    let column = tile / tiles_for(rows) * COLUMN_BLOCKS + lane % COLUMN_BLOCKS;
    return Block(row, column, lane % TERM_BLOCKS, lane / COLUMN_BLOCKS);
}

// Column `k` is `column * factors[k]`.
fn outer_product(column: vec4f, factors: vec4f) -> mat4x4f {
    return mat4x4f(column * factors.x, column * factors.y, column * factors.z, column * factors.w);
}

fn term_of(lane: u32, term: u32) -> mat4x4f {
    let for_rows = row_factors[lane / COLUMN_BLOCKS * CHUNK + term];
    return outer_product(column_factors[term * COLUMN_BLOCKS + lane % COLUMN_BLOCKS], for_rows);
}

// Adds a chunk to a thread's block, which has a vector for each row. Every thread must call it. The factors have a vector
// for each of four terms. `terms` is how many are left, and one factor of each term after those must be zero.
fn add_chunk(block: mat4x4f, lane: u32, for_rows: mat4x4f, for_columns: mat4x4f, terms: u32) -> mat4x4f {
    workgroupBarrier();
    if lane % COLUMN_BLOCKS < TERM_BLOCKS {
        let first = lane / COLUMN_BLOCKS * CHUNK + 4u * (lane % TERM_BLOCKS);
        row_factors[first] = for_rows[0];
        row_factors[first + 1u] = for_rows[1];
        row_factors[first + 2u] = for_rows[2];
        row_factors[first + 3u] = for_rows[3];
    }
    let first = lane / COLUMN_BLOCKS * 4u * COLUMN_BLOCKS + lane % COLUMN_BLOCKS;
    column_factors[first] = for_columns[0];
    column_factors[first + COLUMN_BLOCKS] = for_columns[1];
    column_factors[first + 2u * COLUMN_BLOCKS] = for_columns[2];
    column_factors[first + 3u * COLUMN_BLOCKS] = for_columns[3];
    workgroupBarrier();
    var sums = block;
    for (var term = 0u; term < min(terms, CHUNK); term += 4u) {
        sums = sums + term_of(lane, term) + term_of(lane, term + 1u) + term_of(lane, term + 2u) + term_of(lane, term + 3u);
    }
    return sums;
}
