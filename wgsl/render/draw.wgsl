// Helpers that draw points and lines into the canvas. They add integers, so the order of drawing does not matter.
// The host replaces the block comments with a particle's own colour, and with the attribute that it is coloured by.

const LANES = 64u;
const BY_TYPE = 0u;
const BY_HEADING = 1u;
const BY_SPEED = 2u;
const BY_DENSITY = 3u;
const BY_HUE = 4u;
const BY_LIFE = 5u;
const BY_ERROR = 6u;
const BY_OWN = 7u;
const BY_ATTRIBUTE = 8u;
// The most copies of a wrapped world along each side of the picture.
const MAX_COPIES = 32.0;

// Red, green, blue and weight for each pixel.
@group(0) @binding(1) var<storage, read_write> canvas: array<atomic<u32>>;
@group(0) @binding(2) var<uniform> palette: array<vec4f, 256>;
// Set to 1 if part of the picture could not be drawn.
@group(0) @binding(3) var<storage, read_write> cut_short: atomic<u32>;
// By error: for each slot, how far a learned rule is from the written one. By attribute: the two ends of its range.
@group(0) @binding(4) var<storage, read> shades: array<f32>;
// The step in which each particle was last reborn. `wgsl/engine/rebirth.wgsl` writes it.
@group(0) @binding(5) var<storage, read> rebirth_steps: array<u32>;

// From 0 to 1. A particle fades out as it ages, and fades in after it is reborn.
fn visibility(particle: Particle) -> f32 {
    var shown = particle.life;
    if view.fade_in > 0.0 {
        let reborn = rebirth_steps[particle.id % view.count];
        let age = saturate(f32(view.step - reborn) / view.fade_in);
        shown *= select(1.0, age * age, reborn != 0u);
    }
    return shown;
}

// A point of the world, projected into the picture.
struct Projected {
    pixel: vec2f,
    // Pixels per world unit at that point. It is zero behind the eye.
    scale: f32,
    // The fraction of its light that passes through the fog.
    clarity: f32,
}

// `offset` is from the camera's centre.
fn project(offset: vec3f) -> Projected {
    var projected = Projected(vec2(dot(offset, view.right), -dot(offset, view.up)), view.scale, 1.0);
    if AXES == 3 {
        let depth = dot(offset, view.forward);
        let range = 1.0 + depth / view.distance;
        projected.scale = select(0.0, view.scale / range, range > 0.05);
        projected.clarity = min(exp2(-2.0 * depth / view.fog_depth), 2.0) * smoothstep(0.05, 0.3, range);
    }
    projected.pixel = projected.pixel * projected.scale + 0.5 * vec2f(pane_size());
    return projected;
}

fn from_centre(position: Vector) -> vec3f {
    if view.tiled == 1u {
        return widen(shortest_offset(narrow(view.centre), position, narrow(view.world)));
    }
    return widen(position) - view.centre;
}

// A tiled world repeats each point. These are the copies that lie within a margin of the picture.
struct Copies {
    first: vec2f,
    stride: vec2f,
    count: vec2u,
}

fn copies_of(projected: Projected, margin: f32) -> Copies {
    let low = -margin - projected.pixel;
    let high = vec2f(pane_size()) + margin - projected.pixel;
    if view.tiled == 0u {
        let visible = projected.scale > 0.0 && all((low <= vec2(0.0)) & (high >= vec2(0.0)));
        return Copies(projected.pixel, vec2(0.0), vec2(u32(visible)));
    }
    let stride = view.world.xy * view.scale;
    let first = max(ceil(low / stride), vec2(-MAX_COPIES / 2.0));
    let last = min(floor(high / stride), vec2(MAX_COPIES / 2.0));
    return Copies(projected.pixel + first * stride, stride, vec2u(clamp(last - first + 1.0, vec2(0.0), vec2(MAX_COPIES))));
}

fn copy_at(copies: Copies, index: u32) -> vec2f {
    return copies.first + vec2f(vec2(index % copies.count.x, index / copies.count.x)) * copies.stride;
}

struct Paint {
    colour: vec3f,
    // Added before rounding down. It differs for each particle, so that faint contributions add up correctly on
    // average.
    dither: f32,
}

