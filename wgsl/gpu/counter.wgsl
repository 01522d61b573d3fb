// Adds one to a counter each time that it is dispatched.

@group(0) @binding(0) var<storage, read_write> counter: u32;

@compute @workgroup_size(1)
fn counter_increment() {
    counter += 1u;
}
