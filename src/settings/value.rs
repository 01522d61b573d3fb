//! The value of a scene key.

use std::collections::BTreeMap;
use std::fmt;

use super::KeyInfo;

/// What a scene key holds. `1` and `1.0` are the same number. It displays as TOML.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A number, whole or not.
    Number(f64),
    /// `true` or `false`.
    Flag(bool),
    /// A name, a path or a colour.
    Text(String),
    /// A point, a matrix or a palette.
    List(Vec<Value>),
}

impl Value {
    /// The number, if this is one.
    pub fn as_number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// The flag, if this is one.
    pub fn as_flag(&self) -> Option<bool> {
        if let Self::Flag(flag) = self { Some(*flag) } else { None }
    }

    /// The text, if this is one.
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The items, if this is a list.
    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// `"#rrggbb"`.
    pub(crate) fn colour([red, green, blue]: [u8; 3]) -> Self {
        Self::Text(format!("#{red:02x}{green:02x}{blue:02x}"))
    }

    /// Every number in it, row by row.
    pub(crate) fn numbers(&self) -> Vec<f64> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::numbers).collect(),
            other => other.as_number().into_iter().collect(),
        }
    }

    /// A copy with `change` applied to every number in it.
    pub(crate) fn map_numbers(&self, change: &impl Fn(f64) -> f64) -> Self {
        match self {
            Self::Number(number) => Self::Number(change(*number)),
            Self::List(items) => Self::List(items.iter().map(|item| item.map_numbers(change)).collect()),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) if number.is_nan() => write!(f, "nan"),
            Self::Number(number) if *number == 0.0 || (1e-5..1e15).contains(&number.abs()) => write!(f, "{number}"),
            Self::Number(number) => write!(f, "{number:e}"),
            Self::Flag(flag) => write!(f, "{flag}"),
            Self::Text(text) => write!(f, "{}", toml::Value::from(text.as_str())),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
            }
        }
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

/// In the fewest digits that name it, so that `0.1_f32` is written as 0.1.
impl From<f32> for Value {
    fn from(number: f32) -> Self {
        Self::Number(number.to_string().parse().unwrap_or(f64::NAN))
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<i32> for Value {
    fn from(number: i32) -> Self {
        Self::Number(number.into())
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Value>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

/// Values by key, already checked against their [`KeyInfo`]s. A key that has no value
/// reads as zero, false or empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Values(pub(crate) BTreeMap<String, Value>);

impl Values {
    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    pub(crate) fn optional(&self, key: &str) -> Option<f64> {
        self.get(key).and_then(Value::as_number)
    }

    pub(crate) fn number(&self, key: &str) -> f64 {
        self.optional(key).unwrap_or_default()
    }

    /// A number as the device sees it.
    pub(crate) fn float(&self, key: &str) -> f32 {
        self.number(key) as f32
    }

    pub(crate) fn numbers(&self, key: &str) -> Vec<f64> {
        self.get(key).map(Value::numbers).unwrap_or_default()
    }

    pub(crate) fn point(&self, key: &str) -> Option<glam::Vec3> {
        let numbers = self.get(key)?.numbers();
        Some(std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or_default() as f32).into())
    }

    /// The two ends of a range.
    pub(crate) fn range(&self, key: &str) -> glam::Vec2 {
        let ends = self.numbers(key);
        [ends.first(), ends.last()].map(|end| end.copied().unwrap_or_default() as f32).into()
    }

    /// How many axes the world has.
    pub(crate) fn axes(&self) -> usize {
        if self.numbers("world.size").len() == 3 { 3 } else { 2 }
    }

    /// The keys under `table`, without that prefix.
    pub(crate) fn within(&self, table: &str) -> Self {
        let prefix = format!("{table}.");
        let own = self
            .0
            .range(prefix.clone()..)
            .map_while(|(key, value)| Some((key.strip_prefix(&prefix)?.to_owned(), value.clone())));
        Self(own.collect())
    }

    /// The tables `name.1`, `name.2` and on, as far as they go.
    pub(crate) fn tables(&self, name: &str) -> Vec<Self> {
        (1_u32..)
            .map(|number| self.within(&format!("{name}.{number}")))
            .take_while(|table| !table.0.is_empty())
            .collect()
    }

    /// `params` again for each of up to `most` numbered tables.
    pub(crate) fn numbered<'a>(
        &self,
        name: &'a str,
        most: usize,
        params: &'a [KeyInfo],
    ) -> impl Iterator<Item = KeyInfo> + use<'a> {
        let own = move |number| {
            params
                .iter()
                .map(move |param| KeyInfo { key: format!("{name}.{number}.{}", param.key).into(), ..param.clone() })
        };
        (1..=self.tables(name).len().min(most)).flat_map(own)
    }

    pub(crate) fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Value::as_text).unwrap_or_default()
    }

    pub(crate) fn flag(&self, key: &str) -> bool {
        self.get(key) == Some(&Value::Flag(true))
    }
}
