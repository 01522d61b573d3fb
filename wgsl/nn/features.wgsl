// A field's inputs, in groups of four: x, y, t and code, then the sine and cosine of two waves at a
// time. The shader that includes this has `wave(index: u32) -> vec4f`, in turns.

fn network_input(raw: vec4f, group: u32) -> vec4f {
    if group == 0u {
        return raw;
    }
    let turns = vec2(dot(wave(2u * group - 2u), raw), dot(wave(2u * group - 1u), raw));
    let angles = TAU * (turns - round(turns));
    return vec4(sin(angles.x), cos(angles.x), sin(angles.y), cos(angles.y));
}
