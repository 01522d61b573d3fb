// The forward pass in f32. Each thread evaluates two samples, because loading a weight costs more than using it.
//
// The host defines NETWORK_LANES, and adds a file that defines `weight` and `network_select`. The latter selects one
// of the networks in the buffer, and all threads of a workgroup must call it together before the forward pass.
//
// To save registers, only one hidden layer is held at a time. Each group of inputs is computed when the first layer
// needs it, and each group of the last hidden layer is added to the output as soon as it is computed.

// Whether all the threads of a workgroup must call `network_forward` together.
const NETWORK_IS_COOPERATIVE = false;

// A group of four units, for each of the two samples.
alias Units = mat2x4f;

fn biases(index: u32) -> Units {
    return for_both(weight(index));
}

fn add_block(sum: Units, first: u32, x: Units) -> Units {
    return add_products(sum, mat4x4f(weight(first), weight(first + 1u), weight(first + 2u), weight(first + 3u)), x);
}

fn input_group(raws: mat2x4f, group: u32) -> Units {
    return Units(network_input(raws[0], group), network_input(raws[1], group));
}

// Computes the pre-activations of one group of four units, from the hidden layer before it.
fn hidden_group(row: u32, hidden: ptr<function, array<Units, WIDTH>>) -> Units {
    var sum = biases(row + 4u * WIDTH);
    for (var k = 0u; k < WIDTH; k++) { sum = add_block(sum, row + 4u * k, (*hidden)[k]); } // unrolled
    return sum;
}

fn network_forward(lane: u32, raws: mat2x4f) -> mat2x4f {
    var hidden: array<Units, WIDTH>;
    // The first group of inputs is outside the loop. If the loop started from the biases, NVIDIA's compiler would copy
    // every sum in every round.
    var x = input_group(raws, 0u);
    for (var g = 0u; g < WIDTH; g++) { hidden[g] = add_block(biases(g * FIRST_ROW + 4u * INPUTS), g * FIRST_ROW, x); } // unrolled
    // Each later group is computed a round early, so that its latency overlaps the products.
    var next_x = input_group(raws, min(1u, INPUTS - 1u));
    for (var k = 1u; k < INPUTS; k++) {
        x = next_x;
        next_x = input_group(raws, min(k + 1u, INPUTS - 1u));
        for (var g = 0u; g < WIDTH; g++) { hidden[g] = add_block(hidden[g], g * FIRST_ROW + 4u * k, x); } // unrolled
    }
    for (var g = 0u; g < WIDTH; g++) { hidden[g] = activate_both(hidden[g]); } // unrolled
    if DEPTH == 1u {
        return hidden_group(OUTPUT_ROW, &hidden);
    }
    for (var layer = 1u; layer + 1u < DEPTH; layer++) {
        var next: array<Units, WIDTH>;
        for (var g = 0u; g < WIDTH; g++) {
            next[g] = activate_both(hidden_group(layer_start(layer) + g * ROW, &hidden));
        }
        hidden = next;
    }
    var output = biases(OUTPUT_ROW + 4u * WIDTH);
    for (var g = 0u; g < WIDTH; g++) {
        let units = activate_both(hidden_group(layer_start(DEPTH - 1u) + g * ROW, &hidden));
        output = add_block(output, OUTPUT_ROW + 4u * g, units);
    }
    return output;
}
