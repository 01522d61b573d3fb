// Between the state's order and cell order. The host gives SWAPPED.

const LANES = 256u;

// For each slot of the state: the rule's output, and its length.
@group(0) @binding(2) var<storage, read_write> outputs: array<vec4f>;

// Copies the particles into cell order, with the empty slots last. It advances the moment too,
// which saves a dispatch.
@compute @workgroup_size(LANES)
fn particles_gather(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < step_params.count {
        let particle = particle_at(index);
        if is_alive(particle) {
            store_packed(grid_slot(index), pack_particle(particle, SWAPPED));
        }
        if index >= grid_starts[grid.total] {
            new_heads[index].x = EMPTY;
        }
    }
    if index == 0u {
        advance();
    }
}

// After a probing step, `heads` and `tails` are in cell order, with outputs for velocities.
@compute @workgroup_size(LANES)
fn outputs_collect(thread: Thread) {
    let index = thread_index(thread, LANES);
    if index < step_params.count {
        var output = Vector();
        if grid_tickets[index].x < grid.total {
            output = particle_at(grid_slot(index)).velocity;
        }
        outputs[index] = vec4(widen(output), length(output));
    }
}
