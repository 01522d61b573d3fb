// The force pass of a rule with neighbours. It reads the sorted copy, and writes the new state. If the rule
// has tables in workgroup memory, the host replaces the block comment with the call that fills them.

// The rows along the seam are the slowest, and they are the first and the last in memory. So the last eighth of
// the slots goes first, and the pass does not end by waiting for them. A software adapter keeps the plain order,
// because it gives each core a fixed range of workgroups, and a crowd in the middle is then shared evenly.
fn own_slot(thread: Thread) -> u32 {
    let groups = (step_params.count + LANES - 1u) / LANES;
    let early = select(groups / 8u, 0u, dispatch_part.is_software == 1u);
    let group = group_index(thread);
    return (group - early + select(0u, groups, group < early)) * LANES + thread.lane;
}

@compute @workgroup_size(LANES)
fn particles_move(thread: Thread) {
    /* stage tables */
    let slot = own_slot(thread);
    if slot >= step_params.count {
        return;
    }
    var me = sorted_particle(slot);
    if is_alive(me) {
        grid_select_world(slot);
        rule_enter(me);
        var fold = start(me);
        let spans = visit_neighbours(&fold, me, slot);
        if grid_exceeded_limit(spans) {
            atomicMin(&faults.crowded_step, step_state.step);
        } else {
            let output = finish(fold, me);
            me = integrate(rule_leave(me), output);
            me = maybe_reborn_among(me, visit_count - u32(VISITS_ITSELF));
        }
    }
    store_particle(slot, me);
    count_for_next_step(slot, me.position);
    if loops_were_cut_short() {
        atomicMin(&faults.cut_short_step, step_state.step);
    }
}
