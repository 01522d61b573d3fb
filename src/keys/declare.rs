//! Declares each key once, as a field of a struct.
//!
//! ```text
//! settings! {
//!     /// The table `[containment]`.
//!     pub struct Containment(keys, world: &World) {
//!         /// Particles nearer the centre than this are free.
//!         pub radius: f64 = number(NON_NEGATIVE).or(world.shortest_side() / 2.0).extent(),
//!     }
//! }
//! ```
//!
//! The field gives the key its name and its type, and the doc comment becomes its help text. The expression gives its
//! range, its default and its unit. It may use the fields above it and the names in the parentheses. The first of
//! those names is the [`Reader`].

use std::any::Any;
use std::path::PathBuf;

use super::{KeyInfo, KeyKind, Reader, Unit, Value};

/// Declares a struct whose fields are the keys of one table. The module's documentation has an example.
macro_rules! settings {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident($reader:ident $(, $argument:ident: $argument_type:ty)*) {
            $($(#[doc = $help:literal])* $field_visibility:vis $field:ident: $type:ty = $declaration:expr,)*
        }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        $visibility struct $name {
            $($(#[doc = $help])* $field_visibility $field: $type,)*
        }

        impl $name {
            /// Reads the keys of the reader's current table.
            #[allow(unused_variables, reason = "every rule takes the same arguments")]
            pub(crate) fn read($reader: &mut $crate::keys::Reader<'_> $(, $argument: $argument_type)*) -> Self {
                $(
                    let declaration = $declaration;
                    let help = concat!($($help),*).trim();
                    let $field: $type = $crate::keys::Field::read(declaration, $reader, stringify!($field), help);
                )*
                Self { $($field),* }
            }
        }

        impl $crate::keys::HasNumbers for $name {
            fn numbers(&self) -> Vec<(String, $crate::keys::Number)> {
                $crate::keys::numbers_among(&[$((stringify!($field), &self.$field)),*])
            }
        }
    };
}
pub(crate) use settings;

/// Declares an enum whose variants are the names that a key may hold.
macro_rules! choices {
    (
        $(#[$attribute:meta])*
        $visibility:vis enum $name:ident { $($(#[doc = $help:literal])* $variant:ident = $text:literal,)* }
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        $visibility enum $name {
            $($(#[doc = $help])* $variant,)*
        }

        #[allow(dead_code, reason = "a private enum may not need all of these")]
        impl $name {
            /// Every choice.
            $visibility const ALL: &[Self] = &[$(Self::$variant),*];

            /// What this choice does, in a sentence.
            $visibility fn help(self) -> &'static str {
                match self { $(Self::$variant => concat!($($help),*).trim(),)* }
            }

            /// The name that a scene file uses for this choice.
            $visibility fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl $crate::keys::Choice for $name {
            fn names() -> Vec<&'static str> {
                vec![$($text),*]
            }
        }

        impl $crate::keys::KeyType for $name {
            fn from_value(value: &$crate::keys::Value) -> Option<Self> {
                let name = value.as_text()?;
                Self::ALL.iter().copied().find(|choice| choice.name().eq_ignore_ascii_case(name))
            }

            fn to_value(&self, _axes: usize) -> Option<$crate::keys::Value> {
                Some((*self).into())
            }
        }

        impl From<$name> for $crate::keys::Value {
            fn from(choice: $name) -> Self {
                choice.name().into()
            }
        }
    };
}
pub(crate) use choices;

/// A type that a key's field may have.
pub(crate) trait KeyType: Sized {
    fn from_value(value: &Value) -> Option<Self>;

    /// Converts the field to a value, or to `None` if the key is absent. A point gets `axes` numbers.
    fn to_value(&self, axes: usize) -> Option<Value>;
}

/// An enum that [`choices!`] declared.
pub(crate) trait Choice: KeyType {
    fn names() -> Vec<&'static str>;
}

/// An expression that may follow the `=` of a field in [`settings!`].
pub(crate) trait Field<T> {
    fn read(self, reader: &mut Reader<'_>, name: &str, help: &'static str) -> T;
}

/// The declaration of a key whose field has the type `T`.
pub(crate) struct Key<T> {
    pub(super) info: KeyInfo,
    pub(super) default: T,
    /// A value that is derived from other keys, and overrides whatever the scene gives.
    pub(super) forced: Option<T>,
}

impl<T: KeyType> Field<T> for Key<T> {
    fn read(self, reader: &mut Reader<'_>, name: &str, help: &'static str) -> T {
        // A field such as `r#type` is the key `type`.
        reader.read(name.trim_start_matches("r#"), help.into(), self)
    }
}

/// The value of a field that is not itself a key.
pub(crate) struct NotAKey<T>(pub(crate) T);

impl<T> Field<T> for NotAKey<T> {
    fn read(self, _reader: &mut Reader<'_>, _name: &str, _help: &'static str) -> T {
        self.0
    }
}

/// Declares a key of any kind. Until [`Key::or`] gives it a default, its field is an `Option`.
pub(crate) fn key<T>(kind: KeyKind) -> Key<Option<T>> {
    Key { info: KeyInfo::new("", kind, ""), default: None, forced: None }
}

pub(crate) fn number(range: [f64; 2]) -> Key<Option<f64>> {
    key(KeyKind::Number(range))
}

pub(crate) fn whole([min, max]: [u32; 2]) -> Key<Option<u32>> {
    key(KeyKind::Whole([min.into(), max.into()]))
}

/// Declares a key with a number for each axis. In a 2D world, the field's third number is zero.
pub(crate) fn point(range: [f64; 2]) -> Key<Option<[f64; 3]>> {
    key(KeyKind::Point(range))
}

/// Declares a key that holds a minimum and a maximum.
pub(crate) fn interval(range: [f64; 2]) -> Key<Option<[f64; 2]>> {
    key(KeyKind::Range(range))
}

pub(crate) fn choice<T: Choice>(default: T) -> Key<T> {
    key(KeyKind::Choice(T::names())).or(default)
}

/// Declares a key that holds one of `names`, which are only known once other keys have been read.
pub(crate) fn one_of(names: Vec<&'static str>, default: &str) -> Key<String> {
    key(KeyKind::Choice(names)).or(default.to_owned())
}

pub(crate) fn flag(default: bool) -> Key<bool> {
    key(KeyKind::Flag).or(default)
}

pub(crate) fn text() -> Key<Option<String>> {
    key(KeyKind::Text)
}

pub(crate) fn path() -> Key<Option<PathBuf>> {
    key(KeyKind::Path)
}

impl<T> Key<Option<T>> {
    /// Gives the key a default, so that its field always has a value.
    pub(crate) fn or(self, default: T) -> Key<T> {
        Key { info: self.info, default, forced: None }
    }

    /// Gives the key a default in some scenes only.
    pub(crate) fn or_maybe(self, default: Option<T>) -> Self {
        Self { default, ..self }
    }
}

impl<T> Key<T> {
    /// If `value` is `Some`, the key has that value even if the scene gives another.
    pub(crate) fn forced_to(self, value: Option<T>) -> Self {
        Self { forced: value, ..self }
    }

    /// Sets the part of the range that the viewer's slider covers.
    pub(crate) fn slider_range(mut self, low: f64, high: f64) -> Self {
        self.info.slider_range = Some([low, high]);
        self
    }

    /// Says how the value changes when the scene is scaled.
    pub(crate) fn unit(mut self, unit: Unit) -> Self {
        self.info.unit = unit;
        self
    }

    /// Marks a position or a distance on the scale of the world.
    pub(crate) fn extent(self) -> Self {
        self.unit(Unit::Extent)
    }

    /// Marks a key that decides the initial state, and so cannot change during a run.
    pub(crate) fn needs_restart(mut self) -> Self {
        self.info.live = false;
        self
    }

    /// Leaves the key out of the viewer's list of controls.
    pub(crate) fn unlisted(mut self) -> Self {
        self.info.listed = false;
        self
    }

    /// Names a key of the same table that contradicts this one.
    pub(crate) fn excludes(mut self, name: &str) -> Self {
        self.info.excludes.push(name.to_owned());
        self
    }
}

/// The value of a numeric key, in the type that a shader reads.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Float(f32),
    Whole(u32),
}

/// Settings whose numeric fields a shader can read.
pub(crate) trait HasNumbers {
    /// The name and the value of each field that is an `f64` or a `u32`.
    fn numbers(&self) -> Vec<(String, Number)>;
}

/// Returns the fields that are an `f64` or a `u32`.
pub(crate) fn numbers_among(fields: &[(&str, &dyn Any)]) -> Vec<(String, Number)> {
    let mut numbers = Vec::new();
    for &(name, value) in fields {
        if let Some(&float) = value.downcast_ref::<f64>() {
            numbers.push((name.to_owned(), Number::Float(float as f32)));
        } else if let Some(&whole) = value.downcast_ref::<u32>() {
            numbers.push((name.to_owned(), Number::Whole(whole)));
        }
    }
    numbers
}
