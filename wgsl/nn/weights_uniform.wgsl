// Weights that are read from a uniform buffer, which a software adapter does five times as fast.

@group(0) @binding(32) var<uniform> weights: array<vec4f, NETWORKS * NETWORK_LENGTH>;
