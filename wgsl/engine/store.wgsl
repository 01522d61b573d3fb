// The particles that a kernel writes.

@group(0) @binding(22) var<storage, read_write> new_heads: array<vec4u>;
@group(0) @binding(23) var<storage, read_write> new_tails: array<vec2u>;

fn store_packed(slot: u32, packed: Packed) {
    let tail = slot * TAIL_PAIRS;
    new_heads[slot] = packed.head;
    if AXES == 3 {
        new_tails[tail] = packed.first;
    }
    new_tails[tail + VITALS_PAIR - 1u] = packed.last;
    if MORTAL {
        new_tails[tail + VITALS_PAIR] = packed.vitals.xy;
        new_tails[tail + VITALS_PAIR + 1u] = packed.vitals.zw;
    }
    if REMEMBERS {
        new_tails[tail + MEMORY_PAIR] = packed.memory.xy;
        new_tails[tail + MEMORY_PAIR + 1u] = packed.memory.zw;
    }
}

fn store_particle(slot: u32, particle: Particle) {
    store_packed(slot, pack_particle(particle, false));
}

// For a kernel that changes particles where they lie.
fn stored_particle(slot: u32) -> Particle {
    let tail = slot * TAIL_PAIRS;
    var packed = Packed(new_heads[slot], new_tails[tail], new_tails[tail + VITALS_PAIR - 1u], vec4(0u), vec4(0u));
    if MORTAL {
        packed.vitals = vec4(new_tails[tail + VITALS_PAIR], new_tails[tail + VITALS_PAIR + 1u]);
    }
    if REMEMBERS {
        packed.memory = vec4(new_tails[tail + MEMORY_PAIR], new_tails[tail + MEMORY_PAIR + 1u]);
    }
    return unpack_particle(packed, false);
}
