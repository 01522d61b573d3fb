// Draws each organism of a batch as blurred dots, and compares that with the picture. A pixel holds the colour times
// the density, and then the density, which is 1 inside the picture.

struct Canvas {
    side: u32,
    // The distance from the middle to an edge.
    reach: f32,
    // The standard deviation of a dot.
    blur: f32,
    // The density that one particle has at its centre.
    peak: f32,
}

// A dot ends at this many standard deviations.
const DOT_REACH = 4.0;
const DENSITY_COST = 2.0;
const COLOUR_COST = 10.0;
const OVERFLOW_COST = 100.0;

@group(0) @binding(27) var<uniform> canvas: Canvas;
@group(0) @binding(28) var<storage, read> picture: array<vec4f>;
@group(0) @binding(29) var<storage, read_write> splats: array<vec4f>;
// How much a pixel's colour counts, which is less where its density is wrong. No gradient flows through this.
@group(0) @binding(30) var<storage, read_write> gates: array<f32>;
@group(0) @binding(31) var<storage, read_write> losses: array<f32>;
@group(0) @binding(25) var<storage, read_write> partial_losses: array<f32, LANES>;

fn organism_pixels() -> u32 {
    return canvas.side * canvas.side;
}

fn all_pixels() -> u32 {
    return growing.samples / growing.particles * organism_pixels();
}

fn pixel_centre(pixel: vec2u) -> vec2f {
    return ((vec2f(pixel) + 0.5) / f32(canvas.side) * 2.0 - 1.0) * canvas.reach;
}

fn dot_density(offset: vec2f) -> f32 {
    let squared = dot(offset, offset) / (canvas.blur * canvas.blur);
    return select(0.0, canvas.peak * exp(-0.5 * squared), squared < DOT_REACH * DOT_REACH);
}

fn paint_of(sample: u32) -> vec4f {
    return vec4(states[4u * sample].xyz + 0.5, 1.0);
}

@compute @workgroup_size(LANES)
fn organisms_splat(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index >= all_pixels() {
        return;
    }
    let centre = pixel_centre(vec2(index, index / canvas.side) % canvas.side);
    let first = index / organism_pixels() * growing.particles;
    var sum = vec4(0.0);
    for (var sample = first; sample < first + growing.particles; sample++) {
        let offset = positions[sample].xy - centre;
        if dot(offset, offset) < pow(DOT_REACH * canvas.blur, 2.0) {
            sum += dot_density(offset) * paint_of(sample);
        }
    }
    splats[index] = sum;
}

fn error_at(index: u32) -> vec4f {
    return splats[index] - picture[index % organism_pixels()];
}

@compute @workgroup_size(LANES)
fn gates_find(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < all_pixels() {
        let error = error_at(index).w;
        gates[index] = exp(-abs(error) - error * error);
    }
}

// What each of a pixel's four errors `e` is multiplied by, after it has become `|e| + e^2`.
fn costs_at(index: u32) -> vec4f {
    return vec4(vec3(COLOUR_COST / 3.0 * gates[index]), DENSITY_COST) / f32(all_pixels());
}

fn overflow_of(state: vec4f) -> vec4f {
    return state - clamp(state, vec4(-1.0), vec4(1.0));
}

// Each of LANES workgroups finds a part of the loss, and then one adds those up.
@compute @workgroup_size(LANES)
fn loss_find(thread: Thread) {
    var sums = vec4(0.0);
    for (var index = thread_index(thread, LANES); index < all_pixels(); index += LANES * LANES) {
        let error = error_at(index);
        sums += costs_at(index) * (abs(error) + error * error);
    }
    for (var index = thread_index(thread, LANES); index < 4u * growing.samples; index += LANES * LANES) {
        sums += OVERFLOW_COST / f32(16u * growing.samples) * abs(overflow_of(states[index]));
        sums.x += f32(index % 4u == 0u) * MOVE_COST / f32(growing.samples) * positions[index / 4u].z;
    }
    sums = workgroup_sum(thread.lane, sums);
    if thread.lane == 0u {
        partial_losses[group_index(thread)] = dot(sums, vec4(1.0));
    }
}

@compute @workgroup_size(LANES)
fn loss_sum(thread: Thread) {
    let total = workgroup_sum(thread.lane, vec4(partial_losses[thread.lane])).x;
    if thread.lane == 0u {
        losses[step] = total;
    }
}

// A thread for each sample finds the gradient of its position and of its state.
@compute @workgroup_size(LANES)
fn loss_backward(thread: Thread) {
    let sample = thread_index(thread, LANES);
    if sample >= growing.samples {
        return;
    }
    let position = positions[sample].xy;
    let per_unit = 0.5 * f32(canvas.side) / canvas.reach;
    let last = vec2(f32(canvas.side));
    let low = vec2u(clamp((position - DOT_REACH * canvas.blur + canvas.reach) * per_unit, vec2(0.0), last));
    let high = vec2u(clamp((position + DOT_REACH * canvas.blur + canvas.reach) * per_unit + 1.0, vec2(0.0), last));
    var of_position = vec2(0.0);
    var of_colour = vec3(0.0);
    for (var y = low.y; y < high.y; y++) {
        for (var x = low.x; x < high.x; x++) {
            let index = sample / growing.particles * organism_pixels() + y * canvas.side + x;
            let offset = position - pixel_centre(vec2(x, y));
            let error = error_at(index);
            let delta = dot_density(offset) * costs_at(index) * (sign(error) + 2.0 * error);
            of_colour += delta.xyz;
            of_position -= dot(delta, paint_of(sample)) * offset / (canvas.blur * canvas.blur);
        }
    }
    position_deltas[sample] = of_position;
    for (var index = 4u * sample; index < 4u * sample + 4u; index++) {
        let of_overflow = OVERFLOW_COST / f32(16u * growing.samples) * sign(overflow_of(states[index]));
        state_deltas[index] = of_overflow + select(vec4(0.0), vec4(of_colour, 0.0), index == 4u * sample);
    }
}
