// What the walk needs of the prelude, which a caller's shader does not have.

fn float_exponent_mask() -> u32 {
    return grid.exponent_bits;
}
