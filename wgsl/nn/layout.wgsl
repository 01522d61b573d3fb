// The layout of a network's weights in an array of vec4f. The host defines INPUTS and WIDTH, which count groups of
// four units, and DEPTH, the number of hidden layers. The output is one group.
//
// A layer has a row for each group of outputs. The row has one vec4f of weights for each input, and then one of
// biases. Four consecutive entries are the columns of a mat4x4f that maps a group of inputs to that group of
// outputs.

const FIRST_ROW = 4u * INPUTS + 1u;
const ROW = 4u * WIDTH + 1u;
const NETWORK_LENGTH = WIDTH * FIRST_ROW + ((DEPTH - 1u) * WIDTH + 1u) * ROW;
const OUTPUT_ROW = NETWORK_LENGTH - ROW;

// Returns the index of a layer's first weight. `layer` must be at least 1.
fn layer_start(layer: u32) -> u32 {
    return WIDTH * (FIRST_ROW + (layer - 1u) * ROW);
}
