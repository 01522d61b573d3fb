// Puts the particles that are born in a step into the first free slots of the pool.
//
// `free_count` counts the free slots of each workgroup, and the host runs a prefix sum over those counts.
// `particles_spawn` then knows the rank of each free slot, and gives the k-th free slot to the k-th birth.

const LANES = 256u;

const LINE = 1u;
const EDGES = 3u;
const WHILE_PRESSED = 2u;

struct Emitter {
    position: vec3f,
    shape: u32,
    span: vec3f,
    radius: f32,
    // In radians.
    direction: f32,
    spread: f32,
    // Each of these is a range: the minimum and the maximum.
    speed: vec2f,
    size: vec2f,
    hue: vec2f,
    life: vec2f,
    species: vec2f,
    // The births per step in fixed point: the whole part, and the fraction times 2^32.
    whole: u32,
    fraction: u32,
    burst: u32,
    start: u32,
    every: u32,
    follows: u32,
    inherit: f32,
    scatter: f32,
    hue_scatter: f32,
    // How far a cue moves and turns the emitter during this step.
    travel: vec3f,
    turn: f32,
}

@group(0) @binding(0) var<uniform> step_state: StepState;
@group(0) @binding(1) var<storage, read> emitters: array<Emitter>;
// For each workgroup: the number of its slots that are free, and the number of free slots before them.
@group(0) @binding(3) var<storage, read_write> free: array<u32>;
@group(0) @binding(4) var<storage, read> free_before: array<u32>;

var<workgroup> free_here: atomic<u32>;
// The births that the emitters want in this step, or zero if none of them gets a slot in this workgroup.
var<workgroup> wanted_if_any_here: u32;

fn is_free(slot: u32) -> bool {
    return slot < step_params.count && (new_heads[slot].x & EMPTY) == EMPTY;
}

fn last_group() -> u32 {
    return (max(step_params.count, 1u) - 1u) / LANES;
}

@compute @workgroup_size(LANES)
fn free_count(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if thread.lane == 0u {
        atomicStore(&free_here, 0u);
    }
    workgroupBarrier();
    if is_free(slot) {
        atomicAdd(&free_here, 1u);
    }
    workgroupBarrier();
    if thread.lane == 0u && group_index(thread) <= last_group() {
        free[group_index(thread)] = atomicLoad(&free_here);
    }
    if slot == 0u {
        pool.first_id = pool.next_id;
    }
}

// The births of an emitter's steady stream in this step, and those of its burst. The fractional rate adds one birth
// whenever its running sum overflows, so no state has to be stored.
fn stream_and_burst(emitter: Emitter) -> vec2u {
    if step_state.step <= emitter.start || (emitter.follows == WHILE_PRESSED && step_state.is_pressed == 0u) {
        return vec2(0u);
    }
    let age = step_state.step - 1u - emitter.start;
    let bursts = select(age % max(emitter.every, 1u), age, emitter.every == 0u) == 0u;
    return vec2(emitter.whole + u32((age + 1u) * emitter.fraction < emitter.fraction), select(0u, emitter.burst, bursts));
}

fn births_of(emitter: Emitter) -> u32 {
    let births = stream_and_burst(emitter);
    return births.x + births.y;
}

fn wanted_births() -> u32 {
    var wanted = 0u;
    for (var index = 0u; index < step_params.emitters; index++) {
        wanted += births_of(emitters[index]);
    }
    return wanted;
}

// A random number, uniform in `range`.
fn between(range: vec2f, random: ptr<function, u32>) -> f32 {
    return range.x + (range.y - range.x) * random_unit(random);
}

fn random_in_ball(radius: f32, random: ptr<function, u32>) -> Vector {
    return radius * pow(random_unit(random) + 1e-9, 1.0 / f32(AXES)) * random_direction(random);
}

// A random point on the world's boundary, uniform over its length or its area.
fn random_on_boundary(random: ptr<function, u32>) -> Vector {
    let size = narrow(step_params.size);
    let inside = random_point(random);
    // A face's area is proportional to one over the length of the side that is perpendicular to it.
    let shares = widen(1.0 / size);
    let choice = random_unit(random) * (shares.x + shares.y + shares.z);
    let axis = min(i32(choice >= shares.x) + i32(choice >= shares.x + shares.y), AXES - 1);
    let side = select(1e-6, 0.999999, random_unit(random) < 0.5);
    return narrow(select(widen(inside), vec3(side), only_axis(u32(axis)))) * size;
}

