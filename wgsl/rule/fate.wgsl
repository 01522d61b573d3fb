// How a rule adds and removes particles. `wgsl/engine/fates.wgsl` carries it out at the end of the step.

// Gives this particle a child, which starts as a copy of it.
fn spawn() {
    rule_own.pending_fate |= 1u;
}

// Removes this particle.
fn remove() {
    rule_own.pending_fate |= 2u;
}
