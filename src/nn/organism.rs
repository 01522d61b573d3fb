//! The network of a rule that grows a picture. `wgsl/nn/sensing.wgsl` describes its inputs and its outputs.

use super::Network;

/// The numbers in a particle's state. The first three are its colour, less a half.
pub(crate) const CHANNELS: usize = 16;
/// A particle's own state, its contrast with its neighbours', two gradients of the state, and the gradient of the density.
pub(crate) const INPUTS: usize = 4 * CHANNELS + 2;
/// The change of the state, and the move.
pub(crate) const OUTPUTS: usize = CHANNELS + 2;

/// A network with one hidden layer, and the size of the organism that it was trained for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Organism {
    pub(crate) network: Network,
    pub(crate) particles: u32,
    /// How far a particle senses. The picture fits in a square of side 2.
    pub(crate) radius: f32,
}

impl Organism {
    /// An untrained organism, which does nothing yet.
    pub(crate) fn seeded(particles: u32, hidden: usize, seed: u32) -> Self {
        let mut network = Network::seeded(&[INPUTS, hidden, OUTPUTS], seed);
        let last = network.layers()[1].start;
        network.parameters[last..].fill(0.0);
        // A particle has about as many neighbours at any size.
        Self { network, particles, radius: 6.4 / (particles as f32).sqrt() }
    }

    /// The factor that makes the gradient of the density independent of the organism's size.
    pub(crate) fn density_scale(&self) -> f32 {
        16.0 / (self.particles as f32 * self.radius * self.radius)
    }
}
