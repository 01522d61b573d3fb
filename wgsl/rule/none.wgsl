// No rule: particles feel only the forces outside it.

fn act(me: Particle) -> Vector {
    return Vector();
}
