//! The weights of a learned rule, in memory.

use std::path::Path;
use std::sync::Arc;

use super::RuleNetwork;
use crate::Result;
use crate::formats::weights;
use crate::io::Output;
use crate::nn::RuleModel;

/// The network of a learned rule. A scene runs it as `rule.kind = "learned"`.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleWeights(pub(crate) Arc<RuleModel>);

impl RuleWeights {
    /// Reads a weight file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        weights::rule::read(path.as_ref()).map(Arc::new).map(Self)
    }

    /// Reads the contents of a weight file. `name` is its name in error messages.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        weights::rule::from_bytes(name.as_ref(), bytes).map(Arc::new).map(Self)
    }

    /// The contents of a weight file, which [`Scene::add_file`](crate::Scene::add_file) also takes.
    pub fn to_bytes(&self) -> Vec<u8> {
        weights::rule::to_bytes(&self.0)
    }

    /// Writes a weight file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Output::create(path.as_ref())?.finish_with(&self.to_bytes())
    }

    /// Whether it has the gate that [`RuleOptions::gate`](super::RuleOptions::gate) describes.
    pub fn has_gate(&self) -> bool {
        matches!(&*self.0, RuleModel::Spline(rule) if rule.design.gated)
    }

    /// Which kind of network it is. It is never `Auto`.
    pub fn network(&self) -> RuleNetwork {
        match *self.0 {
            RuleModel::Spline(_) => RuleNetwork::Spline,
            RuleModel::Perceptrons(_) => RuleNetwork::Mlp,
        }
    }
}
