// The step of a rule without neighbours. It needs no sort, so particles are updated in place.

const LANES = 256u;

@compute @workgroup_size(LANES)
fn particles_move(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    let me = stored_particle(slot);
    if is_alive(me) {
        rule_enter(me);
        let output = act(me);
        store_particle(slot, maybe_reborn(integrate(rule_leave(me), output), 1.0));
    }
}
