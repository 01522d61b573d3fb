// Keeps particles out of the obstacles, after everything else in a step has moved them.

const LANES = 256u;
// A path is traced exactly for this many samples. If it still grazes a surface, the rest gets as many even samples.
const PATH_SAMPLES = 32u;
// The number of times that a particle is pushed to the nearest surface, and then the number of other places tried.
const PUSHES = 8u;
const TRIES = 256u;

// The gap that is left between a particle and a surface, so that rounding cannot put it inside.
fn skin() -> f32 {
    return 1e-5 * length(step_params.size);
}

// Turns a velocity along a surface that it would soon hit, and keeps its speed.
fn steered(me: Particle, contact: Contact) -> Vector {
    let speed = length(me.velocity);
    let reach = obstacles[contact.obstacle].look_ahead * speed * step_params.dt;
    let closing = -dot(me.velocity, contact.normal);
    if closing <= 0.0 || contact.distance >= reach || reach == 0.0 {
        return me.velocity;
    }
    // The share of the turn to make now grows as the time to the hit shrinks.
    let approach = closing * step_params.dt;
    let urgency = saturate(3.0 * approach / max(contact.distance, approach)) * saturate(1.0 - contact.distance / reach);
    // A little of a random direction decides the side for a particle that comes head on.
    var random = random_stream(step_params.seed, me.id, 0u);
    let nudged = me.velocity + 1e-3 * speed * random_direction(&random);
    let along = direction_of(widen(nudged - contact.normal * dot(nudged, contact.normal)));
    return speed * narrow(direction_of(mix(widen(me.velocity) / speed, along, urgency)));
}

fn rebounded(velocity: Vector, contact: Contact) -> Vector {
    return velocity - (1.0 + obstacles[contact.obstacle].bounce) * min(dot(velocity, contact.normal), 0.0) * contact.normal;
}

// Follows the path of this step by sphere tracing. At the first hit, the particle rebounds for the rest of the step.
fn swept(me: Particle) -> Particle {
    let travel = me.velocity * step_params.dt;
    let path = length(travel);
    var left = 1.0;
    var next = me;
    for (var sample = 0u; left > 0.0; sample++) {
        let point = me.position - left * travel;
        let contact = nearest_contact(point);
        if contact.distance < 2.0 * skin() && dot(contact.normal, travel) < 0.0 {
            next.velocity = rebounded(me.velocity, contact);
            next.position = point + next.velocity * (left * step_params.dt);
            break;
        }
        left -= max(max(contact.distance, skin()) / path, f32(sample >= PATH_SAMPLES) / f32(PATH_SAMPLES));
    }
    return next;
}

// Moves a particle to a free place. If pushing fails, as in a corner or against the world's edge, it tries random
// places at growing distances. `pushes` is 0 to try places anywhere in the world at once.
fn expelled(me: Particle, pushes: u32) -> Particle {
    var next = me;
    var random = random_stream(~step_params.seed, me.id, step_state.step);
    for (var attempt = 0u; attempt < pushes + TRIES; attempt++) {
        apply_boundary(&next);
        let contact = nearest_contact(next.position);
        if contact.distance >= 0.5 * skin() {
            return next;
        }
        if attempt < pushes {
            next.position += contact.normal * (skin() - contact.distance);
            next.velocity = rebounded(next.velocity, contact);
        } else if pushes > 0u && attempt < TRIES / 2u {
            let reach = length(step_params.size) * exp2(f32(attempt) * 20.0 / f32(TRIES) - 11.0);
            next.position = me.position + reach * random_direction(&random);
        } else {
            next.position = random_point(&random) * narrow(step_params.size);
        }
    }
    // The obstacles fill the world.
    return me;
}

@compute @workgroup_size(LANES)
fn particles_collide(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    var me = stored_particle(slot);
    if !is_alive(me) {
        return;
    }
    let contact = nearest_contact(me.position);
    let path = length(me.velocity) * step_params.dt;
    if contact.distance > path + 2.0 * skin() {
        me.velocity = steered(me, contact);
    } else {
        if path > 0.0 {
            me = swept(me);
        }
        me = expelled(me, PUSHES);
    }
    store_particle(slot, me);
}

fn expel(slot: u32, pushes: u32) {
    if slot < step_params.count {
        let me = stored_particle(slot);
        if is_alive(me) {
            store_particle(slot, expelled(me, pushes));
        }
    }
}

// Runs when an obstacle has changed between two steps.
@compute @workgroup_size(LANES)
fn particles_push_out(thread: Thread) {
    expel(thread_index(thread, LANES), PUSHES);
}

// Runs on an initial state. Pushing would leave a dense rim around each obstacle.
@compute @workgroup_size(LANES)
fn particles_scatter_out(thread: Thread) {
    expel(thread_index(thread, LANES), 0u);
}
