// A particle, and how it lies in two buffers: a head of four words, and a tail of the rest.
//
//     2D   head: x, y, vx, vy         tail: species, id
//     3D   head: x, y, z, species     tail: vx, vy, vz, id
//
// Under MORTAL the tail goes on with life, decay, size and hue, and then under REMEMBERS with the
// memory. The host gives both.
//
// A neighbour's head is one load. The step's own sorted copy may be `swapped`, which in 2D trades
// the velocity for the species and the id.

struct Particle {
    position: Vector,
    velocity: Vector,
    species: u32,
    id: u32,
    // From 1 at birth to 0, falling by `decay` in a unit of time.
    life: f32,
    decay: f32,
    size: f32,
    hue: f32,
    // What a user's rule keeps from step to step.
    memory: vec4f,
}

struct Packed {
    head: vec4u,
    // The first and the last two words of the plain tail, which in 2D are the same two.
    first: vec2u,
    last: vec2u,
    vitals: vec4u,
    memory: vec4u,
}

// Places in a tail, in pairs of words.
const VITALS_PAIR = u32(AXES - 1);
const MEMORY_PAIR = VITALS_PAIR + 2u * u32(MORTAL);
const TAIL_PAIRS = MEMORY_PAIR + 2u * u32(REMEMBERS);
// An empty slot has a position that is not finite, such as these bits.
const EMPTY = 0x7f800000u;

// One that never dies.
fn new_particle(position: Vector, velocity: Vector, species: u32, id: u32) -> Particle {
    return Particle(position, velocity, species, id, 1.0, 0.0, 1.0, 0.0, vec4(0.0));
}

fn is_alive(particle: Particle) -> bool {
    return is_finite(particle.position);
}

fn unpack_particle(packed: Packed, swapped: bool) -> Particle {
    var velocity = vec3(select(packed.head.zw, packed.last, swapped), 0u);
    var labels = select(packed.last, packed.head.zw, swapped);
    if AXES == 3 {
        velocity = vec3(packed.first, packed.last.x);
        labels = vec2(packed.head.w, packed.last.y);
    }
    let position = narrow(bitcast<vec3f>(packed.head.xyz));
    let vitals = select(vec4(1.0, 0.0, 1.0, 0.0), bitcast<vec4f>(packed.vitals), MORTAL);
    let memory = select(vec4(0.0), bitcast<vec4f>(packed.memory), REMEMBERS);
    return Particle(position, narrow(bitcast<vec3f>(velocity)), labels.x, labels.y, vitals.x, vitals.y, vitals.z, vitals.w, memory);
}

// One whose life is over leaves its slot empty.
fn pack_particle(particle: Particle, swapped: bool) -> Packed {
    var position = bitcast<vec3u>(widen(particle.position));
    position.x = select(position.x, EMPTY, MORTAL && particle.life <= 0.0);
    let velocity = bitcast<vec3u>(widen(particle.velocity));
    let vitals = bitcast<vec4u>(vec4(particle.life, particle.decay, particle.size, particle.hue));
    let memory = bitcast<vec4u>(particle.memory);
    if AXES == 3 {
        return Packed(vec4(position, particle.species), velocity.xy, vec2(velocity.z, particle.id), vitals, memory);
    }
    let labels = vec2(particle.species, particle.id);
    let tail = select(labels, velocity.xy, swapped);
    return Packed(vec4(position.xy, select(velocity.xy, labels, swapped)), tail, tail, vitals, memory);
}

@group(0) @binding(20) var<storage, read> heads: array<vec4u>;
@group(0) @binding(21) var<storage, read> tails: array<vec2u>;

fn packed_at(slot: u32) -> Packed {
    let tail = slot * TAIL_PAIRS;
    var packed = Packed(heads[slot], tails[tail], tails[tail + VITALS_PAIR - 1u], vec4(0u), vec4(0u));
    if MORTAL {
        packed.vitals = vec4(tails[tail + VITALS_PAIR], tails[tail + VITALS_PAIR + 1u]);
    }
    if REMEMBERS {
        packed.memory = vec4(tails[tail + MEMORY_PAIR], tails[tail + MEMORY_PAIR + 1u]);
    }
    return packed;
}

fn particle_at(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), false);
}
