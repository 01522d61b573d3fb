// Changes to the particles that are not steps.

const LANES = 256u;

// What an opening draws after a position.
const HEADING = 1u;
const SPECIES = 2u;

struct Edit {
    // The slots to work on.
    first: u32,
    end: u32,
    // A new particle's id is its slot plus this.
    id_gap: u32,
    initial_state: u32,
    speed: f32,
    pattern: u32,
    // Ids begin again after this many slots, so that separate worlds open alike.
    per_world: u32,
    // The type to paint.
    paint: u32,
    // Pairs of words in each tail that is copied from.
    old_pairs: u32,
    // How many entries `ends` has. With none, types are drawn.
    counted: u32,
    // 1 if a rule whose opening draws no type has several all the same.
    deals: u32,
}

@group(0) @binding(0) var<uniform> edit: Edit;
@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> indices: array<u32>;
@group(0) @binding(3) var<storage, read> order: array<u32>;
// For each type, the id after its last.
@group(0) @binding(4) var<storage, read> ends: array<u32>;

// The particle that the seed gives to an id. The order of the draws is part of the scene format.
fn initial_particle(id: u32) -> Particle {
    var draws = u32(AXES);
    if edit.initial_state == HEADING {
        draws += u32(AXES - 1);
    } else if edit.initial_state == SPECIES {
        draws += 1u;
    }
    var random = random_after(step_params.seed, id * draws);
    var particle = new_particle(Vector(), Vector(), 0u, id);
    let place = random_point(&random);
    if edit.initial_state == HEADING && edit.speed > 0.0 {
        particle.velocity = edit.speed * random_direction(&random);
    }
    if edit.initial_state != SPECIES {
        random = random_stream(step_params.seed, id, 0u);
    }
    if edit.counted > 0u {
        while particle.species + 1u < edit.counted && id >= ends[particle.species] {
            particle.species++;
        }
    } else if edit.initial_state == SPECIES || edit.deals == 1u {
        particle.species = ((random_bits(&random) >> 8u) * step_params.species) >> 24u;
    }
    particle.position = place * narrow(step_params.size);
    if edit.pattern != UNIFORM {
        let types = select(1u, step_params.species, edit.initial_state == SPECIES || edit.deals == 1u);
        particle.position = wrap_into(patterned(edit.pattern, place, particle.species, types), narrow(step_params.size));
    }
    // The pool of a scene with emitters opens empty.
    particle.life = f32(!MORTAL);
    return particle;
}

@compute @workgroup_size(LANES)
fn particles_open(thread: Thread) {
    let slot = edit.first + thread_index(thread, LANES);
    if slot < edit.end {
        store_particle(slot, initial_particle(slot % edit.per_world + edit.id_gap));
    }
}

// Brings particles into a world that has changed.
@compute @workgroup_size(LANES)
fn particles_fit(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= edit.end {
        return;
    }
    var particle = stored_particle(slot);
    if is_alive(particle) && step_params.boundary != OPEN {
        particle.position = wrap_into(particle.position, narrow(step_params.size));
    }
    store_particle(slot, particle);
}

// Gives each particle the type that the opening would have.
@compute @workgroup_size(LANES)
fn particles_deal(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        var particle = stored_particle(slot);
        particle.species = initial_particle(particle.id).species;
        store_particle(slot, particle);
    }
}

// Moves particles to the brush, evenly through its disc or its ball.
@compute @workgroup_size(LANES)
fn particles_place(thread: Thread) {
    let slot = edit.first + thread_index(thread, LANES);
    if slot >= edit.end {
        return;
    }
    var particle = stored_particle(slot);
    var random = random_after(step_params.seed ^ 0x5bd1e995u, 3u * particle.id);
    let distance = brush.radius * pow(random_unit(&random) + 1e-9, 1.0 / f32(AXES));
    particle.position = narrow(brush.centre) + distance * random_direction(&random);
    if step_params.boundary != OPEN {
        particle.position = wrap_into(particle.position, narrow(step_params.size));
    }
    store_particle(slot, particle);
}

@compute @workgroup_size(LANES)
fn particles_erase(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        let particle = stored_particle(slot);
        if is_alive(particle) && length(toward_brush(particle.position)) < brush.radius {
            new_heads[slot].x = EMPTY;
        }
    }
}

@compute @workgroup_size(LANES)
fn particles_paint(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        var particle = stored_particle(slot);
        if is_alive(particle) && length(toward_brush(particle.position)) < brush.radius {
            particle.species = edit.paint;
            store_particle(slot, particle);
        }
    }
}

// Empty slots come last.
@compute @workgroup_size(LANES)
fn ids_list(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        let id = tails[slot * edit.old_pairs + VITALS_PAIR - 1u].y;
        keys[slot] = select(~0u, id, is_finite(narrow(bitcast<vec3f>(heads[slot].xyz))));
        indices[slot] = slot;
    }
}

// The two states may differ in whether they have a memory, which comes last in a tail.
fn copy_particle(old: u32, slot: u32) {
    new_heads[slot] = heads[old];
    for (var pair = 0u; pair < min(TAIL_PAIRS, edit.old_pairs); pair++) {
        new_tails[slot * TAIL_PAIRS + pair] = tails[old * edit.old_pairs + pair];
    }
}

@compute @workgroup_size(LANES)
fn particles_copy(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        copy_particle(slot, slot);
    }
}

@compute @workgroup_size(LANES)
fn particles_keep(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        copy_particle(order[slot], slot);
    }
}
