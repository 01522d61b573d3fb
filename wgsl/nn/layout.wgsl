// Where a network's weights lie in an array of vec4f. The host gives INPUTS and WIDTH, in groups of
// four units, and DEPTH, the number of hidden layers. The output is one group.
//
// A layer has a row for each group of its outputs: the weights from each input, then the biases.
// Four weights in a row are the columns of a mat4x4f, from one group to another.

const FIRST_ROW = 4u * INPUTS + 1u;
const ROW = 4u * WIDTH + 1u;
const NETWORK_LENGTH = WIDTH * FIRST_ROW + ((DEPTH - 1u) * WIDTH + 1u) * ROW;
const OUTPUT_ROW = NETWORK_LENGTH - ROW;

// Where a layer starts, the first layer aside.
fn layer_start(layer: u32) -> u32 {
    return WIDTH * (FIRST_ROW + (layer - 1u) * ROW);
}
