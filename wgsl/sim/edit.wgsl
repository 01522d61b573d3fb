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
    opening: u32,
    species: u32,
    speed: f32,
}

@group(0) @binding(0) var<uniform> edit: Edit;
@group(0) @binding(1) var<storage, read_write> keys: array<u32>;
@group(0) @binding(2) var<storage, read_write> indices: array<u32>;
@group(0) @binding(3) var<storage, read> order: array<u32>;

// The particle that the seed gives to an id. The order of the draws is part of the scene format.
fn opening_particle(id: u32) -> Particle {
    var draws = u32(AXES);
    if edit.opening == HEADING {
        draws += u32(AXES - 1);
    } else if edit.opening == SPECIES {
        draws += 1u;
    }
    var random = random_after(laws.seed, id * draws);
    var particle = Particle(Vector(), Vector(), 0u, id);
    for (var axis = 0; axis < AXES; axis++) {
        particle.position[axis] = random_unit(&random) * laws.size[axis];
    }
    if edit.opening == HEADING && edit.speed > 0.0 {
        particle.velocity = edit.speed * random_direction(&random);
    } else if edit.opening == SPECIES {
        particle.species = ((random_bits(&random) >> 8u) * edit.species) >> 24u;
    }
    return particle;
}

@compute @workgroup_size(LANES)
fn particles_open(thread: Thread) {
    let slot = edit.first + thread_index(thread, LANES);
    if slot < edit.end {
        store_particle(slot, opening_particle(slot + edit.id_gap));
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
    if is_alive(particle) && laws.boundary != OPEN {
        particle.position = wrap_into(particle.position, narrow(laws.size));
    }
    store_particle(slot, particle);
}

// Gives each particle the type that the opening would have.
@compute @workgroup_size(LANES)
fn particles_deal(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        var particle = stored_particle(slot);
        particle.species = opening_particle(particle.id).species;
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
    var random = random_after(laws.seed ^ 0x5bd1e995u, 3u * particle.id);
    let distance = brush.radius * pow(random_unit(&random) + 1e-9, 1.0 / f32(AXES));
    particle.position = narrow(brush.centre) + distance * random_direction(&random);
    if laws.boundary != OPEN {
        particle.position = wrap_into(particle.position, narrow(laws.size));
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

// Empty slots come last.
@compute @workgroup_size(LANES)
fn ids_list(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        let particle = particle_at(slot);
        keys[slot] = select(~0u, particle.id, is_alive(particle));
        indices[slot] = slot;
    }
}

@compute @workgroup_size(LANES)
fn particles_keep(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < edit.end {
        store_packed(slot, packed_at(order[slot]));
    }
}
