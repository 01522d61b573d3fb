// Computes a particle's next state from the rule's output. The host defines SETS_VELOCITY.

// The first step in which each kind of fault happened, or 0xffffffff if it has not happened.
struct Faults {
    overflow_step: atomic<u32>,
    overflow_id: atomic<u32>,
    cut_short_step: atomic<u32>,
    crowded_step: atomic<u32>,
}

@group(0) @binding(0) var<uniform> step_state: StepState;
@group(0) @binding(1) var<storage, read_write> faults: Faults;
@group(0) @binding(41) var<uniform> frictions: array<vec4f, 64>;

fn limit_speed(velocity: Vector) -> Vector {
    // Divide by the largest component first, so that the squared length neither overflows nor underflows.
    let size = abs(widen(velocity));
    let largest = max(size.x, max(size.y, size.z));
    if largest < 1e-37 {
        return velocity;
    }
    let scaled = velocity / largest;
    let scaled_speed = length(scaled);
    let speed = scaled_speed * largest;
    if speed >= step_params.min_speed && speed <= step_params.max_speed {
        return velocity;
    }
    return scaled * (clamp(speed, step_params.min_speed, step_params.max_speed) / scaled_speed);
}

// One semi-implicit Euler step: update the velocity, and then move by the new velocity.
fn integrate(me: Particle, output: Vector) -> Particle {
    var next = me;
    if step_params.probing == 1u {
        next.velocity = output;
        return next;
    }
    let outside = outside_forces(me);
    if SETS_VELOCITY {
        next.velocity = output + outside * step_params.dt;
    } else {
        next.velocity += (output + outside) * step_params.dt;
    }
    // Test this now, because the speed limit could hide an overflow.
    let was_finite = is_finite(next.velocity);
    var friction = step_params.friction;
    if step_params.has_frictions == 1u {
        friction = frictions[me.species / 4u][me.species % 4u];
    }
    next.velocity = limit_speed(next.velocity) * friction;
    next.life -= me.decay * step_params.dt;
    next.position += next.velocity * step_params.dt;
    if was_finite && is_finite(next.position) {
        apply_boundary(&next);
    } else if atomicMin(&faults.overflow_step, step_state.step) >= step_state.step {
        atomicMin(&faults.overflow_id, me.id);
    }
    return next;
}
