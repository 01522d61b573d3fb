// The arithmetic of a layer: its weighted sum and its activation function. The host defines ACTIVATION.

const RELU = 0;
const LEAKY_RELU = 1;
const SILU = 3;

// Computes `sum + block * x` as one chain of fused multiply-adds.
fn add_product(sum: vec4f, block: mat4x4f, x: vec4f) -> vec4f {
    return fma(block[3], x.wwww, fma(block[2], x.zzzz, fma(block[1], x.yyyy, fma(block[0], x.xxxx, sum))));
}

fn activate(x: vec4f) -> vec4f {
    if ACTIVATION == RELU {
        return max(x, vec4(0.0));
    }
    if ACTIVATION == LEAKY_RELU {
        return max(x, 0.01 * x);
    }
    if ACTIVATION == SILU {
        return x / (1.0 + exp(-max(x, vec4(-30.0))));
    }
    // This is tanh, computed with `exp`. The built-in `tanh` may be imprecise, and on Metal it returns NaN for
    // large arguments.
    return 1.0 - 2.0 / (exp(2.0 * clamp(x, vec4(-15.0), vec4(15.0))) + 1.0);
}

// The same functions for two samples, which are the columns of a matrix.

fn for_both(x: vec4f) -> mat2x4f {
    return mat2x4f(x, x);
}

fn add_products(sum: mat2x4f, block: mat4x4f, x: mat2x4f) -> mat2x4f {
    return mat2x4f(add_product(sum[0], block, x[0]), add_product(sum[1], block, x[1]));
}

fn activate_both(x: mat2x4f) -> mat2x4f {
    return mat2x4f(activate(x[0]), activate(x[1]));
}
