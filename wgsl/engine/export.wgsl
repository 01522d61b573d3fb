// Copies the particles into a caller's buffer. This layout is public, unlike the engine's internal one.

const LANES = 256u;

struct Slot {
    position: vec3f,
    species: u32,
    velocity: vec3f,
    id: u32,
}

@group(0) @binding(0) var<storage, read_write> slots: array<Slot>;

@compute @workgroup_size(LANES)
fn slots_export(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < arrayLength(&slots) {
        let particle = particle_at(slot);
        slots[slot] = Slot(widen(particle.position), particle.species, widen(particle.velocity), particle.id);
    }
}
