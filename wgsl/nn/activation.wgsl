// What follows a hidden layer. The host gives ACTIVATION.

const RELU = 0;
const LEAKY_RELU = 1;

fn activate(x: vec4f) -> vec4f {
    if ACTIVATION == RELU {
        return max(x, vec4(0.0));
    }
    if ACTIVATION == LEAKY_RELU {
        return max(x, 0.01 * x);
    }
    // Through `exp`, since `tanh` itself may be coarse, and on Metal is NaN for large arguments.
    return 1.0 - 2.0 / (exp(2.0 * clamp(x, vec4(-15.0), vec4(15.0))) + 1.0);
}
