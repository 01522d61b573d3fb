// The forward pass in f16, with cooperative matrices. The host defines TILE, the number of rows and columns in such a
// matrix, and NETWORK_LANES, the size of a subgroup. It replaces `coop_mat` with the type of that size.
//
// A workgroup is one subgroup, and each thread has two samples. Together they form a matrix with a row for each
// sample, which is multiplied in strips of TILE rows. The output layer is in f32.
//
// The kernel is limited by its reads of memory. A cooperative matrix has no elementwise functions, so every layer must
// go through workgroup memory for its activation. The biases are added on that trip, where they cost no extra load.

const NETWORK_IS_COOPERATIVE = true;
const ROWS = 2u * NETWORK_LANES;
const STRIPS = ROWS / TILE;

// These count groups of four units, which is one vec4<f16> each.
const TILE_WIDTH = TILE / 4u;
const TILE_LENGTH = TILE * TILE_WIDTH;
const INPUT_TILES = (INPUTS + TILE_WIDTH - 1u) / TILE_WIDTH;
const WIDTH_TILES = (WIDTH + TILE_WIDTH - 1u) / TILE_WIDTH;
const TILES = max(INPUT_TILES, WIDTH_TILES);
const PADDED_WIDTH = WIDTH_TILES * TILE_WIDTH;
const FIRST_LAYER_LENGTH = WIDTH_TILES * INPUT_TILES * TILE_LENGTH + PADDED_WIDTH;
const LAYER_LENGTH = WIDTH_TILES * WIDTH_TILES * TILE_LENGTH + PADDED_WIDTH;
const TILES_LENGTH = FIRST_LAYER_LENGTH + (DEPTH - 1u) * LAYER_LENGTH;
// Each sample's row is padded, so that rows start in different memory banks.
const STRIDE = TILES * TILE_WIDTH + 2u;
const OUTPUT_LENGTH = 5u * WIDTH + 1u;

alias Rows = coop_mat<f16, A>;
alias Columns = coop_mat<f16, B>;
alias Sums = coop_mat<f16, C>;

// Each hidden layer's weights, followed by its biases. There is a row of weights for each output.
@group(0) @binding(33) var<storage, read> tiles: array<vec4<f16>>;
// For each group of the last hidden layer: its biases, and then its four columns of output weights. The output's
// biases come last. Every thread reads the same value, which a uniform buffer serves fastest.
@group(0) @binding(32) var<uniform> output_layer: array<vec4f, NETWORKS * OUTPUT_LENGTH>;

var<workgroup> units: array<vec4<f16>, ROWS * STRIDE>;
// The weights of TILE outputs. NVIDIA's driver would load a matrix from a buffer two bytes at a time.
var<workgroup> staged_rows: array<vec4<f16>, TILE * STRIDE>;

// The activations of TILE units, as one tile for each strip.
struct Operands {
    strips: array<Rows, STRIPS>,
}

fn load_operands(k: u32) -> Operands {
    var operands: Operands;
    for (var s = 0u; s < STRIPS; s++) { operands.strips[s] = coopLoadT<Rows>(&units[TILE * STRIDE * s + TILE_WIDTH * k], STRIDE); } // unrolled
    return operands;
}

fn multiply(totals: ptr<function, array<Sums, STRIPS>>, operands: Operands, k: u32) {
    let columns = coopLoad<Columns>(&staged_rows[TILE_WIDTH * k], STRIDE);
    for (var s = 0u; s < STRIPS; s++) { (*totals)[s] = coopMultiplyAdd(operands.strips[s], columns, (*totals)[s]); } // unrolled
}

// Returns the index in `units` or `staged_rows` of group `first + lane`, for rows of `width` groups. With the usual
// widths it is a constant plus a part that depends only on the lane, which the compiler computes once.
fn index_in_rows(first: u32, lane: u32, width: u32) -> u32 {
    let when_even = first / width * STRIDE + (lane / width * STRIDE + lane % width);
    return select((first + lane) / width * STRIDE + (first + lane) % width, when_even, NETWORK_LANES % width == 0u);
}

