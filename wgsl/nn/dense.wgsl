// One layer of a perceptron, in one thread. `src/nn/perceptron.rs` makes a copy for each layer, in which it renames
// the functions and replaces the names in capitals. LAYER_INPUTS and LAYER_OUTPUTS count groups of four units. A GROUP
// is those four units of one sample, or of two samples.
//
// The weights have a row for each group of outputs: a vec4f for each input, and then one of biases.

fn layer_group(inputs: array<GROUP, LAYER_INPUTS>, group: u32) -> GROUP {
    let row = FIRST_WEIGHT + group * (4u * LAYER_INPUTS + 1u);
    var sum = FOR_EACH_SAMPLE(weight(row + 4u * LAYER_INPUTS));
    for (var k = 0u; k < not_unrolled(LAYER_INPUTS); k++) { let at = row + 4u * k; sum = ADD_PRODUCT(sum, mat4x4f(weight(at), weight(at + 1u), weight(at + 2u), weight(at + 3u)), inputs[k]); } // unrolled
    if IS_HIDDEN {
        sum = ACTIVATE(sum);
    }
    return sum;
}

fn layer(inputs: array<GROUP, LAYER_INPUTS>) -> array<GROUP, LAYER_OUTPUTS> {
    var outputs: array<GROUP, LAYER_OUTPUTS>;
    for (var g = 0u; g < not_unrolled(LAYER_OUTPUTS); g++) { outputs[g] = layer_group(inputs, g); } // unrolled
    return outputs;
}
