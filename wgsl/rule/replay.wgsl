// Puts each particle at its recorded position. The host defines FRAMES.

const LANES = 256u;

// The positions, frame by frame. A missing position is not finite, which marks its slot as empty.
@group(0) @binding(31) var<storage, read> positions: array<vec4f>;

fn show_frame(slot: u32) {
    if slot < step_params.count {
        let index = (1u + step_state.step % (FRAMES - 1u)) * step_params.count + slot;
        let position = narrow(positions[index].xyz);
        let before = narrow(positions[index - step_params.count].xyz);
        let velocity = select(Vector(), toward(before, widen(position)) / step_params.dt, is_finite(before));
        store_particle(slot, new_particle(position, velocity, 0u, slot));
    }
}

@compute @workgroup_size(LANES)
fn particles_begin(thread: Thread) {
    show_frame(thread_index(thread, LANES));
}

@compute @workgroup_size(LANES)
fn particles_move(thread: Thread) {
    show_frame(thread_index(thread, LANES));
}
