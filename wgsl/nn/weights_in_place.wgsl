// Reads weights directly from the buffer `weights`, which weights_storage.wgsl or weights_uniform.wgsl declares.

var<private> first_weight: u32;

fn network_select(lane: u32, network: u32) {
    first_weight = network * NETWORK_LENGTH;
}

fn weight(index: u32) -> vec4f {
    return weights[first_weight + index];
}
