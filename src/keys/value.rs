//! The value of a scene key.

use std::collections::BTreeMap;
use std::fmt;

/// The value of a scene key. `1` and `1.0` are the same number. `Display` formats it as TOML.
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
    /// As a change, this removes a key from the scene, so that it has its default again. No key holds it.
    Unset,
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

    /// The sRGB bytes, if this is a colour such as `"#ff8800"` or `"#f80"`.
    pub fn as_colour(&self) -> Option<[u8; 3]> {
        let digits = self.as_text()?.strip_prefix('#')?;
        if !digits.bytes().all(|digit| digit.is_ascii_hexdigit()) {
            return None;
        }
        let digits = match digits.len() {
            3 => digits.chars().flat_map(|digit| [digit, digit]).collect(),
            6 => digits.to_owned(),
            _ => return None,
        };
        let [_, rgb @ ..] = u32::from_str_radix(&digits, 16).ok()?.to_be_bytes();
        Some(rgb)
    }

    /// A colour, as `"#rrggbb"`.
    pub fn colour([red, green, blue]: [u8; 3]) -> Self {
        Self::Text(format!("#{red:02x}{green:02x}{blue:02x}"))
    }

    /// Every number in it, row by row.
    pub fn numbers(&self) -> Vec<f64> {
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
            Self::Unset => f.write_str("unset"),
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

/// Converts through the shortest decimal form, so that `0.1_f32` becomes 0.1 and not 0.10000000149.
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

/// Values by the full names of their keys, and the keys of `[sliders]` and `[attributes]` in the order of the file.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Values(pub(crate) BTreeMap<String, Value>, pub(crate) Vec<String>);

impl Values {
    pub(crate) fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key)
    }

    pub(crate) fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// The names of the keys in `table`, without the table's prefix.
    pub(crate) fn names_in(&self, table: &str) -> Vec<String> {
        let prefix = format!("{table}.");
        // The map is sorted, so the keys with this prefix are consecutive.
        let from_prefix = self.0.range(prefix.clone()..);
        from_prefix.map_while(|(key, _)| key.strip_prefix(&prefix)).map(str::to_owned).collect()
    }

    /// Whether the order of this key within its table matters.
    pub(crate) fn is_ordered(key: &str) -> bool {
        key.starts_with("sliders.") || key.starts_with("attributes.")
    }

    /// Like [`names_in`](Self::names_in): first those of the file in their order, and then any that were added.
    pub(crate) fn declared_names(&self, table: &str) -> Vec<String> {
        let in_table = self.1.iter().filter_map(|key| key.strip_prefix(table)?.strip_prefix('.'));
        let places: BTreeMap<_, _> = in_table.zip(0..).collect();
        let mut names = self.names_in(table);
        names.sort_by_key(|name| places.get(name.as_str()).copied().unwrap_or(usize::MAX));
        names
    }
}

/// Divides `total` into whole numbers in proportion to `shares`. It rounds the running totals, so that the parts
/// add up exactly.
pub(crate) fn apportion(total: f64, shares: &[f64]) -> Vec<f64> {
    let sum: f64 = shares.iter().sum();
    let end = |types: usize| {
        let fraction =
            if sum > 0.0 { shares[..types].iter().sum::<f64>() / sum } else { types as f64 / shares.len() as f64 };
        (total * fraction).round()
    };
    (0..shares.len()).map(|index| end(index + 1) - end(index)).collect()
}
