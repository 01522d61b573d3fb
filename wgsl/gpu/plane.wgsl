// The vector type of a 2D world. `narrow` and `widen` convert from and to `vec3f`, so that one shader can serve both
// 2D and 3D.

const AXES = 2;
alias Vector = vec2f;

fn narrow(v: vec3f) -> Vector {
    return v.xy;
}

fn widen(v: Vector) -> vec3f {
    return vec3(v, 0.0);
}
