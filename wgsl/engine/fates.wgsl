// Carries out the births and the removals that a rule has asked for in a step. The host replaces the block comment
// with the call of the rule's `birth`, if it has one.
//
// The host runs prefix sums over the flags that `fates_mark` writes. The k-th parent's child then takes the k-th free
// slot, so no race decides a slot or an id.

const LANES = 256u;

@group(0) @binding(3) var<storage, read_write> is_free: array<u32>;
@group(0) @binding(4) var<storage, read_write> is_parent: array<u32>;
// The number of free slots and of parents before each slot. One more entry has the total.
@group(0) @binding(5) var<storage, read> free_before: array<u32>;
@group(0) @binding(6) var<storage, read> parents_before: array<u32>;
@group(0) @binding(7) var<storage, read_write> parent_slots: array<u32>;

@compute @workgroup_size(LANES)
fn fates_mark(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count {
        let me = stored_particle(slot);
        is_free[slot] = u32(!is_alive(me));
        is_parent[slot] = u32(is_alive(me)) & me.pending_fate;
    }
    if slot == 0u {
        pool.first_id = pool.next_id;
    }
}

@compute @workgroup_size(LANES)
fn parents_list(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count && parents_before[slot + 1u] > parents_before[slot] {
        parent_slots[parents_before[slot]] = slot;
    }
}

@compute @workgroup_size(LANES)
fn children_place(thread: Thread) {
    let slot = thread_index(thread, LANES);
    let wanted = parents_before[step_params.count];
    let born = min(wanted, free_before[step_params.count]);
    if slot == 0u {
        count_births(wanted, born, free_before[step_params.count]);
    }
    if slot >= step_params.count {
        return;
    }
    let rank = free_before[slot];
    if free_before[slot + 1u] == rank || rank >= born {
        return;
    }
    var child = stored_particle(parent_slots[wanted_birth(rank, born, wanted)]);
    child.id = pool.first_id + rank;
    rule_enter(child);
    /* call the rule */
    child.id = pool.first_id + rank;
    child.species = min(child.species, step_params.species - 1u);
    child.pending_fate = 0u;
    if is_alive(child) {
        apply_boundary(&child);
    } else if atomicMin(&faults.overflow_step, step_state.step) >= step_state.step {
        atomicMin(&faults.overflow_id, child.id);
    }
    store_particle(slot, child);
}

@compute @workgroup_size(LANES)
fn fates_end(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    var me = stored_particle(slot);
    if me.pending_fate >= 2u {
        new_heads[slot].x = EMPTY;
    } else if me.pending_fate == 1u {
        me.pending_fate = 0u;
        store_particle(slot, me);
    }
}
