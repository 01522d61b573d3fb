// How far one rule's outputs are from another's.

@group(0) @binding(3) var<storage, read> expected: array<vec4f>;
@group(0) @binding(4) var<storage, read> found: array<vec4f>;
@group(0) @binding(5) var<storage, read_write> errors: array<f32>;

// Sums the squared error (x), the squared length of the expected output (y), and the count (z).
fn term(slot: u32) -> mat4x4f {
    let error = found[slot].xyz - expected[slot].xyz;
    var sums = mat4x4f();
    sums[0] = vec4(dot(error, error), expected[slot].w * expected[slot].w, 1.0, 0.0);
    return sums;
}

// Writes each particle's error, divided by the root mean square of the expected output.
@compute @workgroup_size(LANES)
fn errors_find(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < sizes.per_world {
        let sums = totals[0][0];
        errors[slot] = distance(found[slot].xyz, expected[slot].xyz) * inverseSqrt(max(sums.y / sums.z, 1e-37));
    }
}
