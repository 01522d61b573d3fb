// The vector type of a 3D world. It declares the same names as `plane.wgsl`.

const AXES = 3;
alias Vector = vec3f;

fn narrow(v: vec3f) -> Vector {
    return v;
}

fn widen(v: Vector) -> vec3f {
    return v;
}
