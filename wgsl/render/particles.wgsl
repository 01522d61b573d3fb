// Draws each particle as a disc or a dart. A particle that is smaller than a pixel adds light in proportion to its
// area, so the picture has the same brightness at any size and zoom.

// Radii in pixels. A particle below the minimum is drawn as a point. The maximum bounds one thread's work.
const MIN_PIXEL_RADIUS = 0.8;
const MAX_PIXEL_RADIUS = 24.0;
// From a dart's centre to its tip, in radii.
const DART_REACH = 2.3;

// Signed distance to a notched arrowhead that points along x, with about the area of the unit disc.
fn dart_distance(point: vec2f) -> f32 {
    let folded = vec2(point.x, abs(point.y));
    let flank = dot(folded - vec2(DART_REACH, 0.0), vec2(0.2747, 0.9615));
    let notch = dot(folded - vec2(-0.75, 0.0), vec2(-0.8321, -0.5547));
    return max(flank, notch);
}

// Fills a disc or a dart. Each pixel's coverage comes from its signed distance to the edge.
fn splat_shape(centre: vec2f, radius: f32, reach: f32, heading: vec2f, paint: Paint, weight: f32) {
    let low = max(vec2i(floor(centre - reach)), vec2(0));
    let high = min(vec2i(ceil(centre + reach)), vec2i(pane_size()));
    for (var y = low.y; y < high.y; y++) {
        for (var x = low.x; x < high.x; x++) {
            let offset = vec2f(vec2(x, y)) + 0.5 - centre;
            var outside = length(offset) - radius;
            if view.darts == 1u {
                let turned = vec2(dot(offset, heading), offset.x * heading.y - offset.y * heading.x);
                outside = view.solid * outside + (1.0 - view.solid) * radius * dart_distance(turned / radius);
            }
            splat(vec2(x, y), paint, weight * saturate(0.5 - outside));
        }
    }
}

@compute @workgroup_size(LANES)
fn particles_draw(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= view.count {
        return;
    }
    let me = particle_at(slot);
    if !is_alive(me) {
        return;
    }
    let projected = project(from_centre(me.position));
    let radius = min(view.radius * me.size * me.life * projected.scale, MAX_PIXEL_RADIUS);
    let reach = radius * select(1.0, DART_REACH, view.darts == 1u) + 1.0;
    let copies = copies_of(projected, reach);
    let count = copies.count.x * copies.count.y;
    if count == 0u {
        return;
    }
    let paint = paint_of(me, slot);
    let strength = visibility(me) * max(projected.clarity, view.solid);
    for (var copy = 0u; copy < count; copy++) {
        if radius < MIN_PIXEL_RADIUS {
            splat_bilinear(copy_at(copies, copy), paint, strength * PI * radius * radius);
        } else {
            // Anti-aliasing adds to a small dart's area, so its weight is reduced to match.
            let weight = select(radius / (radius + 0.3 * f32(view.darts) * (1.0 - view.solid)), 1.0, view.ink == 1u);
            splat_shape(copy_at(copies, copy), radius, reach, on_screen(me.velocity), paint, strength * weight);
        }
    }
    report_cut_loops();
}

@group(0) @binding(6) var<storage, read_write> colours: array<u32>;

// Writes each slot's colour in sRGB, for a file of points. The view must be one of ink.
@compute @workgroup_size(LANES)
fn colours_export(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < view.count {
        let me = particle_at(slot);
        if is_alive(me) {
            colours[slot] = pack4x8unorm(vec4(paint_of(me, slot).colour, 1.0));
        }
    }
}

// The edges of the world are drawn in pieces, so that each piece gets its own fog and can be culled behind the eye.
const EDGE_PIECES = 64u;

@compute @workgroup_size(LANES)
fn outline_draw(thread: Thread) {
    let index = thread_index(thread, LANES);
    let edge = index / EDGE_PIECES;
    let axis = edge / 4u;
    // The edge's place on the two other axes: each is 0 or 1.
    let corner = vec3f(only_axis((axis + 1u) % 3u)) * f32(edge & 1u) + vec3f(only_axis((axis + 2u) % 3u)) * f32((edge >> 1u) & 1u);
    let piece = vec3f(only_axis(axis)) / f32(EDGE_PIECES);
    let start = corner + piece * f32(index % EDGE_PIECES);
    let end = start + piece;
    let a = project(start * view.world - view.centre);
    let b = project(end * view.world - view.centre);
    if a.scale > 0.0 && b.scale > 0.0 && (AXES == 3 || end.z == 0.0) {
        splat_line(a.pixel, b.pixel, Paint(vec3(0.5, 0.55, 0.65), 0.5), select(0.06, 0.5, view.ink == 1u) * a.clarity);
    }
}
