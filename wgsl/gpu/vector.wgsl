// What WGSL lacks for a `Vector`: a test of finiteness, a write to one axis, and the geometry of a wrapped box.

// Tests whether the exponent's bits are all ones. Metal compiles with fast math, which assumes that
// they never are, and may remove a test that it can recognise. So the mask is read from a buffer.
fn is_finite(v: Vector) -> bool {
    let mask = vec3(float_exponent_mask());
    return all((bitcast<vec3u>(widen(v)) & mask) != mask);
}

// True on one axis alone. With `select` it stands in for `v[axis] = x`, which FXC cannot compile.
fn only_axis(axis: u32) -> vec3<bool> {
    return vec3(axis) == vec3(0u, 1u, 2u);
}

// The point of [0, size) that is a whole number of sizes from `x`.
fn wrap_into(x: Vector, size: Vector) -> Vector {
    let zero = Vector();
    // The quotient may be off by one, and the sum may round up to `size`.
    var wrapped = x - size * floor(x / size);
    wrapped = select(wrapped, wrapped + size, wrapped < zero);
    wrapped = select(wrapped, zero, (wrapped < zero) | (wrapped >= size));
    return select(x, wrapped, (x < zero) | (x >= size));
}

// The shortest way between two points of a wrapped box. The size is taken from the larger
// coordinate, which loses no bits, so the seam is as exact as the middle.
fn shortest_offset(here: Vector, there: Vector, size: Vector) -> Vector {
    let direct = there - here;
    return select(there, there - size, direct > 0.5 * size) - select(here, here - size, direct < -0.5 * size);
}
