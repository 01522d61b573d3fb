// Imitates a neighbour search. The host times it to measure the adapter's speed.

const LANES = 128u;

@group(0) @binding(0) var<uniform> rounds: u32;
@group(0) @binding(1) var<storage, read> points: array<vec4f, 4096>;
@group(0) @binding(2) var<storage, read_write> total: f32;

@compute @workgroup_size(LANES)
fn pairs_test(thread: Thread) {
    let index = thread_index(thread, LANES);
    let here = points[index % 4096u];
    var sum = vec4(0.0);
    for (var round = 0u; round < rounds; round++) {
        let offset = points[(index / 4u + round) % 4096u] - here;
        let squared = dot(offset.xy, offset.xy);
        if squared < 1.0 {
            sum += offset * inverseSqrt(max(squared, 0.01));
        }
    }
    // Every point is zero, so nothing is written. The compiler cannot know that, and keeps the loop.
    if any(sum != vec4(0.0)) {
        total = sum.x;
    }
}