// A random direction within the emitter's spread: uniform over an arc in 2D, or over a spherical cap in 3D.
fn heading_of(emitter: Emitter, random: ptr<function, u32>) -> Vector {
    var local = vec3(0.0);
    if AXES == 2 {
        let angle = between(vec2(-emitter.spread, emitter.spread), random);
        local = vec3(cos(angle), sin(angle), 0.0);
    } else {
        let along = between(vec2(cos(emitter.spread), 1.0), random);
        let angle = between(vec2(-PI, PI), random);
        local = vec3(along, sqrt(max(1.0 - along * along, 0.0)) * vec2(cos(angle), sin(angle)));
    }
    let turn = emitter.direction - TAU * round(emitter.direction / TAU);
    return narrow(vec3(mat2x2(cos(turn), sin(turn), -sin(turn), cos(turn)) * local.xy, local.z));
}

// `place` counts the births of the emitter `index` in this step. Those of its stream come first.
fn emitted_particle(index: u32, place: u32, id: u32) -> Particle {
    var emitter = emitters[index];
    var random = random_stream(step_params.seed, id, 0u);
    // This stream gives the values that all the particles of one burst share.
    var burst = random_stream(~step_params.seed, index, (step_state.step - 1u - emitter.start) / max(emitter.every, 1u));
    // A stream's births are spread through the step, so that it shows no bands. A burst's all come at once.
    let in_stream = f32(place < stream_and_burst(emitter).x);
    let steps_ago = random_unit(&random);
    let age = steps_ago * step_params.dt * in_stream;
    emitter.position += emitter.travel * ((1.0 - steps_ago) * in_stream);
    emitter.direction += emitter.turn * ((1.0 - steps_ago) * in_stream);
    let carried = select(Vector(), narrow(step_state.pointer_velocity), emitter.follows != 0u);

    var position = narrow(select(emitter.position, step_state.pointer, emitter.follows != 0u)) - carried * age;
    position += random_in_ball(emitter.scatter, &burst);
    if emitter.shape == LINE {
        position += narrow(emitter.span) * (random_unit(&random) - 0.5);
    } else if emitter.shape == EDGES {
        position = random_on_boundary(&random);
    }
    if emitter.shape != 0u {
        position += random_in_ball(emitter.radius, &random);
    }
    let velocity = between(emitter.speed, &random) * heading_of(emitter, &random) + emitter.inherit * carried;
    position += velocity * age;
    if step_params.boundary == WRAP {
        position = wrap_into(position, narrow(step_params.size));
    }

    let species = min(between(emitter.species + vec2(0.0, 1.0), &random), emitter.species.y);
    var particle = new_particle(position, velocity, u32(species), id);
    particle.decay = 1.0 / between(emitter.life, &random);
    particle.life -= particle.decay * age;
    particle.size = between(emitter.size, &random);
    particle.hue = between(emitter.hue, &random) + emitter.hue_scatter * random_unit(&burst);
    return particle;
}

@compute @workgroup_size(LANES)
fn particles_spawn(thread: Thread) {
    let slot = thread_index(thread, LANES);
    let all_free = free_before[last_group() + 1u];
    let before = free_before[min(group_index(thread), last_group() + 1u)];
    // Most workgroups have no births, and one lane is enough to find that out. FXC also needs this: it only allows
    // the barriers below if their condition is loaded through a barrier.
    if thread.lane == 0u {
        let wanted = wanted_births();
        if slot == 0u {
            count_births(wanted, min(wanted, all_free), all_free);
        }
        wanted_if_any_here = select(0u, wanted, before < min(wanted, all_free));
    }
    let wanted = workgroupUniformLoad(&wanted_if_any_here);
    if wanted == 0u {
        return;
    }
    let born = min(wanted, all_free);
    let is_mine = is_free(slot);
    let birth = before + workgroup_exclusive_sum(thread.lane, vec2(u32(is_mine))).x;
    if is_mine && birth < born {
        var place = wanted_birth(birth, born, wanted);
        var index = 0u;
        while index + 1u < step_params.emitters && place >= births_of(emitters[index]) {
            place -= births_of(emitters[index]);
            index++;
        }
        store_particle(slot, emitted_particle(index, place, pool.first_id + birth));
    }
}
