//! Recorded tracks, played over and over as if they were a rule.

use std::sync::Arc;

use glam::Vec3;

use super::{InitialState, NeighbourAttributes, Rule, Table};
use crate::gpu::{Gpu, Shader, wgsl};
use crate::settings::{KeyInfo, Values};

/// Positions, frame by frame. One that is missing is NaN.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recording {
    pub(crate) axes: usize,
    pub(crate) particles: usize,
    pub(crate) positions: Vec<Vec3>,
}

impl Recording {
    pub(crate) fn frames(&self) -> usize {
        self.positions.len() / self.particles
    }

    /// The lowest and the highest corner of all that was seen.
    pub(crate) fn bounds(&self) -> [Vec3; 2] {
        let seen = self.positions.iter().filter(|position| position.is_finite());
        seen.fold([Vec3::INFINITY, Vec3::NEG_INFINITY], |[low, high], &position| {
            [low.min(position), high.max(position)]
        })
    }

    /// How often one crosses most of those bounds from a frame to the next.
    pub(crate) fn leaps(&self) -> usize {
        let [low, high] = self.bounds();
        let moves = self.positions.iter().zip(&self.positions[self.particles..]).map(|(now, next)| (next - now).abs());
        moves.filter(|way| way.cmpgt(0.8 * (high - low)).any()).count()
    }

    pub(crate) fn frame(&self, frame: usize) -> &[Vec3] {
        &self.positions[frame * self.particles..][..self.particles]
    }
}

/// A step shows the next frame. The opening is the second frame, which is the first with velocities.
#[derive(Debug)]
pub(crate) struct Replay(pub(crate) Arc<Recording>);

impl Rule for Replay {
    fn name(&self) -> &'static str {
        "tracks"
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        Vec::new()
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.constant("FRAMES", self.0.frames()).with(wgsl!("rule/replay.wgsl"))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::None
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Own
    }

    fn tables(&self, values: &Values, _gpu: &Gpu) -> Vec<Table> {
        let origin = values.point("beside.origin").unwrap_or_default();
        vec![Table::new(
            "positions",
            &self.0.positions.iter().map(|position| (position - origin).extend(0.0)).collect::<Vec<_>>(),
        )]
    }
}
