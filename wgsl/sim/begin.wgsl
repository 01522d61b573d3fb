// What a step does before the rule runs.

// The pointer, as the viewer last saw it.
struct Hand {
    position: vec3f,
    // 0 without a pointer, and then the driver stands in for it.
    is_there: u32,
    velocity: vec3f,
    is_pressed: u32,
}

@group(0) @binding(0) var<storage, read_write> moment: Moment;
@group(0) @binding(1) var<uniform> hand: Hand;

// The driver's waypoints: uniform in [-1, 1], from a stream of their own.
fn waypoint(index: u32) -> vec3f {
    var random = random_after(~laws.seed, 3u * index);
    let x = random_unit(&random);
    let y = random_unit(&random);
    return 2.0 * vec3(x, y, random_unit(&random)) - 1.0;
}

// Counts the step, and moves the driver along a cubic B-spline over its waypoints.
fn advance() {
    let leg = moment.step / laws.driver_period;
    let t = f32(moment.step % laws.driver_period) / f32(laws.driver_period);
    let s = 1.0 - t;
    let points = mat4x3f(waypoint(leg), waypoint(leg + 1u), waypoint(leg + 2u), waypoint(leg + 3u));
    let path = points * vec4(s * s * s, 4.0 + t * t * (3.0 * t - 6.0), 4.0 + s * s * (3.0 * s - 6.0), t * t * t);
    let pace = points * vec4(-s * s, t * (3.0 * t - 4.0), s * (4.0 - 3.0 * s), t * t);
    var driver = narrow(laws.driver_home + laws.driver_wander * path / 6.0);
    if laws.boundary == WRAP {
        driver = wrap_into(driver, narrow(laws.size));
    }
    let velocity = laws.driver_wander * pace / (2.0 * f32(laws.driver_period) * laws.dt);
    moment = Moment(widen(driver), moment.step + 1u, widen(driver), 1u, velocity);
    if hand.is_there == 1u {
        moment = Moment(moment.driver, moment.step, hand.position, hand.is_pressed, hand.velocity);
    }
}

@compute @workgroup_size(1)
fn moment_advance() {
    advance();
}
