// Kernels that change the particles outside a step: the initial state, a new count or world, and the brush.

const LANES = 256u;

// Values of `initial_state`: what is drawn at random after the position.
const HEADING = 1u;
const SPECIES = 2u;
const SEEDS = 4u;

struct Edit {
    // The slots to work on.
    first: u32,
    end: u32,
    // A new particle's id is its slot plus this.
    id_gap: u32,
    initial_state: u32,
    speed: f32,
    pattern: u32,
    // Ids restart after this many slots, so that separate worlds have the same initial state.
    per_world: u32,
    // The type to paint.
    paint: u32,
    // The length of a tail in the state that is copied from, in pairs of words.
    old_pairs: u32,
    // The number of entries in `ends`. If it is 0, types are drawn at random.
    type_count: u32,
    // 1 if the rule has types. They are then assigned even if `initial_state` is not SPECIES.
    has_types: u32,
    // The slots from this one on start empty.
    alive: u32,
    organism_size: u32,
    // The lattice of the pattern BLOCK: its spacing, and the number of particles along x and along z.
    block_spacing: f32,
    block_rows: vec2u,
}

@group(0) @binding(0) var<uniform> edit: Edit;
@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> indices: array<u32>;
@group(0) @binding(3) var<storage, read> order: array<u32>;
// For each type, the id after its last particle.
@group(0) @binding(4) var<storage, read> ends: array<u32>;
// For each word of a new tail, the word of the old tail that it is copied from, or NO_SOURCE.
@group(0) @binding(5) var<storage, read> sources: array<u32>;
const NO_SOURCE = 0xffffffffu;

// Generates the particle with this id from the seed. The order of the random draws is part of the scene format.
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
    if edit.type_count > 0u {
        while particle.species + 1u < edit.type_count && id >= ends[particle.species] {
            particle.species++;
        }
    } else if edit.initial_state == SPECIES || edit.has_types == 1u {
        particle.species = ((random_bits(&random) >> 8u) * step_params.species) >> 24u;
    }
    particle.position = place * narrow(step_params.size);
    if edit.initial_state == SEEDS {
        let garden = garden_of(step_params.size.xy, edit.per_world, edit.organism_size);
        particle.position = narrow(vec3(place_in_seed(garden, step_params.size.xy, step_params.seed, id), 0.0));
    } else if edit.pattern == BLOCK {
        let rows = edit.block_rows;
        let cell = vec3(id % rows.x, id / rows.x / rows.y, id / rows.x % rows.y);
        particle.position = wrap_into(narrow(vec3f(cell) + 0.5) * edit.block_spacing, narrow(step_params.size));
    } else if edit.pattern != UNIFORM {
        let types = select(1u, step_params.species, edit.initial_state == SPECIES || edit.has_types == 1u);
        particle.position = wrap_into(pattern_position(edit.pattern, place, particle.species, types), narrow(step_params.size));
    }
    // The pool of a scene with emitters starts empty.
    particle.life = f32(!HAS_LIFETIME);
    return particle;
}

@compute @workgroup_size(LANES)
fn particles_initialise(thread: Thread) {
    let slot = edit.first + thread_index(thread, LANES);
    if slot < edit.end {
        store_particle(slot, initial_particle(slot % edit.per_world + edit.id_gap));
        if slot >= edit.alive {
            new_heads[slot].x = EMPTY;
        }
    }
}

// Wraps the particles into a world whose size or boundary has changed.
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

// Gives each particle the type that it would have in the initial state.
@compute @workgroup_size(LANES)
fn particles_assign_types(thread: Thread) {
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

// Writes each slot's id as a sort key. Empty slots get the largest key, so they sort last.
@compute @workgroup_size(LANES)
fn ids_list(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        let id = tails[slot * edit.old_pairs + ID_PAIR].y;
        keys[slot] = select(~0u, id, is_finite(narrow(bitcast<vec3f>(heads[slot].xyz))));
        indices[slot] = slot;
    }
}

fn old_word(old: u32, word: u32) -> u32 {
    let source = sources[word];
    if source == NO_SOURCE {
        return 0u;
    }
    return tails[old * edit.old_pairs + source / 2u][source % 2u];
}

// The two states may have different attributes. An attribute that the old state lacks starts at zero.
fn copy_particle(old: u32, slot: u32) {
    new_heads[slot] = heads[old];
    for (var pair = 0u; pair < TAIL_PAIRS; pair++) {
        new_tails[slot * TAIL_PAIRS + pair] = vec2(old_word(old, 2u * pair), old_word(old, 2u * pair + 1u));
    }
}

@compute @workgroup_size(LANES)
fn particles_copy(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        copy_particle(slot, slot);
    }
}

// Copies the first particles in `order`, which lists the old slots by ascending id.
@compute @workgroup_size(LANES)
fn particles_keep(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        copy_particle(order[slot], slot);
    }
}
