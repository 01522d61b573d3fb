// The force pass of a rule that sees no neighbours there. The host replaces the block comment: particles are updated in
// place, or are read from the sorted copy if an earlier pass needed one.

const LANES = 256u;

@compute @workgroup_size(LANES)
fn particles_move(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    let me = /* load the particle */;
    if is_alive(me) {
        rule_enter(me);
        let output = act(me);
        store_particle(slot, maybe_reborn(integrate(rule_leave(me), output), 1.0));
    } else {
        new_heads[slot].x = EMPTY;
    }
}
