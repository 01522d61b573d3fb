// Moves data between the state's order and cell order, after the radix sort. The host defines SWAPPED.

const LANES = 256u;

// For each slot of the state: the rule's output, and its length.
@group(0) @binding(2) var<storage, read_write> outputs: array<vec4f>;
// For each slot in cell order, the slot of the state that goes there. The empty ones come last.
@group(0) @binding(13) var<storage, read> grid_order: array<u32>;

// Copies the particles into cell order. It advances the step's state too, which saves a dispatch.
@compute @workgroup_size(LANES)
fn particles_gather(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count {
        var packed = pack_particle(particle_at(grid_order[slot]), SWAPPED);
        // A flat rule may index a table with an empty slot's type, so the type that it had must not stay.
        packed.head = select(packed.head, vec4(EMPTY, 0u, 0u, 0u), slot >= grid_starts[grid.total]);
        store_packed(slot, packed);
    }
    if slot == 0u {
        advance();
    }
}

// Restores the state's order after a probe. `heads` and `tails` are then in cell order, and hold the rule's outputs
// in place of the velocities.
@compute @workgroup_size(LANES)
fn outputs_collect(thread: Thread) {
    let slot = thread_index(thread, LANES);
    if slot < step_params.count {
        let output = select(Vector(), particle_at(slot).velocity, slot < grid_starts[grid.total]);
        outputs[grid_order[slot]] = vec4(widen(output), length(output));
    }
}
