//! Describes the keys of a scene: their kinds, ranges, defaults and help.
//!
//! Checking, suggestions, a rule's WGSL parameters and the viewer's panels all come from these
//! descriptions, so a key is written down once.

mod value;

use std::borrow::Cow;

pub use value::Value;
pub(crate) use value::Values;

use crate::text;

/// The most types of particle.
pub(crate) const MAX_SPECIES: u32 = 256;
/// A bound for keys that have no natural one. f32 holds its square.
pub(crate) const LARGE: f64 = 1e12;

/// What a key may hold.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum KeyKind {
    Number([f64; 2]),
    Whole([f64; 2]),
    /// A number for each axis of the world.
    Point([f64; 2]),
    /// A least and a greatest number, or one that is both.
    Range([f64; 2]),
    /// A number for each type.
    Numbers([f64; 2]),
    Wholes([f64; 2]),
    /// A row and a column for each type.
    Matrix([f64; 2]),
    Choice(Vec<&'static str>),
    Flag,
    Text,
    /// A file, relative to the scene's own.
    Path,
    /// A font's name, or a file as for a path.
    Font,
    /// `#rrggbb` in sRGB.
    Colour,
    /// One of these names, or a list of colours.
    Palette(Vec<&'static str>),
}

/// What a number measures, which says how it scales with the scene.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Unit {
    #[default]
    Plain,
    /// A place or a distance on the scale of the world.
    Extent,
    /// A distance on the scale of the gap between particles.
    Gap,
    /// Steps or particles, which nothing is halfway between.
    Count,
    /// In proportion to the number of particles.
    Births,
}

/// One key.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct KeyInfo {
    pub(crate) key: Cow<'static, str>,
    pub(crate) kind: KeyKind,
    pub(crate) help: Cow<'static, str>,
    pub(crate) default: Option<Value>,
    pub(crate) unit: Unit,
    /// The part of the range that is worth exploring. For an extent it is in widths of the world,
    /// and for a gap in mean gaps.
    pub(crate) useful: Option<[f64; 2]>,
    /// Whether it can change without a restart.
    pub(crate) live: bool,
    /// Whether the viewer gives it a widget.
    pub(crate) listed: bool,
}

/// A key whose value cannot be used, and why.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SettingsError {
    pub(crate) key: String,
    pub(crate) cause: String,
}

impl SettingsError {
    pub(crate) fn new(key: &str, cause: impl std::fmt::Display) -> Self {
        Self { key: key.to_owned(), cause: format!("`{key}` {cause}") }
    }
}

impl KeyInfo {
    pub(crate) fn new(key: &'static str, kind: KeyKind, help: &'static str) -> Self {
        let unit = if matches!(kind, KeyKind::Whole(_)) { Unit::Count } else { Unit::Plain };
        Self { key: key.into(), kind, help: help.into(), default: None, unit, useful: None, live: true, listed: true }
    }

    pub(crate) fn number(key: &'static str, default: f64, range: [f64; 2], help: &'static str) -> Self {
        Self::new(key, KeyKind::Number(range), help).or(default)
    }

    /// A choice whose default is the first.
    pub(crate) fn choice(key: &'static str, choices: &[&'static str], help: &'static str) -> Self {
        Self::new(key, KeyKind::Choice(choices.to_vec()), help).or(choices[0])
    }

    pub(crate) fn or(self, default: impl Into<Value>) -> Self {
        Self { default: Some(default.into()), ..self }
    }

    pub(crate) fn useful(self, low: f64, high: f64) -> Self {
        Self { useful: Some([low, high]), ..self }
    }

    pub(crate) fn extent(self) -> Self {
        Self { unit: Unit::Extent, ..self }
    }

    pub(crate) fn gap(self) -> Self {
        Self { unit: Unit::Gap, ..self }
    }

    pub(crate) fn needs_restart(self) -> Self {
        Self { live: false, ..self }
    }

    pub(crate) fn unlisted(self) -> Self {
        Self { listed: false, ..self }
    }

    /// The key without its table.
    pub(crate) fn name(&self) -> &str {
        self.key.rsplit('.').next().unwrap_or_default()
    }

    /// The value as it is kept, if it is allowed. A choice may be written in any letter case.
    pub(crate) fn checked(&self, value: &Value) -> Result<Value, SettingsError> {
        let value = match (&self.kind, value) {
            (KeyKind::Choice(_) | KeyKind::Palette(_), Value::Text(name)) => Value::Text(name.to_lowercase()),
            _ => value.clone(),
        };
        self.kind.check(&value).map(|()| value).map_err(|cause| SettingsError::new(&self.key, cause))
    }

    /// A value of this key, `factor` times as large. A whole number stays whole, and above zero if it was.
    pub(crate) fn scaled(&self, value: &Value, factor: f64) -> Value {
        let is_whole = matches!(self.kind, KeyKind::Whole(_) | KeyKind::Wholes(_));
        value.map_numbers(&|number| {
            if is_whole { (number * factor).round().max(number.min(1.0)) } else { number * factor }
        })
    }
}

