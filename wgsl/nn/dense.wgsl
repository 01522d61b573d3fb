// One layer of a perceptron, in one thread. `src/nn/perceptron.rs` makes a copy for each layer, in which it renames
// the functions and replaces the names in capitals. LAYER_INPUTS and LAYER_OUTPUTS count groups of four units. A GROUP
// is those four units of one sample, or of two samples.
//
// The weights have a row for each group of outputs: a vec4f for each input, and then one of biases.
//
// The loops over the outputs are unrolled, so that the sums stay in registers. The loop over the inputs is not, so that
// the code stays small.

fn layer_row(output: u32) -> u32 {
    return FIRST_WEIGHT + output * (4u * LAYER_INPUTS + 1u);
}

fn layer_biases() -> array<GROUP, LAYER_OUTPUTS> {
    var sums: array<GROUP, LAYER_OUTPUTS>;
    for (var g = 0u; g < not_unrolled(LAYER_OUTPUTS); g++) { sums[g] = FOR_EACH_SAMPLE(weight(layer_row(g) + 4u * LAYER_INPUTS)); } // unrolled
    return sums;
}

// Adds what the `k`th group of inputs contributes to every sum.
fn layer_add(sums: ptr<function, array<GROUP, LAYER_OUTPUTS>>, k: u32, input: GROUP) {
    for (var g = 0u; g < not_unrolled(LAYER_OUTPUTS); g++) { let at = layer_row(g) + 4u * k; (*sums)[g] = ADD_PRODUCT((*sums)[g], mat4x4f(weight(at), weight(at + 1u), weight(at + 2u), weight(at + 3u)), input); } // unrolled
}

fn layer_activate(sums: ptr<function, array<GROUP, LAYER_OUTPUTS>>) {
    if IS_HIDDEN {
        for (var g = 0u; g < not_unrolled(LAYER_OUTPUTS); g++) { (*sums)[g] = ACTIVATE((*sums)[g]); } // unrolled
    }
}

fn layer(inputs: array<GROUP, LAYER_INPUTS>) -> array<GROUP, LAYER_OUTPUTS> {
    // Without this variable, the whole array would be copied to memory for each index.
    var held = inputs;
    var sums = layer_biases();
    for (var k = 0u; k < not_unrolled(LAYER_INPUTS); k++) {
        layer_add(&sums, k, held[k]);
    }
    layer_activate(&sums);
    return sums;
}
