// Weights that are read from their buffer, for a network that workgroup memory cannot hold.

@group(0) @binding(32) var<storage, read> weights: array<vec4f>;

var<private> first_weight: u32;

fn network_choose(lane: u32, network: u32) {
    first_weight = network * NETWORK_LENGTH;
}

fn weight(index: u32) -> vec4f {
    return weights[first_weight + index];
}
