// A particle, and how it is stored in two buffers: a head of four words, and a tail with the rest.
//
//     2D   head: x, y, vx, vy         tail: species, id
//     3D   head: x, y, z, species     tail: vx, vy, vz, id
//
// The scene's attributes follow in the tail, padded to an even number of words. The host defines ATTRIBUTE_PAIRS
// and HAS_LIFETIME, and replaces each block comment with code for those attributes.
//
// A neighbour's head takes one load. The step's sorted copy may be `swapped`: in 2D, the head then holds the
// species and the id, and the tail holds the velocity. That is faster for rules that read types.

struct Particle {
    position: Vector,
    velocity: Vector,
    species: u32,
    id: u32,
    // The next five fields always exist. If the scene does not store one, it has its initial value.
    // `life` falls from 1 at birth to 0, by `decay` per unit of time.
    life: f32,
    decay: f32,
    size: f32,
    hue: f32,
    // What a user's rule keeps from step to step.
    memory: vec4f,
    /* attribute fields */
}

// WGSL has no empty arrays.
alias AttributePairs = array<vec2u, max(ATTRIBUTE_PAIRS, 1u)>;

struct Packed {
    head: vec4u,
    // The first and the last two words of the tail before its attributes. In 2D they are the same two.
    first: vec2u,
    last: vec2u,
    attributes: AttributePairs,
}

// Offsets and lengths within a tail, in pairs of words.
const ID_PAIR = u32(AXES - 2);
const TAIL_PAIRS = ID_PAIR + 1u + ATTRIBUTE_PAIRS;
// An empty slot has a position that is not finite, such as these bits.
const EMPTY = 0x7f800000u;

// Creates a particle that never dies.
fn new_particle(position: Vector, velocity: Vector, species: u32, id: u32) -> Particle {
    var particle = Particle();
    particle.position = position;
    particle.velocity = velocity;
    particle.species = species;
    particle.id = id;
    particle.life = 1.0;
    particle.size = 1.0;
    return particle;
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
    var particle = new_particle(position, narrow(bitcast<vec3f>(velocity)), labels.x, labels.y);
    /* unpack attributes */
    return particle;
}

// A particle whose life is over is packed as an empty slot.
fn pack_particle(particle: Particle, swapped: bool) -> Packed {
    var position = bitcast<vec3u>(widen(particle.position));
    position.x = select(position.x, EMPTY, HAS_LIFETIME && particle.life <= 0.0);
    let velocity = bitcast<vec3u>(widen(particle.velocity));
    var attributes = AttributePairs();
    /* pack attributes */
    if AXES == 3 {
        return Packed(vec4(position, particle.species), velocity.xy, vec2(velocity.z, particle.id), attributes);
    }
    let labels = vec2(particle.species, particle.id);
    let tail = select(labels, velocity.xy, swapped);
    return Packed(vec4(position.xy, select(velocity.xy, labels, swapped)), tail, tail, attributes);
}

@group(0) @binding(20) var<storage, read> heads: array<vec4u>;
@group(0) @binding(21) var<storage, read> tails: array<vec2u>;

fn packed_at(slot: u32) -> Packed {
    let tail = slot * TAIL_PAIRS;
    var packed = Packed(heads[slot], tails[tail], tails[tail + ID_PAIR], AttributePairs());
    for (var k = 0u; k < ATTRIBUTE_PAIRS; k++) { packed.attributes[k] = tails[tail + ID_PAIR + 1u + k]; } // unrolled
    return packed;
}

fn particle_at(slot: u32) -> Particle {
    return unpack_particle(packed_at(slot), false);
}
