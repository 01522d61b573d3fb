// Takes the place of `count_ahead.wgsl` where the next step counts the particles itself.

fn count_for_next_step(slot: u32, position: Vector) {}
