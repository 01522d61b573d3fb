//! Scene keys: their values, their descriptions, and the macros that declare them.
//!
//! Keys have names such as `"rule.cohesion"` in files, on the command line and in cues. Code that
//! uses a key reads a field of [`Settings`](crate::Settings) instead.

mod check;
mod declare;
mod reader;
mod types;
mod value;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

pub(crate) use declare::*;
pub(crate) use reader::Reader;
pub use value::Value;
pub(crate) use value::{Values, apportion};

/// The maximum number of particle types in a scene.
pub const MAX_SPECIES: u32 = 256;
/// A bound for keys that have no natural one. Its square still fits in an `f32`.
pub(crate) const LARGE: f64 = 1e12;
/// The range of a number that may have either sign.
pub(crate) const ANY: [f64; 2] = [-LARGE, LARGE];
/// The range of a number that may be zero or more.
pub(crate) const NON_NEGATIVE: [f64; 2] = [0.0, LARGE];

/// Keeps one copy of a name that a user chose for as long as the program runs, so that it can be used like a built-in one.
pub(crate) fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = names.get(name).copied().unwrap_or_else(|| String::from(name).leak());
    names.insert(kept);
    kept
}

/// The suffixes of keys that have been renamed, as pairs of the former name, which is still accepted, and the current
/// name.
const RENAMED: [[&str; 2]; 2] = [["grid.most_neighbours", "grid.max_neighbours"], [".least_distance", ".min_distance"]];

/// What a key may hold. A pair of numbers is the minimum and the maximum of each number in the value.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum KeyKind {
    /// Any number.
    Number([f64; 2]),
    /// A whole number.
    Whole([f64; 2]),
    /// A number for each axis of the world.
    Point([f64; 2]),
    /// A minimum and a maximum, or one number that is both.
    Range([f64; 2]),
    /// A number for each type of particle.
    Numbers([f64; 2]),
    /// A whole number for each type of particle.
    Wholes([f64; 2]),
    /// A row and a column for each type of particle.
    Matrix([f64; 2]),
    /// One of these names.
    Choice(Vec<&'static str>),
    /// `true` or `false`.
    Flag,
    /// Any text.
    Text,
    /// The path of a file, relative to the scene's file.
    Path,
    /// The name of an installed font, or the path of a font file.
    Font,
    /// `#rrggbb` in sRGB.
    Colour,
    /// One of these names, or a list of colours.
    Palette(Vec<&'static str>),
}

/// What a number measures. This decides how it changes when a scene is scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Unit {
    /// It does not depend on the size of the scene.
    #[default]
    Plain,
    /// A position or a distance on the scale of the world.
    Extent,
    /// A distance on the scale of the gap between particles.
    Gap,
    /// A number of steps or particles. A cue rounds it while it eases.
    Count,
    /// A number of births, which is in proportion to the number of particles.
    Births,
}

/// The description of one key, from which help texts and the viewer's controls are made.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeyInfo {
    /// The full name, such as `rule.cohesion`.
    pub key: String,
    /// The values that it may hold.
    pub kind: KeyKind,
    /// What it does, in a sentence or two.
    pub help: Cow<'static, str>,
    /// What it measures.
    pub unit: Unit,
    /// The part of the range that a slider should cover. For an [`Extent`](Unit::Extent) it is in
    /// widths of the world, and for a [`Gap`](Unit::Gap) it is in mean gaps between particles.
    pub slider_range: Option<[f64; 2]>,
    /// Whether it can change while the scene runs.
    pub live: bool,
    /// Whether a list of controls should include it. The others have special editors, or are rarely changed.
    pub listed: bool,
    /// Keys of the same table that contradict this one. Setting either key removes the other from the scene.
    pub(crate) excludes: Vec<String>,
}

/// A key whose value cannot be used, and why.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SettingsError {
    pub(crate) key: String,
    pub(crate) cause: String,
}

impl SettingsError {
    /// `cause` completes a sentence that starts with the key's name.
    pub(crate) fn new(key: &str, cause: impl std::fmt::Display) -> Self {
        Self { key: key.to_owned(), cause: format!("`{key}` {cause}") }
    }

    /// Converts this to an [`Error`](crate::Error). `place` is the file or the argument that gave the value.
    pub(crate) fn at(self, place: impl std::fmt::Display) -> crate::Error {
        crate::Error::Input { place: place.to_string(), cause: self.cause, key: Some(self.key) }
    }
}

impl KeyInfo {
    pub(crate) fn new(key: &str, kind: KeyKind, help: &'static str) -> Self {
        Self {
            key: key.to_owned(),
            unit: if matches!(kind, KeyKind::Whole(_)) { Unit::Count } else { Unit::Plain },
            kind,
            help: help.into(),
            slider_range: None,
            live: true,
            listed: true,
            excludes: Vec::new(),
        }
    }

    /// The key without its table, such as `cohesion`.
    pub fn name(&self) -> &str {
        self.key.rsplit('.').next().unwrap_or_default()
    }

    /// The name that an earlier release gave to this key, if that differs. It is still accepted everywhere.
    pub fn former_key(&self) -> Option<String> {
        RENAMED.iter().find_map(|[former, current]| Some(self.key.strip_suffix(current)?.to_owned() + former))
    }

    /// Checks a value, and returns it in the form that is stored. A choice may be written in any letter case.
    fn checked(&self, value: &Value) -> Result<Value, SettingsError> {
        let value = match (&self.kind, value) {
            (KeyKind::Choice(_) | KeyKind::Palette(_), Value::Text(name)) => Value::Text(name.to_lowercase()),
            _ => value.clone(),
        };
        self.kind.check(&value).map_err(|cause| SettingsError::new(&self.key, cause))?;
        Ok(value)
    }

    /// Multiplies a value of this key by `factor`. A whole number stays whole, and does not round down to zero.
    pub(crate) fn scaled(&self, value: &Value, factor: f64) -> Value {
        let is_whole = matches!(self.kind, KeyKind::Whole(_) | KeyKind::Wholes(_));
        value.map_numbers(&|number| {
            if is_whole { (number * factor).round().max(number.min(1.0)) } else { number * factor }
        })
    }
}

/// Converts a key's former name to its current name. Any other name is returned unchanged.
pub fn current_name(key: &str) -> String {
    let renamed = RENAMED.iter().find_map(|[former, current]| Some(key.strip_suffix(former)?.to_owned() + current));
    renamed.unwrap_or_else(|| key.to_owned())
}
