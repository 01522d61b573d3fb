// What a particle of a growing organism senses, and how it moves. The rule and its trainer share this.
//
// As in smoothed particle hydrodynamics, a neighbour counts by its volume, which is one over its density. The network's
// inputs are the particle's state, its contrast with the smoothed state, the state's gradients along x and along y, and
// the gradient of the density. Its outputs are added to the state, but for the last two, which give the move.

// Training keeps the state within 1. This bound only stops an untrained network from overflowing.
const MAX_STATE = 8.0;
// The contrast is this times the smoothed state less the particle's own. The smoothed state itself would be almost a
// copy of another input, and trains much more slowly.
const CONTRAST_GAIN = 3.0;

// An offset `q` is in radii.
fn smoothing_weight(q: vec2f) -> f32 {
    let near = max(1.0 - dot(q, q), 0.0);
    return near * near * near;
}

fn gradient_weight(q: vec2f) -> vec2f {
    let per_distance = inverseSqrt(max(dot(q, q), 1e-20));
    let near = max(1.0 - dot(q, q) * per_distance, 0.0);
    return near * near * per_distance * q;
}

// A neighbour's share of the symmetric moment matrix, as xx, xy and yy.
fn moment_of(q: vec2f, weight: vec2f) -> vec3f {
    return q.xxy * weight.xyy;
}

// Multiplying by the inverse makes a gradient exact for a linear field, even at an edge. The small diagonal keeps it
// finite for a particle with few neighbours.
fn inverse_moment(moment: vec3f) -> vec3f {
    let padded = moment + vec3(0.005, 0.0, 0.005);
    return vec3(padded.z, -padded.y, padded.x) / (padded.x * padded.z - padded.y * padded.y);
}

// The gradients of four channels.
struct Gradients {
    x: vec4f,
    y: vec4f,
}

fn corrected(inverse: vec3f, sums: Gradients) -> Gradients {
    return Gradients(inverse.x * sums.x + inverse.y * sums.y, inverse.y * sums.x + inverse.z * sums.y);
}

// `log(1 + length) / length`, which loses its precision near zero.
fn squash_factor(length: vec4f) -> vec4f {
    return select(log(1.0 + length) / max(length, vec4(1e-2)), 1.0 - length * (0.5 - length / 3.0), length < vec4(1e-2));
}

// Keeps each gradient's direction, and gives it the length `log(1 + length)`.
fn squashed(gradients: Gradients) -> Gradients {
    let factor = squash_factor(sqrt(gradients.x * gradients.x + gradients.y * gradients.y));
    return Gradients(factor * gradients.x, factor * gradients.y);
}

fn squashed_vector(v: vec2f) -> vec2f {
    return v * squash_factor(vec4(length(v))).x;
}

// The move for the network's last two outputs, in radii.
fn move_for(output: vec2f) -> vec2f {
    return 0.5 * output / (1.0 + length(output));
}