impl KeyKind {
    fn check(&self, value: &Value) -> Result<(), String> {
        let wrong = |wanted: &str| Err(format!("is {}, but must be {wanted}", abridged(value)));
        match (self, value) {
            (Self::Number(range), Value::Number(number)) => within(*number, *range),
            (Self::Number(_), _) => wrong("a number"),
            (Self::Whole(range), Value::Number(number)) if number.fract() == 0.0 => within(*number, *range),
            (Self::Whole(_), _) => wrong("a whole number"),
            (Self::Point(range), Value::List(axes)) if (2..=3).contains(&axes.len()) => {
                each(axes, &Self::Number(*range), "item")
            }
            (Self::Point(_), _) => wrong("a list of 2 or 3 numbers, such as [2, 2]"),
            (Self::Range(range), Value::Number(number)) => within(*number, *range),
            (Self::Range(range), Value::List(ends)) if ends.len() == 2 && value.numbers().is_sorted() => {
                each(ends, &Self::Number(*range), "item")
            }
            (Self::Range(_), _) => wrong("a number, or a least and a greatest, such as [1, 2]"),
            (Self::Numbers(range) | Self::Wholes(range), Value::List(items))
                if (1..=MAX_SPECIES as usize).contains(&items.len()) =>
            {
                each(
                    items,
                    &if matches!(self, Self::Wholes(_)) { Self::Whole(*range) } else { Self::Number(*range) },
                    "item",
                )
            }
            (Self::Numbers(_) | Self::Wholes(_), _) => wrong("a list with a number for each type"),
            (Self::Matrix(range), Value::List(rows)) if !rows.is_empty() => square(rows, *range),
            (Self::Matrix(_), _) => wrong("a list of rows, such as [[1, -0.5], [0.5, 1]]"),
            (Self::Choice(names) | Self::Palette(names), Value::Text(name)) => {
                if names.contains(&name.as_str()) {
                    return Ok(());
                }
                Err(format!("cannot be `{name}`; {}", text::choices(name, names)))
            }
            (Self::Choice(names), _) => wrong(&format!("one of {}", names.join(", "))),
            (Self::Flag, Value::Flag(_)) | (Self::Text | Self::Path | Self::Font, Value::Text(_)) => Ok(()),
            (Self::Flag, _) => wrong("true or false"),
            (Self::Text | Self::Path | Self::Font, _) => wrong("text in quotes"),
            (Self::Colour, _) if colour(value).is_some() => Ok(()),
            (Self::Colour, _) => wrong("a colour such as \"#ff8800\""),
            (Self::Palette(_), Value::List(colours)) if (1..=MAX_SPECIES as usize).contains(&colours.len()) => colours
                .iter()
                .try_for_each(|colour| Self::Colour.check(colour).map_err(|cause| format!("has an item that {cause}"))),
            (Self::Palette(_), _) => wrong("a palette's name, or a list of 1 to 256 colours"),
        }
    }
}

/// The sRGB bytes of `"#rrggbb"` or `"#rgb"`.
pub(crate) fn colour(value: &Value) -> Option<[u8; 3]> {
    let digits = value.as_text()?.strip_prefix('#')?;
    let digits: String = digits.chars().flat_map(|digit| [digit].repeat(1 + usize::from(digits.len() == 3))).collect();
    let valid = digits.len() == 6 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    let [_, rgb @ ..] = u32::from_str_radix(&digits, 16).ok().filter(|_| valid)?.to_be_bytes();
    Some(rgb)
}

fn within(number: f64, [least, most]: [f64; 2]) -> Result<(), String> {
    if (least..=most).contains(&number) {
        return Ok(());
    }
    let nearest = if number > most { most } else { least };
    let [number, least, most, nearest] = [number, least, most, nearest].map(Value::Number);
    Err(format!("is {number}, but must be from {least} to {most}; the nearest allowed is {nearest}"))
}

fn each(items: &[Value], kind: &KeyKind, noun: &str) -> Result<(), String> {
    items
        .iter()
        .zip(1..)
        .try_for_each(|(item, place)| kind.check(item).map_err(|cause| format!("{noun} {place} {cause}")))
}

fn square(rows: &[Value], range: [f64; 2]) -> Result<(), String> {
    let side = rows.len();
    if side > MAX_SPECIES as usize {
        return Err(format!("has {side} rows, and the most is {MAX_SPECIES}"));
    }
    rows.iter().zip(1..).try_for_each(|(row, place)| match row.as_list() {
        Some(row) if row.len() == side => each(row, &KeyKind::Number(range), &format!("row {place}, column")),
        _ => Err(format!("row {place} is {}, but must be a list of {side} numbers, one for each row", abridged(row))),
    })
}

fn abridged(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}
