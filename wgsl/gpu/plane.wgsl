// A world of two axes.

const AXES = 2;
alias Vector = vec2f;

fn narrow(v: vec3f) -> Vector {
    return v.xy;
}

fn widen(v: Vector) -> vec3f {
    return vec3(v, 0.0);
}
