//! Networks as data: small multilayer perceptrons, and the fields and rules that are made of them.
//!
//! A kernel is compiled for a network's shape and reads its weights from a buffer, so weights of
//! one shape are swapped or blended by a write. Nothing here trains.

mod field;
pub(crate) mod interaction;
mod layout;
mod network;
#[cfg(test)]
mod tests;

pub(crate) use field::{Field, Form, MAX_WAVES, RAW_INPUTS, code_of, features};
pub(crate) use interaction::Interaction;
pub(crate) use layout::Layout;
pub(crate) use network::{Activation, MAX_HIDDEN_LAYERS, Network, WIDEST};
