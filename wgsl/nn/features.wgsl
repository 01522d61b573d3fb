// Computes a field's inputs, in groups of four. Group 0 is x, y, t and the part's code. Each later group is the
// sine and cosine of two Fourier features. The including shader defines `wave(index: u32) -> vec4f`, which returns
// a feature's frequency in turns.

fn network_input(raw: vec4f, group: u32) -> vec4f {
    let first = 2u * max(group, 1u) - 2u;
    let turns = vec2(dot(wave(first), raw), dot(wave(first + 1u), raw));
    // Whole turns are removed first, because WGSL only guarantees the accuracy of sin and cos between -PI and PI.
    let angles = TAU * (turns - round(turns));
    // A branch would keep the compiler from overlapping this work with the network's.
    return select(vec4(sin(angles.x), cos(angles.x), sin(angles.y), cos(angles.y)), raw, group == 0u);
}
