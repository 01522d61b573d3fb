// The entry point of a field that is exported to a caller's shader. The buffer holds the weights, followed by the
// frequencies of the Fourier features.

const TAU = 6.283185307179586;

fn wave(index: u32) -> vec4f {
    return weight(NETWORK_LENGTH + index);
}

fn field_velocity(position: vec2f, t: f32) -> vec2f {
    let raw = vec4(position, t, 0.0);
    return network_forward(0u, mat2x4f(raw, raw))[0].xy;
}
