// Copies the weights to workgroup memory, which is faster than a buffer when many threads read the same value.

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;

var<workgroup> copied: array<vec4f, NETWORK_LENGTH>;

fn network_select(lane: u32, network: u32) {
    for (var index = lane; index < NETWORK_LENGTH; index += NETWORK_LANES) {
        copied[index] = weights[network * NETWORK_LENGTH + index];
    }
    workgroupBarrier();
}

fn weight(index: u32) -> vec4f {
    return copied[index];
}
