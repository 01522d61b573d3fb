// The forward pass in f16, with cooperative matrices. The host defines TILE, the number of rows and columns in such a
// matrix, NETWORK_LANES, the size of a subgroup, and SAMPLES. It replaces `coop_mat` with the type of that size.
//
// A workgroup is one subgroup. SAMPLES of each thread's two samples go through together, as a matrix with a row for
// each sample, which is multiplied in strips of TILE rows. The output layer is in f32.
//
// A cooperative matrix has no elementwise functions, so every layer must go through workgroup memory for its biases
// and its activation. Only TILE units go at a time, and the rest stay in registers. NVIDIA's Vulkan driver gives a core
// about 48 KiB of that memory, so a larger array would leave it too few workgroups to hide the latencies.

const NETWORK_IS_COOPERATIVE = true;
const STRIPS = SAMPLES * NETWORK_LANES / TILE;

// These count groups of four units, which is one vec4<f16> each.
const TILE_WIDTH = TILE / 4u;
const TILE_LENGTH = TILE * TILE_WIDTH;
const INPUT_TILES = (INPUTS + TILE_WIDTH - 1u) / TILE_WIDTH;
const WIDTH_TILES = (WIDTH + TILE_WIDTH - 1u) / TILE_WIDTH;
const TILES = max(INPUT_TILES, WIDTH_TILES);
const FIRST_LAYER_LENGTH = WIDTH_TILES * (INPUT_TILES * TILE_LENGTH + TILE_WIDTH);
const LAYER_LENGTH = WIDTH_TILES * (WIDTH_TILES * TILE_LENGTH + TILE_WIDTH);
const TILES_LENGTH = FIRST_LAYER_LENGTH + (DEPTH - 1u) * LAYER_LENGTH;
// Each sample's row is padded, so that rows start in different memory banks.
const STRIDE = TILE_WIDTH + 2u;
const ROWS_AT_ONCE = NETWORK_LANES / TILE_WIDTH;
const OUTPUT_LENGTH = 4u * WIDTH_TILES * TILE_WIDTH + 1u;

alias Rows = coop_mat<f16, A>;
alias Columns = coop_mat<f16, B>;
alias Sums = coop_mat<f16, C>;

// Each hidden layer's weights, followed by its biases. For each TILE outputs there is a tile for each TILE inputs, which
// has a row for each output.
@group(0) @binding(33) var<storage, read> tiles: array<vec4<f16>>;
// The output's weights from each unit of the last hidden layer, and then its biases. Every thread reads the same value,
// which a uniform buffer serves fastest.
@group(0) @binding(32) var<uniform> output_layer: array<vec4f, NETWORKS * OUTPUT_LENGTH>;

var<workgroup> units: array<vec4<f16>, SAMPLES * NETWORK_LANES * STRIDE>;

var<private> chosen_network: u32;

fn network_select(lane: u32, network: u32) {
    // With a single network, the compiler then knows every address in `output_layer`.
    chosen_network = select(network, 0u, NETWORKS == 1u);
}

// The index in `units` of a group of one of a thread's samples.
fn own_units(lane: u32, sample: u32, group: u32) -> u32 {
    return (sample * NETWORK_LANES + lane) * STRIDE + group;
}

// The activations of TILE units, as one tile for each strip.
struct Operands {
    strips: array<Rows, STRIPS>,
}

alias Layer = array<Operands, TILES>;

fn load_operands() -> Operands {
    var operands: Operands;
    workgroupBarrier();
    for (var s = 0u; s < STRIPS; s++) { operands.strips[s] = coopLoadT<Rows>(&units[TILE * STRIDE * s], STRIDE); } // unrolled
    return operands;
}

// Returns the `k`th tile of inputs.
fn input_tile(lane: u32, raws: mat2x4f, k: u32) -> Operands {
    workgroupBarrier();
    for (var sample = 0u; sample < SAMPLES; sample++) {
        for (var group = 0u; group < TILE_WIDTH; group++) {
            var x = vec4(0.0);
            if k * TILE_WIDTH + group < INPUTS {
                x = network_input(raws[sample], k * TILE_WIDTH + group);
            }
            units[own_units(lane, sample, group)] = vec4<f16>(x);
        }
    }
    return load_operands();
}

fn multiply(totals: ptr<function, array<Sums, STRIPS>>, operands: Operands, tile: u32) {
    let columns = coopLoad<Columns>(&tiles[tile], TILE_WIDTH);
    for (var s = 0u; s < STRIPS; s++) { (*totals)[s] = coopMultiplyAdd(operands.strips[s], columns, (*totals)[s]); } // unrolled
}

