// Stands in for the second hidden layer of a psi that has none, and passes the first layer's units on unchanged.

fn psi_second_biases() -> array<mat2x4f, FIRST_GROUPS> {
    return array<mat2x4f, FIRST_GROUPS>();
}

fn psi_second_add(sums: ptr<function, array<mat2x4f, FIRST_GROUPS>>, k: u32, input: mat2x4f) {
    (*sums)[k] = input;
}

fn psi_second_activate(sums: ptr<function, array<mat2x4f, FIRST_GROUPS>>) {}
