// Advances the step state before the rule runs: the step number, the driver and the pointer.

// The pointer, as the viewer last saw it.
struct PointerInput {
    position: vec3f,
    // 0 if there is no pointer. The driver then takes its place.
    is_present: u32,
    velocity: vec3f,
    is_pressed: u32,
}

@group(0) @binding(0) var<storage, read_write> step_state: StepState;
@group(0) @binding(1) var<uniform> pointer_input: PointerInput;

// One of the driver's waypoints, uniform in [-1, 1]. They use a separate random stream.
fn waypoint(index: u32) -> vec3f {
    var random = random_after(~step_params.seed, 3u * index);
    let x = random_unit(&random);
    let y = random_unit(&random);
    return 2.0 * vec3(x, y, random_unit(&random)) - 1.0;
}

// Increments the step number, and moves the driver along a cubic B-spline through its waypoints.
fn advance() {
    let leg = step_state.step / step_params.driver_period;
    let t = f32(step_state.step % step_params.driver_period) / f32(step_params.driver_period);
    let s = 1.0 - t;
    let points = mat4x3f(waypoint(leg), waypoint(leg + 1u), waypoint(leg + 2u), waypoint(leg + 3u));
    let path = points * vec4(s * s * s, 4.0 + t * t * (3.0 * t - 6.0), 4.0 + s * s * (3.0 * s - 6.0), t * t * t);
    // The derivative of the spline gives the driver's velocity.
    let pace = points * vec4(-s * s, t * (3.0 * t - 4.0), s * (4.0 - 3.0 * s), t * t);
    var driver = narrow(step_params.driver_home + step_params.driver_wander * path / 6.0);
    if step_params.boundary == WRAP {
        driver = wrap_into(driver, narrow(step_params.size));
    }
    let velocity = step_params.driver_wander * pace / (2.0 * f32(step_params.driver_period) * step_params.dt);
    step_state = StepState(widen(driver), step_state.step + 1u, widen(driver), 1u, velocity, u32(step_params.driver_wander > 0.0));
    if pointer_input.is_present == 1u {
        step_state = StepState(step_state.driver, step_state.step, pointer_input.position, pointer_input.is_pressed, pointer_input.velocity, 1u);
    }
}

@compute @workgroup_size(1)
fn step_state_advance() {
    advance();
}
