// Turns the canvas into a picture: adds trails and bloom, then tone maps and adds the background.

// One level of the bloom's pyramid, and the level that it is made from.
struct Level {
    size: vec2u,
    source_size: vec2u,
}

@group(0) @binding(1) var<storage, read_write> canvas: array<vec4u>;
@group(0) @binding(2) var<uniform> level: Level;
@group(0) @binding(3) var<storage, read> source: array<vec2u>;
@group(0) @binding(4) var<storage, read_write> light: array<vec2u>;
@group(0) @binding(5) var<storage, read_write> pixels: array<u32>;

fn source_at(pixel: vec2i) -> vec4f {
    let held = vec2u(clamp(pixel, vec2(0), vec2i(level.source_size) - 1));
    return unpack_light(source[held.y * level.source_size.x + held.x]);
}

// Samples the last frame's light at a point of this frame, allowing for the camera's movement.
fn past_light(point: vec2f) -> vec4f {
    let left = vec2(f32(u32(point.x) / view.pane_width * view.pane_width), 0.0);
    let within = (point - left) * view.past_scale + view.past_offset;
    if view.fade == 0.0 || any((within < vec2(0.0)) | (within > vec2f(pane_size()))) {
        return vec4(0.0);
    }
    let then = left + within;
    let corner = vec2i(floor(then - 0.5));
    let far = fract(then - 0.5);
    if all(far == vec2(0.0)) {
        return source_at(corner);
    }
    let top = mix(source_at(corner), source_at(corner + vec2(1, 0)), far.x);
    return mix(top, mix(source_at(corner + vec2(0, 1)), source_at(corner + vec2(1, 1)), far.x), far.y);
}

// Moves the canvas into `light`, and clears it. Trails only fill in where the last frame was brighter. They
// therefore never brighten a particle, and drawing a frame twice gives the same result.
@compute @workgroup_size(32, 8)
fn light_gather(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) {
        return;
    }
    let index = id.y * view.size.x + id.x;
    let fresh = vec4f(canvas[index]) / view.quantum;
    canvas[index] = vec4(0u);
    let past = past_light(vec2f(id.xy) + 0.5) * view.fade;
    let shortfall = max(past.a - fresh.a, 0.0);
    light[index] = pack_light(fresh + past * select(0.0, shortfall / past.a, shortfall > 1e-4));
}

fn downsampled_row(first: vec2i) -> vec4f {
    let outer = source_at(first) + source_at(first + vec2(3, 0));
    return outer + 3.0 * (source_at(first + vec2(1, 0)) + source_at(first + vec2(2, 0)));
}

// Downsamples by two, with the weights 1, 3, 3, 1 along each axis.
@compute @workgroup_size(32, 8)
fn bloom_shrink(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < level.size) {
        let first = 2 * vec2i(id.xy) - 1;
        let outer = downsampled_row(first) + downsampled_row(first + vec2(0, 3));
        let sum = outer + 3.0 * (downsampled_row(first + vec2(0, 1)) + downsampled_row(first + vec2(0, 2)));
        light[id.y * level.size.x + id.x] = pack_light(sum / 64.0);
    }
}

fn upsampled_row(nearest: vec2i, toward: i32) -> vec4f {
    return 22.0 * source_at(nearest) + 9.0 * source_at(nearest + vec2(toward, 0)) + source_at(nearest - vec2(toward, 0));
}

// Samples the coarser level at a pixel of this level, with a quadratic B-spline filter.
fn upsampled(pixel: vec2u) -> vec4f {
    let nearest = vec2i(pixel / 2u);
    let toward = 2 * vec2i(pixel % 2u) - 1;
    let step = vec2(0, toward.y);
    return (22.0 * upsampled_row(nearest, toward.x) + 9.0 * upsampled_row(nearest + step, toward.x) + upsampled_row(nearest - step, toward.x)) / 1024.0;
}

@compute @workgroup_size(32, 8)
fn bloom_grow(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < level.size) {
        let index = id.y * level.size.x + id.x;
        light[index] = pack_light(mix(unpack_light(light[index]), upsampled(id.xy), 0.6));
    }
}

// Tone maps linear light to sRGB. A colour keeps its hue as it nears full brightness, and then fades to white.
fn tone(light: vec3f) -> vec3f {
    let peak = max(light.r, max(light.g, light.b));
    // The toe of the curve keeps faint areas dark, so that dense areas stand out.
    let toed = peak * (peak + 0.02) / (peak + 0.16);
    let pale = peak * peak / (peak * peak + 8.0 * peak + 30.0);
    return to_srgb(mix(light / max(peak, 1e-9), vec3(1.0), 0.9 * pale) * (1.0 - exp(-1.5 * toed)));
}

@compute @workgroup_size(32, 8)
fn pixels_finish(@builtin(global_invocation_id) id: vec3u) {
    if any(id.xy >= view.size) {
        return;
    }
    var sum = unpack_light(light[id.y * view.size.x + id.x]);
    if view.bloom > 0.0 {
        sum += view.bloom * upsampled(id.xy);
    }
    // The particles' premultiplied colour, and their opacity.
    var layer = vec4(sum.rgb / max(sum.a, 1e-9), 1.0) * min(sum.a * view.exposure, 1.0);
    if view.ink == 0u {
        let toned = tone(sum.rgb * view.exposure);
        layer = view.solid * layer + (1.0 - view.solid) * vec4(toned, max(toned.r, max(toned.g, toned.b)));
    }
    layer *= view.opacity;
    var pixel = vec4(layer.rgb + view.background * (1.0 - layer.a), 1.0);
    if view.transparent == 1u {
        pixel = vec4(layer.rgb / max(layer.a, 1e-9), layer.a);
    }
    pixels[id.y * view.pitch + id.x] = pack4x8unorm(pixel);
}

@compute @workgroup_size(32, 8)
fn pixels_premultiply(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < view.size) {
        let pixel = unpack4x8unorm(pixels[id.y * view.pitch + id.x]);
        pixels[id.y * view.pitch + id.x] = pack4x8unorm(vec4(pixel.rgb * pixel.a, pixel.a));
    }
}
