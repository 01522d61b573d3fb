// The counters of a pool of slots, in which particles are born and die.

struct Pool {
    // Particles get consecutive ids as they are born. These are the first id of this step and of the next.
    first_id: u32,
    next_id: u32,
    // The births that found no slot, with the low word first.
    dropped: vec2u,
    alive: u32,
}

@group(0) @binding(2) var<storage, read_write> pool: Pool;

// One thread calls this, in a kernel after the one that set `first_id`.
fn count_births(wanted: u32, born: u32, free_slots: u32) {
    let low = pool.dropped.x + wanted - born;
    pool.dropped = vec2(low, pool.dropped.y + u32(low < pool.dropped.x));
    pool.next_id = pool.first_id + born;
    pool.alive = step_params.count - free_slots + born;
}

// Which of the `wanted` births the number `birth` is. If there are too few free slots, those that are born are spread
// evenly over them.
fn wanted_birth(birth: u32, born: u32, wanted: u32) -> u32 {
    return select(min(u32((f32(birth) + 0.5) / f32(born) * f32(wanted)), wanted - 1u), birth, born == wanted);
}
