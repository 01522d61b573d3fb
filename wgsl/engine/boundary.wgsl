// Applies the world's boundary to a particle that has moved.

fn apply_boundary(particle: ptr<function, Particle>) {
    let size = narrow(step_params.size);
    var position = (*particle).position;
    if step_params.boundary == OPEN || all((position >= Vector()) & (position < size)) {
        return;
    }
    if step_params.boundary == WRAP {
        (*particle).position = wrap_into(position, size);
        return;
    }
    if step_params.boundary == BOUNCE {
        // The world and its mirror image repeat along each axis. This handles any number of bounces in one step.
        let unfolded = wrap_into(abs(position), 2.0 * size);
        let flips = (position < Vector()) != (unfolded >= size);
        position = select(unfolded, 2.0 * size - unfolded, unfolded >= size);
        (*particle).velocity = select((*particle).velocity, -(*particle).velocity, flips);
    }
    // The largest floats below `size`, because the world does not include its upper edges.
    let just_inside = narrow(bitcast<vec3f>(bitcast<vec3u>(step_params.size) - 1u));
    (*particle).position = clamp(position, Vector(), just_inside);
}
