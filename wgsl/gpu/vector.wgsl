// What WGSL lacks for a `Vector`: a test of finiteness, and the geometry of a wrapped box.

// Tests the exponent's bits, because `x != x` may be optimised away.
fn is_finite(v: Vector) -> bool {
    return all((bitcast<vec3u>(widen(v)) & vec3(0x7f800000u)) != vec3(0x7f800000u));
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
