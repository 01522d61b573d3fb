// Pulls particles to their goals in the target, after the rule has moved them. `src/engine/target.rs` has the formula.

const LANES = 256u;
// The most that a channel of a particle's colour changes in a step.
const COLOUR_RATE = 1.0 / 30.0;

struct TargetParams {
    centre: vec3f,
    // World units per unit of the picture.
    scale: f32,
    tint: vec3f,
    // The share of a step that the pull decides. The rule decides the rest.
    weight: f32,
    goals: u32,
    column_length: u32,
    // The usual limit on the length of a step, and the fraction of the way that a step covers near the goal.
    top_step: f32,
    rate: f32,
}

@group(0) @binding(41) var<uniform> target_params: TargetParams;
// The bits of x and y, and the colour.
@group(0) @binding(2) var<storage, read> goals: array<vec4u>;
// The heads of the particles before the step, in the order that they have now.
@group(0) @binding(3) var<storage, read_write> previous_heads: array<vec4u>;

fn goal_colour(goal: u32) -> vec3f {
    return unpack4x8unorm(goals[goal - 1u].z).rgb * target_params.tint;
}

fn with_colour(particle: Particle, colour: vec3f) -> Particle {
    var coloured = particle;
    coloured.red = colour.r;
    coloured.green = colour.g;
    coloured.blue = colour.b;
    return coloured;
}

// A particle's first goal gives it its colour at once. After that, colours change gradually.
fn with_goal(particle: Particle, goal: u32) -> Particle {
    var next = particle;
    if particle.target_goal == 0u {
        next = with_colour(particle, goal_colour(goal));
    }
    next.target_goal = goal;
    return next;
}

// The brush moves the goals near it, so that a landed picture still answers to the pointer.
fn goal_position(goal: u32) -> vec3f {
    let place = target_params.centre + vec3(target_params.scale * bitcast<vec2f>(goals[goal - 1u].xy), 0.0);
    if brush.strength == 0.0 {
        return place;
    }
    let offset = toward_brush(narrow(place));
    let squared = dot(offset, offset);
    let outward = -offset * (brush.radius * inverseSqrt(max(squared, 1e-30)));
    let nearness = exp(-0.5 * squared / max(brush.radius * brush.radius, 1e-30));
    return place + nearness * widen(select(outward, offset, brush.strength > 0.0));
}

@compute @workgroup_size(LANES)
fn positions_keep(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count {
        previous_heads[slot] = new_heads[slot];
    }
}

@compute @workgroup_size(LANES)
fn particles_pull(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    var me = stored_particle(slot);
    if !is_alive(me) {
        return;
    }
    // A particle that has just been emitted or added takes any goal. The golden ratio spreads those evenly.
    if me.target_goal - 1u >= target_params.goals {
        let share = f32((me.id * 0x9E3779B9u) >> 8u) * 0x1p-24f;
        store_particle(slot, with_goal(me, min(u32(share * f32(target_params.goals)) + 1u, target_params.goals)));
        return;
    }
    let colour = vec3(me.red, me.green, me.blue);
    me = with_colour(me, clamp(goal_colour(me.target_goal), colour - COLOUR_RATE, colour + COLOUR_RATE));

    let weight = target_params.weight;
    if weight > 0.0 {
        let before = narrow(bitcast<vec3f>(previous_heads[slot].xyz));
        let goal = goal_position(me.target_goal);
        let offset = toward(before, goal);
        let distance = length(offset);
        let eased = target_params.rate * distance + target_params.top_step / 20.0;
        let step = min(eased, max(target_params.top_step, target_params.rate * distance / 6.0));
        let pulled = offset * min(step / max(distance, 1e-30), 1.0);
        me.velocity = (1.0 - weight) * me.velocity + weight * pulled / step_params.dt;
        me.position = before + (1.0 - weight) * toward(before, widen(me.position)) + weight * pulled;
        if weight == 1.0 && step >= distance {
            me.position = narrow(goal);
        }
        apply_boundary(&me);
    }
    store_particle(slot, me);
}
