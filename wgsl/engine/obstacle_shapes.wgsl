// The signed distance to each kind of obstacle.

const CIRCLE = 0u;
const BOX = 1u;

struct Obstacle {
    centre: vec3f,
    shape: u32,
    half_size: vec3f,
    // A circle's radius. For an outline, the side of a cell of its distance field.
    length: f32,
    // In sRGB, with its opacity.
    colour: vec4f,
    // The size of an outline's distance field, and where that begins in `distances`.
    cells: vec2u,
    first: u32,
    follows: u32,
    look_ahead: f32,
    bounce: f32,
}

@group(0) @binding(1) var<storage, read> step_state: StepState;
@group(0) @binding(2) var<storage, read> obstacles: array<Obstacle>;
@group(0) @binding(3) var<storage, read> distances: array<f32>;

// The nearest surface to a point.
struct Contact {
    // A unit vector that points out of the obstacle.
    normal: Vector,
    // It is negative inside.
    distance: f32,
    obstacle: u32,
}

// Normalises `v`. A zero vector gives the x axis.
fn direction_of(v: vec3f) -> vec3f {
    let squared = dot(v, v);
    return select(vec3(1.0, 0.0, 0.0), v * inverseSqrt(squared), squared > 1e-30);
}

// Each shape returns its normal in xyz, and its distance in w.

// The intersection of two shapes whose normals are at right angles.
fn intersection(a: vec4f, b: vec4f) -> vec4f {
    if a.w > 0.0 && b.w > 0.0 {
        let outside = a.xyz * a.w + b.xyz * b.w;
        return vec4(direction_of(outside), length(outside));
    }
    return select(b, a, a.w > b.w);
}

// The space between two parallel planes.
fn slab(point: vec3f, axis: vec3f, half_size: vec3f) -> vec4f {
    let along = dot(point, axis);
    return vec4(select(axis, -axis, along < 0.0), abs(along) - dot(half_size, axis));
}

fn outline(point: vec2f, obstacle: Obstacle) -> vec4f {
    let last = vec2f(obstacle.cells - 1u);
    let place = point / obstacle.length + 0.5 * last;
    let held = clamp(place, vec2(0.0), last);
    let cell = min(vec2u(held), obstacle.cells - 2u);
    let within = held - vec2f(cell);
    let index = obstacle.first + cell.y * obstacle.cells.x + cell.x;
    let below = vec2(distances[index], distances[index + 1u]);
    let above = vec2(distances[index + obstacle.cells.x], distances[index + obstacle.cells.x + 1u]);
    let sides = mix(below, above, within.y);
    let rises = above - below;
    let normal = direction_of(vec3(sides.y - sides.x, mix(rises.x, rises.y, within.x), 0.0));
    let distance = mix(sides.x, sides.y, within.x);
    if all(held == place) {
        return vec4(normal, distance * obstacle.length);
    }
    // Beyond the field, the nearest point is taken to be that of the field's edge.
    let outside = normal * distance + vec3(place - held, 0.0);
    return vec4(direction_of(outside), length(outside) * obstacle.length);
}

fn contact_with(index: u32, position: Vector) -> Contact {
    let obstacle = obstacles[index];
    let follows = obstacle.follows == 1u && step_state.has_pointer == 1u;
    var inside_world = position;
    if step_params.boundary == WRAP {
        inside_world = wrap_into(position, narrow(step_params.size));
    }
    let point = widen(-toward(inside_world, select(obstacle.centre, step_state.pointer, follows)));
    var surface = vec4(direction_of(point), length(point) - obstacle.length);
    if obstacle.shape == BOX {
        surface = intersection(slab(point, vec3(1.0, 0.0, 0.0), obstacle.half_size), slab(point, vec3(0.0, 1.0, 0.0), obstacle.half_size));
    } else if obstacle.shape != CIRCLE {
        surface = outline(point.xy, obstacle);
    }
    if AXES == 3 && obstacle.shape != CIRCLE {
        surface = intersection(surface, slab(point, vec3(0.0, 0.0, 1.0), obstacle.half_size));
    }
    return Contact(narrow(surface.xyz), surface.w, index);
}

fn nearest_contact(position: Vector) -> Contact {
    var nearest = Contact(Vector(), 3e38, 0u);
    for (var index = 0u; index < step_params.obstacles; index++) {
        let contact = contact_with(index, position);
        if contact.distance < nearest.distance {
            nearest = contact;
        }
    }
    return nearest;
}
