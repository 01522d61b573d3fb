// Counts each particle in its new cell as the force pass stores it, which saves the next step a pass over the state.

fn count_for_next_step(slot: u32, position: Vector) {
    grid_count(slot, position);
}
