// Weights that are read where they lie. The host declares `weights`.

var<private> first_weight: u32;

fn network_choose(lane: u32, network: u32) {
    first_weight = network * NETWORK_LENGTH;
}

fn weight(index: u32) -> vec4f {
    return weights[first_weight + index];
}
