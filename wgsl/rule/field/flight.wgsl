// The step of a field. Particles fly from the source to the target in Euler steps, rest there, and then start
// again.

// The pairing panel draws a line for one in this many pairs.
const LINE_SPACING = 16u;

@group(0) @binding(37) var<storage, read> waves: array<vec4f>;
@group(0) @binding(38) var<uniform> first_new_slot: u32;

// The network of the panel that this thread is in.
var<private> current_network: u32;

fn wave(index: u32) -> vec4f {
    return waves[current_network * 2u * INPUTS + index];
}

// Puts a particle at its start position. Its type is set from the start's x, so colours run from left to right.
fn at_start(particle: Particle, panel: Panel) -> Particle {
    var point = vec2(0.0);
    if panel.shows == FLOW {
        let start = start_of(particle.id);
        point = start.point + start.jitter;
    } else {
        point = pair_of(particle.id).xy;
    }
    var species = u32(saturate((point.x - stage.across.x) * stage.across.y) * 212.0);
    if panel.shows == PAIRING {
        // A third of the particles each show the source, the connecting lines and the target.
        let role = particle.id % 3u;
        var random = random_after(step_params.seed, particle.id);
        let connection = pairs[u32(place_in_source(particle.id) * f32(stage.pairs)) / LINE_SPACING * LINE_SPACING];
        point = select(point, pair_of(particle.id).zw, role == 2u);
        point = select(point, mix(connection.xy, connection.zw, random_unit(&random)), role == 1u);
        species = array(0u, 212u, 128u)[role];
    }
    return new_particle(panel.origin + stage.scale * point, Vector(), species, particle.id);
}

@compute @workgroup_size(256)
fn particles_begin(thread: Thread) {
    let slot = first_new_slot + thread_index(thread, 256u);
    if slot < step_params.count {
        store_particle(slot, at_start(stored_particle(slot), panel_of(slot)));
    }
}

// A particle's state before the network is evaluated.
struct Flight {
    me: Particle,
    flies: bool,
    // The network's input if the particle is flying, and otherwise its velocity.
    raw: vec4f,
    velocity: Vector,
}

// Returns a particle to its start if its cycle says so, and builds the network's input.
fn flight_begin(stored: Particle, slot: u32, panel: Panel) -> Flight {
    var flight: Flight;
    flight.me = stored;
    let step = flight_step(flight.me.id);
    if slot >= step_params.count || !is_alive(flight.me) {
        return flight;
    }
    if step <= 0 || panel.shows == PAIRING {
        let start = at_start(flight.me, panel);
        flight.me.species = start.species;
        if step < 0 && params.return_steps > 0u && panel.shows != PAIRING {
            // Glide back so as to arrive as the next flight starts, quickly at first and then more slowly.
            flight.velocity = (start.position - flight.me.position) * (2.0 / f32(1 - step)) / step_params.dt;
            // A glide must arrive in time whatever `[motion]` says, so it makes up for what the limits take away.
            flight.me.position += (flight.velocity - limit_speed(flight.velocity) * step_params.friction) * step_params.dt;
        } else {
            flight.me.position = start.position;
        }
    }
    flight.flies = panel.shows != PAIRING && u32(step) < params.steps_per_cycle;
    if flight.flies && stage.is_map == 1u {
        let start = start_of(flight.me.id);
        flight.raw = vec4(start.point, 0.0, start.code);
    } else if flight.flies {
        let t = f32(step) / f32(params.steps_per_cycle);
        flight.raw = vec4((flight.me.position - panel.origin) / stage.scale, t, 0.0);
    }
    return flight;
}

// Moves a particle by the network's output, and stores it.
fn flight_end(slot: u32, panel: Panel, flight: Flight, answer: vec2f) {
    var flow = answer;
    if panel.shows == CROSSFADE {
        let pair = pair_of(flight.me.id);
        flow = pair.zw - pair.xy;
    }
    if slot < step_params.count && is_alive(flight.me) {
        let velocity = flow * stage.scale / (f32(params.steps_per_cycle) * step_params.dt);
        store_particle(slot, integrate(flight.me, select(flight.velocity, velocity, flight.flies)));
    }
}

// Each thread moves two particles. Threads past the last particle must not return early, because the network needs
// every thread of the workgroup.
@compute @workgroup_size(NETWORK_LANES)
fn particles_move(thread: Thread) {
    let first = 2u * NETWORK_LANES * group_index(thread);
    let slots = first + 2u * thread.lane + vec2(0u, 1u);
    let panel = panel_of(first);
    current_network = panel.network;
    // The particles and the weights are all loaded before any is used, so that the latencies overlap.
    let last = step_params.count - 1u;
    let stored = array(stored_particle(min(slots.x, last)), stored_particle(min(slots.y, last)));
    network_select(thread.lane, panel.network);
    let one = flight_begin(stored[0], slots.x, panel);
    let other = flight_begin(stored[1], slots.y, panel);
    var answers = mat2x4f();
    if NETWORK_IS_COOPERATIVE || (panel.shows == FLOW && (one.flies || other.flies)) {
        answers = network_forward(thread.lane, mat2x4f(one.raw, other.raw));
    }
    flight_end(slots.x, panel, one, answers[0].xy);
    flight_end(slots.y, panel, other, answers[1].xy);
}
