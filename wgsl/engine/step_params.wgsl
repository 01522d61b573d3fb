// The parameters and the state of a step, apart from those of the rule.

const WRAP = 0u;
const OPEN = 1u;
const BOUNCE = 2u;
const CLAMP = 3u;

struct StepParams {
    size: vec3f,
    count: u32,
    dt: f32,
    min_speed: f32,
    max_speed: f32,
    friction: f32,
    containment_centre: vec3f,
    containment_strength: f32,
    driver_home: vec3f,
    driver_strength: f32,
    containment_radius: f32,
    driver_radius: f32,
    driver_wander: f32,
    driver_period: u32,
    seed: u32,
    boundary: u32,
    // 1 in a probe, which only writes the rule's output in place of each velocity.
    probing: u32,
    // 1 if each type has a friction of its own.
    has_frictions: u32,
    // How many types there are.
    species: u32,
    emitters: u32,
    obstacles: u32,
}

// What changes from step to step. It lives on the device, so a batch of steps needs no upload.
struct StepState {
    driver: vec3f,
    // The step that is running, counted from 1.
    step: u32,
    // What emitters and attractors follow: the pointer, or else the driver.
    pointer: vec3f,
    is_pressed: u32,
    pointer_velocity: vec3f,
    // 1 if there is a pointer, or a driver that wanders.
    has_pointer: u32,
}

@group(0) @binding(24) var<uniform> step_params: StepParams;

// The shortest offset from a position to a goal, which may cross the seam of a wrapped world.
fn toward(position: Vector, goal: vec3f) -> Vector {
    if step_params.boundary == WRAP {
        return shortest_offset(position, narrow(goal), narrow(step_params.size));
    }
    return narrow(goal) - position;
}
