// The particles that a kernel writes.

@group(0) @binding(22) var<storage, read_write> new_heads: array<vec4u>;
@group(0) @binding(23) var<storage, read_write> new_tails: array<vec2u>;

fn store_packed(slot: u32, packed: Packed) {
    new_heads[slot] = packed.head;
    if AXES == 3 {
        new_tails[slot * TAIL_PAIRS] = packed.first;
    }
    new_tails[(slot + 1u) * TAIL_PAIRS - 1u] = packed.last;
}

fn store_particle(slot: u32, particle: Particle) {
    store_packed(slot, pack_particle(particle, false));
}

// For a kernel that changes particles where they lie.
fn stored_particle(slot: u32) -> Particle {
    let packed = Packed(new_heads[slot], new_tails[slot * TAIL_PAIRS], new_tails[(slot + 1u) * TAIL_PAIRS - 1u]);
    return unpack_particle(packed, false);
}
