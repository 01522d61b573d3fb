// Sums four values of each particle, which the host writes in place of the block comment. Column 0 holds the values,
// column 1 their squares, and column 3 the count.

@group(0) @binding(3) var<storage, read_write> range: array<f32>;

fn term(slot: u32) -> mat4x4f {
    let particle = particle_at(slot);
    if !is_alive(particle) {
        return mat4x4f();
    }
    let values = vec4f(/* four values */);
    // The count is in four parts, so that f32 holds it exactly up to 67 million.
    let count = vec4f(vec4(slot % 4u) == vec4(0u, 1u, 2u, 3u));
    return mat4x4f(values, values * values, vec4(0.0), count);
}

// The range of the first value: two standard deviations to each side of its mean. The second value counts the
// particles whose first is negative. If there are none, the range does not go below zero.
@compute @workgroup_size(1)
fn range_find() {
    let sums = totals[0];
    let count = max(dot(sums[3], vec4(1.0)), 1.0);
    let mean = sums[0].x / count;
    // Below a thousandth of the mean, the deviation is only rounding.
    let deviation = sqrt(max(sums[1].x / count - mean * mean, 1e-6 * mean * mean));
    let low = mean - 2.0 * deviation;
    range[0] = select(max(low, 0.0), low, sums[0].y > 0.0);
    range[1] = mean + 2.0 * deviation;
}
