// The activation function of the hidden layers. The host defines ACTIVATION.

const RELU = 0;
const LEAKY_RELU = 1;

fn activate(x: vec4f) -> vec4f {
    if ACTIVATION == RELU {
        return max(x, vec4(0.0));
    }
    if ACTIVATION == LEAKY_RELU {
        return max(x, 0.01 * x);
    }
    // This is tanh, computed with `exp`. The built-in `tanh` may be imprecise, and on Metal it returns NaN for
    // large arguments.
    return 1.0 - 2.0 / (exp(2.0 * clamp(x, vec4(-15.0), vec4(15.0))) + 1.0);
}
