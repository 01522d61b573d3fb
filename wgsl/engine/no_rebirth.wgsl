// Replaces `rebirth.wgsl` in a scene without rebirth, so that rebirth costs nothing there.

fn maybe_reborn(me: Particle, crowding: f32) -> Particle {
    return me;
}

fn maybe_reborn_among(me: Particle, neighbours: u32) -> Particle {
    return me;
}
