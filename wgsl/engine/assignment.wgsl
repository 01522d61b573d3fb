// Gives each particle a goal, so that the straight paths to the goals hardly cross. `src/engine/target.rs` lists the
// stages.

// The key of an empty slot, which sorts last.
const NO_KEY = 0xffffffffu;

// Each rank is compared with the one that is this many columns, and this fraction of a column, further on.
struct Round {
    columns: u32,
    rise: f32,
    phase: u32,
}

@group(0) @binding(4) var<storage, read_write> keys: array<u32>;
@group(0) @binding(5) var<storage, read_write> slots: array<u32>;
// The number of live particles. It starts at zero.
@group(0) @binding(6) var<storage, read_write> alive: u32;
// For each rank, the bits of a particle's x and y, and its slot.
@group(0) @binding(7) var<storage, read_write> ranked: array<vec4u>;
@group(0) @binding(42) var<uniform> swap_round: Round;

// Maps the bits of a float to an integer that has the same order.
fn ordered(bits: u32) -> u32 {
    return bits ^ select(0x80000000u, 0xffffffffu, bits >= 0x80000000u);
}

fn column_length() -> u32 {
    let scaled = f32(target_params.column_length) * (f32(alive) / f32(target_params.goals));
    return select(max(u32(ceil(scaled)), 1u), target_params.column_length, alive == target_params.goals);
}

// The index of the goal for this rank. There may be more goals than live particles, or fewer.
fn goal_index(rank: u32) -> u32 {
    let scaled = u32((f32(rank) + 0.5) * (f32(target_params.goals) / f32(alive)));
    return select(min(scaled, target_params.goals - 1u), rank, alive == target_params.goals);
}

@compute @workgroup_size(LANES)
fn keys_by_x(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count {
        keys[slot] = select(NO_KEY, ordered(new_heads[slot].x), is_alive(stored_particle(slot)));
        slots[slot] = slot;
    }
}

@compute @workgroup_size(LANES)
fn alive_find(thread: Thread) {
    let rank = thread_index(thread, LANES);
    let last = step_params.count - 1u;
    if rank <= last && keys[rank] != NO_KEY && (rank == last || keys[min(rank + 1u, last)] == NO_KEY) {
        alive = rank + 1u;
    }
}

// There are fewer than 255 columns, so the column takes the top byte.
@compute @workgroup_size(LANES)
fn keys_by_column(thread: Thread) {
    let rank = thread_index(thread, LANES);
    if rank < alive {
        keys[rank] = (min(rank / column_length(), 254u) << 24u) | (ordered(new_heads[slots[rank]].y) >> 8u);
    }
}

@compute @workgroup_size(LANES)
fn ranks_fill(thread: Thread) {
    let rank = thread_index(thread, LANES);
    if rank < alive {
        ranked[rank] = vec4(new_heads[slots[rank]].xy, slots[rank], 0u);
    }
}

// Two particles trade goals if that lowers the sum of their squared distances. No rank is in two pairs.
@compute @workgroup_size(LANES)
fn goals_swap(thread: Thread) {
    let rank = thread_index(thread, LANES);
    let length = column_length();
    let stride = u32(max(abs(i32(swap_round.columns * length) + i32(swap_round.rise * f32(length))), 1));
    let other = rank + stride;
    if other >= alive || ((rank + swap_round.phase % (2u * stride)) / stride) % 2u == 1u {
        return;
    }
    let first = ranked[rank];
    let second = ranked[other];
    let between_goals = bitcast<vec2f>(goals[goal_index(other)].xy) - bitcast<vec2f>(goals[goal_index(rank)].xy);
    if dot(bitcast<vec2f>(second.xy) - bitcast<vec2f>(first.xy), between_goals) < 0.0 {
        ranked[rank] = second;
        ranked[other] = first;
    }
}

@compute @workgroup_size(LANES)
fn goals_assign(thread: Thread) {
    let rank = thread_index(thread, LANES);
    if rank < alive {
        let slot = ranked[rank].z;
        store_particle(slot, with_goal(stored_particle(slot), goal_index(rank) + 1u));
    }
}