// Computes the `n`th tile of outputs of the layer whose weights begin at `start`, and stores it in `units`.
fn output_tile(lane: u32, operands: ptr<function, array<Operands, TILES>>, start: u32, input_tiles: u32, n: u32) {
    let length = input_tiles * TILE_LENGTH;
    workgroupBarrier();
    for (var first = 0u; first < length; first += NETWORK_LANES) {
        if length % NETWORK_LANES == 0u || first + lane < length {
            staged_rows[index_in_rows(first, lane, input_tiles * TILE_WIDTH)] = tiles[start + n * length + first + lane];
        }
    }
    workgroupBarrier();
    var totals: array<Sums, STRIPS>;
    for (var k = 0u; k < TILES; k++) { if k < input_tiles { multiply(&totals, (*operands)[k], k); } } // unrolled
    for (var s = 0u; s < STRIPS; s++) { coopStoreT(totals[s], &units[TILE * STRIDE * s + TILE_WIDTH * n], STRIDE); } // unrolled
}

// Replaces `units` with the next layer's weighted sums. All inputs are loaded before any output is stored, because
// they share that memory.
fn forward_layer(lane: u32, start: u32, input_tiles: u32) {
    var operands: array<Operands, TILES>;
    workgroupBarrier();
    for (var k = 0u; k < TILES; k++) { if k < input_tiles { operands[k] = load_operands(k); } } // unrolled
    for (var n = 0u; n < WIDTH_TILES; n++) {
        output_tile(lane, &operands, start, input_tiles, n);
    }
    workgroupBarrier();
}

fn activate_halves(x: vec4<f16>) -> vec4<f16> {
    if ACTIVATION == RELU {
        return max(x, vec4(0.0h));
    }
    if ACTIVATION == LEAKY_RELU {
        return max(x, 0.01h * x);
    }
    return vec4<f16>(activate(vec4f(x)));
}

// Adds the biases that begin at `biases` in `tiles`, and applies the activation. Adjacent threads take adjacent
// groups and not their own rows, so that they use different memory banks.
fn activate_layer(lane: u32, biases: u32) {
    // With the usual widths a thread keeps to one group of every row, and the compiler loads its bias only once.
    for (var first = 0u; first < ROWS * PADDED_WIDTH; first += NETWORK_LANES) {
        let group = select(first + lane, lane, NETWORK_LANES % PADDED_WIDTH == 0u) % PADDED_WIDTH;
        let index = index_in_rows(first, lane, PADDED_WIDTH);
        units[index] = activate_halves(units[index] + tiles[biases + group]);
    }
}

var<private> chosen_network: u32;

fn network_select(lane: u32, network: u32) {
    // With a single network, the compiler then knows every address in `output_layer`.
    chosen_network = select(network, 0u, NETWORKS == 1u);
}

fn store_inputs(row: u32, raw: vec4f) {
    for (var k = 0u; k < INPUT_TILES * TILE_WIDTH; k++) {
        var x = vec4(0.0);
        if k < INPUTS {
            x = network_input(raw, k);
        }
        units[row * STRIDE + k] = vec4<f16>(x);
    }
}

// Adds what one group of the last hidden layer contributes to the outputs of a thread's two samples.
fn add_to_outputs(outputs: mat2x4f, lane: u32, group: u32) -> mat2x4f {
    let first = chosen_network * OUTPUT_LENGTH + 5u * group;
    let block = mat4x4f(output_layer[first + 1u], output_layer[first + 2u], output_layer[first + 3u], output_layer[first + 4u]);
    let one = activate(vec4f(units[lane * STRIDE + group]) + output_layer[first]);
    let other = activate(vec4f(units[(NETWORK_LANES + lane) * STRIDE + group]) + output_layer[first]);
    return add_products(outputs, block, mat2x4f(one, other));
}

fn network_forward(lane: u32, raws: mat2x4f) -> mat2x4f {
    store_inputs(lane, raws[0]);
    store_inputs(NETWORK_LANES + lane, raws[1]);
    var start = chosen_network * TILES_LENGTH;
    forward_layer(lane, start, INPUT_TILES);
    start += FIRST_LAYER_LENGTH;
    for (var layer = 1u; layer < DEPTH; layer++) {
        activate_layer(lane, start - PADDED_WIDTH);
        forward_layer(lane, start, WIDTH_TILES);
        start += LAYER_LENGTH;
    }
    let biases = output_layer[(chosen_network + 1u) * OUTPUT_LENGTH - 1u];
    var outputs = mat2x4f(biases, biases);
    for (var g = 0u; g < WIDTH; g++) { outputs = add_to_outputs(outputs, lane, g); } // unrolled
    return outputs;
}
