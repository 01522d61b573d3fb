// Replaces the one function of the prelude that the neighbour search needs. A caller's shader has no prelude.

fn float_exponent_mask() -> u32 {
    return grid.exponent_bits;
}
