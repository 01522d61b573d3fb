// Computes a field's inputs, in groups of four. Group 0 is x, y, t and the part's code. Each later group is the
// sine and cosine of two Fourier features. The including shader defines `wave(index: u32) -> vec4f`, which returns
// a feature's frequency in turns.

fn network_input(raw: vec4f, group: u32) -> vec4f {
    if group == 0u {
        return raw;
    }
    let turns = vec2(dot(wave(2u * group - 2u), raw), dot(wave(2u * group - 1u), raw));
    // Whole turns are removed first, because WGSL only guarantees the accuracy of sin and cos between -PI and PI.
    let angles = TAU * (turns - round(turns));
    return vec4(sin(angles.x), cos(angles.x), sin(angles.y), cos(angles.y));
}
