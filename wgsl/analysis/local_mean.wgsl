// The weighted sums of the offsets and velocities of the particles under the brush.

fn term(slot: u32) -> mat4x4f {
    let me = particle_at(slot);
    let offset = -toward(me.position, brush.centre);
    let weight = 1.0 - dot(offset, offset) / (brush.radius * brush.radius);
    if !is_alive(me) || weight <= 0.0 {
        return mat4x4f();
    }
    return weight * mat4x4f(vec4(widen(offset), 1.0), vec4(widen(me.velocity), 0.0), vec4(0.0), vec4(0.0));
}
