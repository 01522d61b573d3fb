// Copies the weights to workgroup memory, which is faster than a buffer when many threads read the same value.

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;

var<workgroup> copied: array<vec4f, NETWORK_LENGTH>;

fn network_select(lane: u32, network: u32) {
    // Eight loads are issued before any is stored, so that their latencies overlap.
    for (var first = lane; first < NETWORK_LENGTH; first += 8u * NETWORK_LANES) {
        var loaded: array<vec4f, 8>;
        for (var k = 0u; k < 8u; k++) {
            loaded[k] = weights[network * NETWORK_LENGTH + min(first + k * NETWORK_LANES, NETWORK_LENGTH - 1u)];
        }
        for (var k = 0u; k < 8u; k++) {
            if first + k * NETWORK_LANES < NETWORK_LENGTH {
                copied[first + k * NETWORK_LANES] = loaded[k];
            }
        }
    }
    workgroupBarrier();
}

fn weight(index: u32) -> vec4f {
    return copied[index];
}
