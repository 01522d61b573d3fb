// Writes particles to the head and tail buffers.

@group(0) @binding(22) var<storage, read_write> new_heads: array<vec4u>;
@group(0) @binding(23) var<storage, read_write> new_tails: array<vec2u>;

fn store_packed(slot: u32, packed: Packed) {
    let tail = slot * TAIL_PAIRS;
    new_heads[slot] = packed.head;
    if AXES == 3 {
        new_tails[tail] = packed.first;
    }
    new_tails[tail + ID_PAIR] = packed.last;
    for (var k = 0u; k < ATTRIBUTE_PAIRS; k++) { new_tails[tail + ID_PAIR + 1u + k] = packed.attributes[k]; } // unrolled
}

fn store_particle(slot: u32, particle: Particle) {
    store_packed(slot, pack_particle(particle, false));
}

// Reads from the output buffers, for a kernel that updates particles in place.
fn stored_packed(slot: u32) -> Packed {
    let tail = slot * TAIL_PAIRS;
    var packed = Packed(new_heads[slot], new_tails[tail], new_tails[tail + ID_PAIR], AttributePairs());
    for (var k = 0u; k < ATTRIBUTE_PAIRS; k++) { packed.attributes[k] = new_tails[tail + ID_PAIR + 1u + k]; } // unrolled
    return packed;
}

fn stored_particle(slot: u32) -> Particle {
    return unpack_particle(stored_packed(slot), false);
}
