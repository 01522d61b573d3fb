// The sums that need no neighbours. Column 0 holds the heading and the speed, columns 1 and 2 give the centre of
// mass, and column 3 holds the count.

fn term(slot: u32) -> mat4x4f {
    let me = particle_at(slot);
    if !is_alive(me) {
        return mat4x4f();
    }
    let speed = length(me.velocity);
    let heading = select(Vector(), me.velocity / speed, speed > 0.0);
    // In a wrapped world, the centre of mass is a circular mean: each coordinate is treated as an angle.
    let angles = widen(TAU * (me.position / narrow(step_params.size) - 0.5));
    let along = select(widen(me.position), cos(angles), step_params.boundary == WRAP);
    // The count is in four parts, so that f32 holds it exactly up to 67 million.
    let count = vec4f(vec4(slot % sizes.per_world % 4u) == vec4(0u, 1u, 2u, 3u));
    return mat4x4f(vec4(widen(heading), speed), vec4(along, 0.0), vec4(sin(angles), 0.0), count);
}
