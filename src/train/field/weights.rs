//! The weights of a field, in memory.

use std::path::Path;
use std::sync::Arc;

use crate::Result;
use crate::formats::weights;
use crate::io::Output;
use crate::nn::{Field, Form};
use crate::rule::FieldForm;

/// The network and the source of a field or a map. A scene runs it as `rule.kind = "field"`.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldWeights(pub(crate) Arc<Field>);

impl FieldWeights {
    /// Reads a weight file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        weights::field::read(path.as_ref()).map(Arc::new).map(Self)
    }

    /// Reads the contents of a weight file. `name` is its name in error messages.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        weights::field::from_bytes(name.as_ref(), bytes).map(Arc::new).map(Self)
    }

    /// The contents of a weight file, which [`Scene::add_file`](crate::Scene::add_file) also takes.
    pub fn to_bytes(&self) -> Vec<u8> {
        weights::field::to_bytes(&self.0)
    }

    /// Writes a weight file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Output::create(path.as_ref())?.finish_with(&self.to_bytes())
    }

    /// Whether it is a velocity field or a map.
    pub fn form(&self) -> FieldForm {
        if self.0.form == Form::Map { FieldForm::Map } else { FieldForm::Field }
    }

    /// The number of ellipses that particles start from.
    pub fn parts(&self) -> usize {
        self.0.source.len()
    }

    /// The width of each layer, from the inputs to the outputs.
    pub fn layer_sizes(&self) -> &[usize] {
        &self.0.network.sizes
    }
}
