// The Adam optimiser, for four weights at a time. `src/train/adam.rs` is the CPU reference.

// The moving averages of the gradient and of its square.
struct Moments {
    mean: vec4f,
    square: vec4f,
}

// A learning rate with a linear warm-up and a cosine decay.
fn scheduled_rate(peak: f32, warm_up: u32, steps: u32, step: u32) -> f32 {
    return peak * min(f32(step + 1u) / f32(warm_up), 1.0) * (0.5 + 0.5 * cos(PI * f32(step) / f32(steps)));
}

fn adam_moments(old: Moments, gradient: vec4f) -> Moments {
    return Moments(mix(gradient, old.mean, 0.9), mix(gradient * gradient, old.square, 0.99));
}

// What to subtract from the weights.
fn adam_change(moments: Moments, rate: f32, step: u32) -> vec4f {
    let done = f32(step + 1u);
    let rms = sqrt(moments.square / (1.0 - pow(0.99, done)));
    return rate * moments.mean / (1.0 - pow(0.9, done)) / (rms + 1e-10);
}
