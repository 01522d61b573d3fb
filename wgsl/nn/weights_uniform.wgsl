// Declares the weights as a uniform buffer, which a software adapter reads five times as fast as a storage buffer.

@group(0) @binding(32) var<uniform> weights: array<vec4f, NETWORKS * NETWORK_LENGTH>;
