// Moves data between the state's order and cell order, after the counting sort. The host defines SWAPPED.

const LANES = 256u;

// For each slot of the state: the rule's output, and its length.
@group(0) @binding(2) var<storage, read_write> outputs: array<vec4f>;

// Copies the particles into cell order, with the empty slots last. It advances the step's state too,
// which saves a dispatch.
@compute @workgroup_size(LANES)
fn particles_gather(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < step_params.count {
        let particle = particle_at(index);
        let cell = grid_links[index].x;
        if cell < grid.total {
            store_packed(grid_slot(index, cell), pack_particle(particle, SWAPPED));
        }
        if index >= grid_starts[grid.total] {
            new_heads[index].x = EMPTY;
        }
    }
    if index == 0u {
        advance();
    }
}

// Restores the state's order after a probe. `heads` and `tails` are then in cell order, and hold the rule's outputs
// in place of the velocities.
@compute @workgroup_size(LANES)
fn outputs_collect(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < step_params.count {
        var output = Vector();
        let cell = grid_links[index].x;
        if cell < grid.total {
            output = particle_at(grid_slot(index, cell)).velocity;
        }
        outputs[index] = vec4(widen(output), length(output));
    }
}
