// Sums the number of clusters (x) and the particles in them (y). It runs after the groups are joined and counted.

fn term(slot: u32) -> mat4x4f {
    var sums = mat4x4f();
    if is_in_grid(slot) {
        let root = root_of(slot);
        sums[0] = vec4(f32(root == slot), 1.0, 0.0, 0.0) * f32(atomicLoad(&groups[root].members) >= linking.min_members);
    }
    return sums;
}
