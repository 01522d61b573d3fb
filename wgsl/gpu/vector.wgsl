// Helpers for `Vector`: a test for finite values, a mask for one axis, and geometry in a periodic box.

// A float is infinite or NaN if all its exponent bits are set. Metal compiles with fast math, which assumes that this
// never happens and may remove a test that it recognises. So the mask is read from a buffer.
fn is_finite(v: Vector) -> bool {
    let mask = vec3(float_exponent_mask());
    return all((bitcast<vec3u>(widen(v)) & mask) != mask);
}

// A mask that is true only for `axis`. Use it with `select` in place of `v[axis] = x`, which FXC cannot compile.
fn only_axis(axis: u32) -> vec3<bool> {
    return vec3(axis) == vec3(0u, 1u, 2u);
}

// Wraps `x` into [0, size). A coordinate that is already in that range is returned unchanged.
fn wrap_into(x: Vector, size: Vector) -> Vector {
    let zero = Vector();
    // Rounding can make the quotient off by one, and can make the corrected sum equal to `size`.
    var wrapped = x - size * floor(x / size);
    wrapped = select(wrapped, wrapped + size, wrapped < zero);
    wrapped = select(wrapped, zero, (wrapped < zero) | (wrapped >= size));
    return select(x, wrapped, (x < zero) | (x >= size));
}

// The shortest offset from `here` to `there` in a periodic box. Across the boundary, the size is subtracted from the
// larger coordinate first. That loses no bits, so the result is as precise as in the middle of the box.
fn shortest_offset(here: Vector, there: Vector, size: Vector) -> Vector {
    let direct = there - here;
    return select(there, there - size, direct > 0.5 * size) - select(here, here - size, direct < -0.5 * size);
}
