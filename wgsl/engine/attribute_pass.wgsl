// A pass that sets a rule's attributes before the force pass. The host defines PASS_NUMBER, and replaces `Fold`,
// `start`, `visit` and `finish` with the pass's own names.
//
// It writes to a second sorted copy. If it wrote to the copy that it reads, a particle would see some neighbours
// before their update and some after, and runs would not be deterministic.

@compute @workgroup_size(LANES)
fn attributes_update(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    var me = sorted_particle(slot);
    if is_alive(me) {
        grid_select_world(slot);
        rule_enter(me);
        // Each pass has its own random draws.
        rule_own.draws = random_stream(rule_own.draws, PASS_NUMBER, 0u);
        var fold = start(me);
        // If the loop exceeds its limit, the loop of the force pass will too, and that pass reports the fault.
        if !grid_exceeded_limit(visit_neighbours(&fold, me, slot)) {
            finish(fold, me);
            me = rule_leave(me);
        }
    }
    store_packed(slot, pack_particle(me, SWAPPED));
    if loops_were_cut_short() {
        atomicMin(&faults.cut_short_step, step_state.step);
    }
}
