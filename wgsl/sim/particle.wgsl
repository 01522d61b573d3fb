// A particle, and how it lies in two buffers: a head of four words, and a tail of the rest.
//
//     2D   head: x, y, vx, vy         tail: species, id
//     3D   head: x, y, z, species     tail: vx, vy, vz, id
//
// A neighbour's head is one load. The step's own sorted copy may be `swapped`, which in 2D trades
// the velocity for the species and the id.

struct Particle {
    position: Vector,
    velocity: Vector,
    species: u32,
    id: u32,
}

struct Packed {
    head: vec4u,
    // The first and the last two words of the tail, which in 2D are the same two.
    first: vec2u,
    last: vec2u,
}

const TAIL_PAIRS = u32(AXES - 1);

// An empty slot has a position that is not finite, such as these bits.
const EMPTY = 0x7f800000u;

fn is_alive(particle: Particle) -> bool {
    return is_finite(particle.position);
}

fn unpack_particle(packed: Packed, swapped: bool) -> Particle {
    let position = narrow(bitcast<vec3f>(packed.head.xyz));
    if AXES == 3 {
        return Particle(position, narrow(bitcast<vec3f>(vec3(packed.first, packed.last.x))), packed.head.w, packed.last.y);
    }
    let velocity = bitcast<vec2f>(select(packed.head.zw, packed.last, swapped));
    let labels = select(packed.last, packed.head.zw, swapped);
    return Particle(position, narrow(vec3(velocity, 0.0)), labels.x, labels.y);
}

fn pack_particle(particle: Particle, swapped: bool) -> Packed {
    let position = bitcast<vec3u>(widen(particle.position));
    let velocity = bitcast<vec3u>(widen(particle.velocity));
    if AXES == 3 {
        return Packed(vec4(position, particle.species), velocity.xy, vec2(velocity.z, particle.id));
    }
    let labels = vec2(particle.species, particle.id);
    let tail = select(labels, velocity.xy, swapped);
    return Packed(vec4(position.xy, select(velocity.xy, labels, swapped)), tail, tail);
}

@group(0) @binding(20) var<storage, read> heads: array<vec4u>;
@group(0) @binding(21) var<storage, read> tails: array<vec2u>;

fn packed_at(slot: u32) -> Packed {
    return Packed(heads[slot], tails[slot * TAIL_PAIRS], tails[(slot + 1u) * TAIL_PAIRS - 1u]);
}

fn particle_at(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), false);
}