// Stores in `units` the `n`th tile of weighted sums of the layer whose weights begin at `start`. It returns the index of
// that tile's biases.
fn store_sums(inputs: ptr<function, Layer>, start: u32, input_tiles: u32, n: u32) -> u32 {
    var totals: array<Sums, STRIPS>;
    for (var k = 0u; k < TILES; k++) { if k < input_tiles { multiply(&totals, (*inputs)[k], start + (n * input_tiles + k) * TILE_LENGTH); } } // unrolled
    workgroupBarrier();
    for (var s = 0u; s < STRIPS; s++) { coopStoreT(totals[s], &units[TILE * STRIDE * s], STRIDE); } // unrolled
    workgroupBarrier();
    return start + WIDTH_TILES * input_tiles * TILE_LENGTH + n * TILE_WIDTH;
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

// Returns the `n`th tile of a hidden layer's activations.
fn hidden_tile(lane: u32, inputs: ptr<function, Layer>, start: u32, input_tiles: u32, n: u32) -> Operands {
    let biases = store_sums(inputs, start, input_tiles, n);
    // Each thread takes the same group of several rows, so it loads its biases once. The even rows go to one half of the
    // threads and the odd rows to the other, because rows that are two apart share no memory bank.
    let bias = tiles[biases + lane % TILE_WIDTH];
    let row = 2u * (lane / TILE_WIDTH) % ROWS_AT_ONCE + lane / (NETWORK_LANES / 2u);
    for (var first = 0u; first < SAMPLES * NETWORK_LANES; first += ROWS_AT_ONCE) {
        let at = (first + row) * STRIDE + lane % TILE_WIDTH;
        units[at] = activate_halves(units[at] + bias);
    }
    return load_operands();
}

fn forward_layer(lane: u32, layer: ptr<function, Layer>, start: u32, input_tiles: u32) {
    var next: Layer;
    for (var n = 0u; n < WIDTH_TILES; n++) { next[n] = hidden_tile(lane, layer, start, input_tiles, n); } // unrolled
    for (var n = 0u; n < WIDTH_TILES; n++) { (*layer)[n] = next[n]; } // unrolled
}

// Adds what the `n`th tile of the last hidden layer contributes to the outputs.
fn add_to_outputs(before: mat2x4f, lane: u32, inputs: ptr<function, Layer>, n: u32) -> mat2x4f {
    let start = (chosen_network + 1u) * TILES_LENGTH - select(LAYER_LENGTH, FIRST_LAYER_LENGTH, DEPTH == 1u);
    let biases = store_sums(inputs, start, select(WIDTH_TILES, INPUT_TILES, DEPTH == 1u), n);
    var outputs = before;
    for (var group = 0u; group < TILE_WIDTH; group++) {
        let first = chosen_network * OUTPUT_LENGTH + 4u * (n * TILE_WIDTH + group);
        let block = mat4x4f(output_layer[first], output_layer[first + 1u], output_layer[first + 2u], output_layer[first + 3u]);
        for (var sample = 0u; sample < SAMPLES; sample++) {
            let hidden = activate_halves(units[own_units(lane, sample, group)] + tiles[biases + group]);
            outputs[sample] = add_product(outputs[sample], block, vec4f(hidden));
        }
    }
    return outputs;
}

// Evaluates the first SAMPLES columns of `raws`.
fn samples_forward(lane: u32, raws: mat2x4f) -> mat2x4f {
    var layer: Layer;
    for (var k = 0u; k < INPUT_TILES; k++) { layer[k] = input_tile(lane, raws, k); } // unrolled
    let start = chosen_network * TILES_LENGTH;
    if DEPTH > 1u {
        forward_layer(lane, &layer, start, INPUT_TILES);
    }
    for (var index = 2u; index < DEPTH; index++) {
        forward_layer(lane, &layer, start + FIRST_LAYER_LENGTH + (index - 2u) * LAYER_LENGTH, WIDTH_TILES);
    }
    var outputs = for_both(output_layer[(chosen_network + 1u) * OUTPUT_LENGTH - 1u]);
    for (var n = 0u; n < WIDTH_TILES; n++) { outputs = add_to_outputs(outputs, lane, &layer, n); } // unrolled
    return outputs;
}

fn network_forward(lane: u32, raws: mat2x4f) -> mat2x4f {
    if SAMPLES == 2u {
        return samples_forward(lane, raws);
    }
    var outputs = mat2x4f();
    for (var turn = 0; turn < 2; turn++) {
        outputs = mat2x4f(outputs[1], samples_forward(lane, for_both(select(raws[0], raws[1], turn == 1)))[0]);
    }
    return outputs;
}