fn paint_of(particle: Particle, slot: u32) -> Paint {
    var shade = 0.0;
    if view.colour_by == BY_TYPE {
        shade = f32(particle.species) / 255.0;
    } else if view.colour_by == BY_HEADING {
        let heading = on_screen(particle.velocity);
        shade = atan2(heading.y, heading.x) / TAU + 0.5;
    } else if view.colour_by == BY_SPEED {
        shade = (length(particle.velocity) - view.speeds.x) / (view.speeds.y - view.speeds.x);
    } else if view.colour_by == BY_DENSITY {
        // From a third of the even density to twenty times it.
        shade = log2((f32(count_neighbours(particle.position)) + 1.0) / (view.even_neighbours + 1.0)) / 6.0 + 0.28;
    } else if view.colour_by == BY_HUE {
        shade = fract(particle.hue / 360.0);
    } else if view.colour_by == BY_LIFE {
        shade = particle.life;
    } else if view.colour_by == BY_ERROR {
        // From a thousandth of the typical force to all of it.
        shade = 1.0 + log2(shades[slot] + 1e-9) / 9.966;
    } else if view.colour_by == BY_ATTRIBUTE {
        shade = (/* attribute */ - shades[0]) / max(shades[1] - shades[0], 1e-30);
    }
    let is_white = view.colour_by == BY_HUE && particle.hue < 0.0;
    var colour = select(palette[min(u32(saturate(shade) * 255.0 + 0.5), 255u)].rgb, vec3(1.0), is_white);
    // Light is added in linear colour, and ink in sRGB.
    let own_share = select(view.own_share, 1.0, view.colour_by == BY_OWN);
    if own_share > 0.0 {
        let own = saturate(/* own colour */);
        colour = (1.0 - own_share) * colour + own_share * select(to_linear(own), own, view.ink == 1u);
    }
    if view.solid > 0.0 && view.ink == 0u {
        colour = mix(colour, saturate(to_srgb(colour)), view.solid);
    }
    return Paint(colour, f32((particle.id * 0x9E3779B9u) >> 8u) * 0x0.ffp-24f);
}

// The direction of a velocity in the picture. One at rest points right.
fn on_screen(velocity: Vector) -> vec2f {
    let flat = vec2(dot(widen(velocity), view.right), -dot(widen(velocity), view.up));
    let squared = dot(flat, flat);
    return select(vec2(1.0, 0.0), flat * inverseSqrt(squared), squared > 1e-30);
}

// Adds a weighted colour to one pixel of the canvas, if it is inside the pane.
fn splat(pixel: vec2i, paint: Paint, weight: f32) {
    let amount = vec4u(vec4(paint.colour, 1.0) * (weight * view.quantum) + paint.dither);
    if all(vec2u(pixel) < pane_size()) && amount.a > 0u {
        let first = 4u * (u32(pixel.y) * view.size.x + view.pane_left + u32(pixel.x));
        atomicAdd(&canvas[first], amount.r);
        atomicAdd(&canvas[first + 1u], amount.g);
        atomicAdd(&canvas[first + 2u], amount.b);
        atomicAdd(&canvas[first + 3u], amount.a);
    }
}

// Splits a weight bilinearly among the four pixels around a point.
fn splat_bilinear(point: vec2f, paint: Paint, weight: f32) {
    let corner = floor(point - 0.5);
    let far = point - 0.5 - corner;
    let near = 1.0 - far;
    let pixel = vec2i(corner);
    splat(pixel, paint, weight * near.x * near.y);
    splat(pixel + vec2(1, 0), paint, weight * far.x * near.y);
    splat(pixel + vec2(0, 1), paint, weight * near.x * far.y);
    splat(pixel + vec2(1, 1), paint, weight * far.x * far.y);
}

// Draws an anti-aliased line, with `weight` for each pixel of its length. It is clipped to the picture.
fn splat_line(start: vec2f, end: vec2f, paint: Paint, weight: f32) {
    let steep = abs(end.y - start.y) > abs(end.x - start.x);
    let a = select(start, start.yx, steep);
    let b = select(end, end.yx, steep);
    let low = min(a.x, b.x);
    let high = max(a.x, b.x);
    if high - low < 1e-4 {
        return;
    }
    let slope = (b.y - a.y) / (b.x - a.x);
    let side = f32(select(view.pane_width, view.size.y, steep));
    for (var column = i32(clamp(low, 0.0, side)); column < i32(clamp(ceil(high), 0.0, side)); column++) {
        let left = max(f32(column), low);
        let right = min(f32(column + 1), high);
        let across = clamp(a.y + slope * (0.5 * (left + right) - a.x) - 0.5, -2.0, 1e6);
        let share = weight * (right - left) * sqrt(1.0 + slope * slope);
        let pixel = vec2(column, i32(floor(across)));
        splat(select(pixel, pixel.yx, steep), paint, share * (1.0 - fract(across)));
        splat(select(pixel + vec2(0, 1), pixel.yx + vec2(1, 0), steep), paint, share * fract(across));
    }
}

fn report_cut_loops() {
    if loops_were_cut_short() {
        atomicStore(&cut_short, 1u);
    }
}
