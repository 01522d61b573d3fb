// Converts between the world's units and those of a learned rule's network, which has none.

struct Scales {
    per_radius: f32,
    per_speed: f32,
    strength: f32,
    max_output: f32,
}

@group(0) @binding(32) var<uniform> scales: Scales;

// Limits the length of the network's output, and gives it the world's units.
fn scaled_output(output: Vector) -> Vector {
    return scales.strength * min(1.0, scales.max_output / max(length(output), 1e-30)) * output;
}
