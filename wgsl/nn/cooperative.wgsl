// The forward pass in f16, with cooperative matrices. A workgroup is one subgroup of 32 threads. Their 32 samples
// form a matrix with a row for each sample, which is multiplied as two strips of 16 rows. The output layer is in
// f32.
//
// Each thread has two samples, and evaluates one after the other. That needs half as much workgroup memory as
// evaluating both together, and is no slower.
//
// `tiles` holds the hidden layers as 16x16 tiles. For each 16 outputs, there is first a bias tile, in which every
// row holds the 16 biases. It is followed by a weight tile for each 16 inputs, with a column for each output.

const NETWORK_LANES = 32u;
const NETWORK_IS_COOPERATIVE = true;
const STRIPS = 2u;

const INPUT_TILES = (INPUTS + 3u) / 4u;
const WIDTH_TILES = (WIDTH + 3u) / 4u;
const TILES = max(INPUT_TILES, WIDTH_TILES);
// These lengths count vec4<f16>. STRIDE pads each sample's row, so that rows start in different memory banks.
const TILE_LENGTH = 64u;
const TILES_LENGTH = TILE_LENGTH * WIDTH_TILES * (INPUT_TILES + 1u + (DEPTH - 1u) * (WIDTH_TILES + 1u));
const STRIDE = 4u * TILES + 2u;

alias Rows = coop_mat16x16<f16, A>;
alias Columns = coop_mat16x16<f16, B>;
alias Sums = coop_mat16x16<f16, C>;

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;
@group(0) @binding(33) var<storage, read> tiles: array<vec4<f16>>;

var<workgroup> units: array<vec4<f16>, 16u * STRIPS * STRIDE>;

// The activations of 16 units, as one tile for each strip.
struct Operands {
    strips: array<Rows, STRIPS>,
}

fn load_operands(k: u32) -> Operands {
    var operands: Operands;
    for (var s = 0u; s < STRIPS; s++) { operands.strips[s] = coopLoadT<Rows>(&units[16u * STRIDE * s + 4u * k], STRIDE); } // unrolled
    return operands;
}

fn multiply(totals: ptr<function, array<Sums, STRIPS>>, operands: Operands, tile: u32) {
    let columns = coopLoad<Columns>(&tiles[tile], 4u);
    for (var s = 0u; s < STRIPS; s++) { (*totals)[s] = coopMultiplyAdd(operands.strips[s], columns, (*totals)[s]); } // unrolled
}

// Computes the `n`th tile of 16 outputs of the layer whose tiles begin at `start`, and stores it in `units`.
fn output_tile(operands: ptr<function, array<Operands, TILES>>, start: u32, input_tiles: u32, n: u32) {
    let first = start + n * (input_tiles + 1u) * TILE_LENGTH;
    let biases = coopLoadT<Sums>(&tiles[first], 4u);
    var totals: array<Sums, STRIPS>;
    for (var s = 0u; s < STRIPS; s++) { totals[s] = biases; } // unrolled
    for (var k = 0u; k < TILES; k++) { if k < input_tiles { multiply(&totals, (*operands)[k], first + (k + 1u) * TILE_LENGTH); } } // unrolled
    for (var s = 0u; s < STRIPS; s++) { coopStoreT(totals[s], &units[16u * STRIDE * s + 4u * n], STRIDE); } // unrolled
}

// Replaces `units` with the next layer's pre-activations. All inputs are loaded before any output is stored,
// because they share that memory.
fn forward_layer(start: u32, input_tiles: u32) {
    var operands: array<Operands, TILES>;
    workgroupBarrier();
    for (var k = 0u; k < TILES; k++) { if k < input_tiles { operands[k] = load_operands(k); } } // unrolled
    workgroupBarrier();
    for (var n = 0u; n < WIDTH_TILES; n++) {
        output_tile(&operands, start, input_tiles, n);
    }
    workgroupBarrier();
}

fn activate_halves(x: vec4<f16>) -> vec4<f16> {
    if ACTIVATION == RELU {
        return max(x, vec4(0.0h));
    }
    return vec4<f16>(activate(vec4f(x)));
}

var<private> chosen_network: u32;

fn network_select(lane: u32, network: u32) {
    chosen_network = network;
}

// Returns what one group of four hidden units contributes to the output layer.
fn output_contribution(block: u32, first: u32) -> vec4f {
    return mat4x4f(weights[block], weights[block + 1u], weights[block + 2u], weights[block + 3u]) * vec4f(activate_halves(units[first]));
}

fn forward_sample(lane: u32, raw: vec4f) -> vec4f {
    let row_start = lane * STRIDE;
    for (var k = 0u; k < 4u * INPUT_TILES; k++) {
        var x = vec4(0.0);
        if k < INPUTS {
            x = network_input(raw, k);
        }
        units[row_start + k] = vec4<f16>(x);
    }
    var start = chosen_network * TILES_LENGTH;
    forward_layer(start, INPUT_TILES);
    start += TILE_LENGTH * WIDTH_TILES * (INPUT_TILES + 1u);
    for (var layer = 1u; layer < DEPTH; layer++) {
        for (var g = 0u; g < WIDTH; g++) {
            units[row_start + g] = activate_halves(units[row_start + g]);
        }
        forward_layer(start, WIDTH_TILES);
        start += TILE_LENGTH * WIDTH_TILES * (WIDTH_TILES + 1u);
    }
    let row = chosen_network * NETWORK_LENGTH + OUTPUT_ROW;
    var output = weights[row + 4u * WIDTH];
    for (var g = 0u; g < WIDTH; g++) {
        output += output_contribution(row + 4u * g, row_start + g);
    }
    return output;
}

fn network_forward(lane: u32, raws: mat2x4f) -> mat2x4f {
    var outputs = mat2x4f();
    for (var sample = 0; sample < 2; sample++) {
        outputs = mat2x4f(outputs[1], forward_sample(lane, select(raws[0], raws[1], sample == 1)));
    }
    return outputs;
}
