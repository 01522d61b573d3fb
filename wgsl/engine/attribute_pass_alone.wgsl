// A pass that sets a rule's attributes from the particle alone, in place. The host defines PASS_NUMBER, and replaces
// `act` with the pass's own name.

const LANES = 256u;

@compute @workgroup_size(LANES)
fn attributes_update(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot >= step_params.count {
        return;
    }
    let me = unpack_particle(stored_packed(slot), SWAPPED);
    if is_alive(me) {
        rule_enter(me);
        // Each pass has its own random draws.
        rule_own.draws = random_stream(rule_own.draws, PASS_NUMBER, 0u);
        act(me);
        store_packed(slot, pack_particle(rule_leave(me), SWAPPED));
    }
}
