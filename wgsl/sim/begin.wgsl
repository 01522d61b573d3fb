// What a step does before the rule runs. The host gives SWAPPED.

const LANES = 256u;

@group(0) @binding(0) var<storage, read_write> moment: Moment;
@group(0) @binding(1) var<storage, read> order: array<u32>;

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
    let path = waypoint(leg) * s * s * s
        + waypoint(leg + 1u) * (4.0 + t * t * (3.0 * t - 6.0))
        + waypoint(leg + 2u) * (4.0 + s * s * (3.0 * s - 6.0))
        + waypoint(leg + 3u) * t * t * t;
    var driver = narrow(laws.driver_home + laws.driver_wander * path / 6.0);
    if laws.boundary == WRAP {
        driver = wrap_into(driver, narrow(laws.size));
    }
    moment = Moment(widen(driver), moment.step + 1u);
}

@compute @workgroup_size(1)
fn moment_advance() {
    advance();
}

// Copies the particles into cell order. It advances the moment too, which saves a dispatch.
@compute @workgroup_size(LANES)
fn particles_gather(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < laws.count {
        store_packed(slot, pack_particle(particle_at(order[slot]), SWAPPED));
    }
    if slot == 0u {
        advance();
    }
}
