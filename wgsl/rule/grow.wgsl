// A particle of an organism that grows into a picture. `wgsl/nn/sensing.wgsl` describes what it senses.

struct Growth {
    // These two are for the organism that was trained.
    density_scale: f32,
    particles: u32,
    hidden: u32,
}

// For each hidden unit: 17 groups with its weights and its bias, and then 5 with its share of each output. The biases
// of the outputs follow.
@group(0) @binding(31) var<storage, read> weights: array<vec4f>;
@group(0) @binding(43) var<uniform> growth: Growth;
const UNIT_GROUPS = 22u;
// At a `gather` of 1, a particle goes this part of the way to its seed in each step.
const GATHER_RATE = 0.12;
const SMEAR_RATE = 0.2;
// The fence is this far from the middle of the plot, along each axis.
const FENCE_REACH = 1.05;
const FENCE_RATE = 0.05;

fn as_matrix(s: array<f32, 16>) -> mat4x4f {
    return mat4x4f(s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7], s[8], s[9], s[10], s[11], s[12], s[13], s[14], s[15]);
}

fn is_under_brush(me: Particle) -> bool {
    return brush.strength != 0.0 && length(toward_brush(me.position)) < brush.radius;
}

fn density_start(me: Particle) -> f32 {
    return 0.0;
}

fn density_visit(sum: ptr<function, f32>, me: Particle, other: Neighbour, is_neighbour: bool) {
    if is_neighbour {
        *sum += smoothing_weight(other.offset / params.radius);
    }
}

fn density_finish(sum: f32, me: Particle) {
    set_volume(1.0 / max(sum, 1.0));
    // The brush wounds the particles that it moves.
    if is_under_brush(me) {
        set_state(array<f32, 16>());
    }
}

struct Fold {
    smoothed: mat4x4f,
    along_x: mat4x4f,
    along_y: mat4x4f,
    moment: vec3f,
    crowding: vec2f,
    updates: u32,
}

fn start(me: Particle) -> Fold {
    var fold = Fold();
    fold.updates = u32(random() < params.update_chance);
    return fold;
}

fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) {
    if (*fold).updates == 0u {
        return;
    }
    let q = other.offset / params.radius;
    let weight = other.volume * gradient_weight(q);
    let difference = as_matrix(other.state) - as_matrix(me.state);
    (*fold).smoothed += other.volume * smoothing_weight(q) * as_matrix(other.state);
    (*fold).along_x += weight.x * difference;
    (*fold).along_y += weight.y * difference;
    (*fold).moment += moment_of(q, weight);
    (*fold).crowding += gradient_weight(q);
}

fn sixteen_weights(first: u32) -> mat4x4f {
    return mat4x4f(weights[first], weights[first + 1u], weights[first + 2u], weights[first + 3u]);
}

fn products(first: u32, inputs: mat4x4f) -> vec4f {
    let w = sixteen_weights(first);
    return w[0] * inputs[0] + w[1] * inputs[1] + w[2] * inputs[2] + w[3] * inputs[3];
}

fn finish(fold: Fold, me: Particle) -> Vector {
    let own = as_matrix(me.state);
    var next = own;
    var output = vec2(0.0);
    let garden = garden_of(step_params.size.xy, step_params.count, growth.particles);
    if fold.updates == 1u {
        let inverse = inverse_moment(fold.moment);
        let a = squashed(corrected(inverse, Gradients(fold.along_x[0], fold.along_y[0])));
        let b = squashed(corrected(inverse, Gradients(fold.along_x[1], fold.along_y[1])));
        let c = squashed(corrected(inverse, Gradients(fold.along_x[2], fold.along_y[2])));
        let d = squashed(corrected(inverse, Gradients(fold.along_x[3], fold.along_y[3])));
        let along_x = mat4x4f(a.x, b.x, c.x, d.x);
        let along_y = mat4x4f(a.y, b.y, c.y, d.y);
        let thinning = f32(growth.particles * garden.organisms) / f32(step_params.count);
        let contrast = CONTRAST_GAIN * (fold.smoothed - own);
        let rest = vec4(squashed_vector(growth.density_scale * thinning * fold.crowding), 1.0, 0.0);
        let biases = growth.hidden * UNIT_GROUPS;
        next += sixteen_weights(biases);
        output = weights[biases + 4u].xy;
        for (var first = 0u; first < biases; first += UNIT_GROUPS) {
            let sums = products(first, own) + products(first + 4u, contrast) + products(first + 8u, along_x)
                + products(first + 12u, along_y) + weights[first + 16u] * rest;
            let activation = max(dot(sums, vec4(1.0)), 0.0);
            next += activation * sixteen_weights(first + 17u);
            output += activation * weights[first + 21u].xy;
        }
    }
    next = (1.0 - params.gather) * next + params.gather * (1.0 - GATHER_RATE) * own;
    let limit = vec4(MAX_STATE);
    let a = clamp(next[0], -limit, limit);
    let b = clamp(next[1], -limit, limit);
    let c = clamp(next[2], -limit, limit);
    let d = clamp(next[3], -limit, limit);
    set_state(array(a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w, c.x, c.y, c.z, c.w, d.x, d.y, d.z, d.w));
    set_red(saturate(a.x + 0.5));
    set_green(saturate(a.y + 0.5));
    set_blue(saturate(a.z + 0.5));
    let from_middle = me.position - plot_middle(garden, step_params.size.xy, me.id);
    let to_seed = place_in_seed(garden, step_params.size.xy, step_params.seed, me.id) - me.position;
    // A particle in an organism has a volume of about 0.05, and one that is alone has 1.
    let loneliness = saturate(4.0 * me.volume - 0.6);
    let allowed = (1.0 - 0.4 * loneliness) * clamp(from_middle, vec2(-FENCE_REACH), vec2(FENCE_REACH));
    let inward = params.fence * FENCE_RATE * (allowed - from_middle);
    // The brush's usual acceleration would hardly move a particle whose velocity is set in every step.
    let smear = f32(is_under_brush(me)) * sign(brush.strength) * SMEAR_RATE * toward_brush(me.position);
    return (mix(move_for(output) * params.radius, GATHER_RATE * to_seed, params.gather) + inward + smear) / step_params.dt;
}
