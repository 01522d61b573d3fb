// The camera and the look of one frame.

struct View {
    right: vec3f,
    // Pixels per world unit, at the camera's centre.
    scale: f32,
    up: vec3f,
    // From the eye to that centre, in 3D.
    distance: f32,
    forward: vec3f,
    // The depth over which fog dims a particle to a quarter, in 3D.
    fog_depth: f32,
    centre: vec3f,
    // A particle's radius, in the world's units.
    radius: f32,
    world: vec3f,
    // 1 if the world is drawn again on every side.
    tiled: u32,
    // In sRGB.
    background: vec3f,
    exposure: f32,
    size: vec2u,
    // The speeds at the two ends of the palette.
    speeds: vec2f,
    // A pixel of this frame lay at `pixel * past_scale + past_offset` in the last one.
    past_offset: vec2f,
    past_scale: f32,
    // The fraction of the last frame's light that remains as trails.
    fade: f32,
    count: u32,
    colour_by: u32,
    // The neighbours that a particle would have if all were spread evenly.
    even_neighbours: f32,
    // The integer that stands for a fully covered pixel in the canvas.
    quantum: f32,
    darts: u32,
    // 1 to mix colours as ink does, 0 to add them as light.
    ink: u32,
    transparent: u32,
    bloom: f32,
    // Pixels from one row of the finished picture to the next.
    pitch: u32,
    // The first column and the width of the part of the picture that is being drawn.
    pane_left: u32,
    pane_width: u32,
    // The current step, and the number of steps in which a reborn particle fades in. The latter is 0 without
    // rebirth.
    step: u32,
    fade_in: f32,
    // As a target's picture lands, these go from 0 to 1: the share of a particle's own colour, and how far its look has
    // changed into opaque ink.
    own_share: f32,
    solid: f32,
    opacity: f32,
}

@group(0) @binding(0) var<uniform> view: View;

fn pane_size() -> vec2u {
    return vec2(view.pane_width, view.size.y);
}

// Light is a premultiplied colour and its weight, stored as four f16 values. It is scaled down if it would
// overflow.
fn pack_light(light: vec4f) -> vec2u {
    let held = light * min(1.0, 60000.0 / max(light.a, 1.0));
    return vec2(pack2x16float(held.rg), pack2x16float(held.ba));
}

fn unpack_light(packed: vec2u) -> vec4f {
    return vec4(unpack2x16float(packed.x), unpack2x16float(packed.y));
}

fn to_srgb(linear: vec3f) -> vec3f {
    return select(1.055 * pow(max(linear, vec3(1e-6)), vec3(1.0 / 2.4)) - 0.055, 12.92 * linear, linear < vec3(0.0031308));
}

fn to_linear(srgb: vec3f) -> vec3f {
    return select(pow((max(srgb, vec3(0.0)) + 0.055) / 1.055, vec3(2.4)), srgb / 12.92, srgb <= vec3(0.04045));
}
