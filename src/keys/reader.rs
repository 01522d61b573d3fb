//! Reads declared keys out of the values that a scene gives.

use std::borrow::Cow;
use std::collections::HashSet;

use super::{Key, KeyInfo, KeyKind, KeyType, SettingsError, Values};

/// Fills in typed settings, and collects the description and the value of each key that it reads.
///
/// An invalid value does not stop it: the key gets its default, and the first error is kept. So the list of keys is
/// complete even for an invalid scene, and an error can suggest the closest key.
pub(crate) struct Reader<'a> {
    given: &'a Values,
    /// The current table's name and a dot, or nothing at the top level.
    prefix: String,
    /// The number of axes, once the world's size has been read.
    axes: Option<usize>,
    /// Keys that other declarations refer to by name. Each of them must be declared too.
    mentioned: Vec<String>,
    /// Every key that has been read.
    pub(crate) infos: Vec<KeyInfo>,
    /// Their values, with the defaults filled in.
    pub(crate) values: Values,
    /// The error for the first value that has the wrong type or is out of range.
    pub(crate) invalid_value: Option<SettingsError>,
    /// The error for the first value that conflicts with other keys.
    pub(crate) conflict: Option<SettingsError>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(given: &'a Values) -> Self {
        Self {
            given,
            prefix: String::new(),
            axes: None,
            mentioned: Vec::new(),
            infos: Vec::new(),
            values: Values::default(),
            invalid_value: None,
            conflict: None,
        }
    }

    /// From here on, every point must have this many numbers.
    pub(crate) fn set_axes(&mut self, axes: usize) {
        self.axes = Some(axes);
    }

    /// Calls `read` with `name` as the current table.
    pub(crate) fn table<T>(&mut self, name: &str, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.prefix, format!("{name}."));
        let settings = read(self);
        self.prefix = outer;
        settings
    }

    /// Reads the tables `name.1`, `name.2` and so on. It stops at the first missing table, or after `max` tables.
    pub(crate) fn numbered<T>(&mut self, name: &str, max: usize, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        let given = self.given;
        let tables = (1..=max).map(|number| format!("{name}.{number}"));
        let present = tables.take_while(|table| !given.names_in(table).is_empty());
        present.map(|table| self.table(&table, &read)).collect()
    }

    /// The names that the scene declares under `[sliders]` or `[attributes]`, in their order.
    pub(crate) fn declared_names(&self, table: &str) -> Vec<String> {
        self.given.declared_names(table)
    }

    /// The value that the scene gives to a later key of the current table, for a default that depends
    /// on it. The value has not been checked yet.
    pub(crate) fn look_ahead<T: KeyType>(&mut self, name: &str) -> Option<T> {
        let key = self.full_name(name);
        let value = self.given.get(&key).and_then(T::from_value);
        self.mentioned.push(key);
        value
    }

    /// Reads one key of the current table.
    pub(crate) fn read<T: KeyType>(&mut self, name: &str, help: Cow<'static, str>, declaration: Key<T>) -> T {
        let Key { info, default, forced } = declaration;
        let excludes: Vec<_> = info.excludes.iter().map(|other| self.full_name(other)).collect();
        self.mentioned.extend(excludes.clone());
        let info = KeyInfo { key: self.full_name(name), help, excludes, ..info };

        // A forced key ignores the scene's value, but that value must still be valid.
        let given = match self.given.get(&info.key).map(|value| info.checked(value)).transpose() {
            Ok(given) => given.filter(|_| forced.is_none()),
            Err(error) => {
                self.invalid_value.get_or_insert(error);
                None
            }
        };
        if let (KeyKind::Point(_), Some(value), Some(axes)) = (&info.kind, &given, self.axes)
            && value.numbers().len() != axes
        {
            let cause = format!("has {} numbers, but the world has {axes} axes", value.numbers().len());
            self.note_conflict(Err(SettingsError::new(&info.key, cause)));
        }

        let field = given.as_ref().and_then(T::from_value).or(forced).unwrap_or(default);
        if let Some(value) = given.or_else(|| field.to_value(self.axes.unwrap_or(2))) {
            self.values.set(&info.key, value);
        }
        self.infos.push(info);
        field
    }

    /// Records the result of a check that compares several keys. Only the first error is kept.
    pub(crate) fn note_conflict(&mut self, outcome: Result<(), SettingsError>) {
        self.conflict = self.conflict.take().or(outcome.err());
    }

    /// Returns a key that a declaration refers to but that was never declared. That means a typo in the code.
    pub(crate) fn undeclared_mention(&self) -> Option<&str> {
        let declared: HashSet<_> = self.infos.iter().map(|info| info.key.as_str()).collect();
        self.mentioned.iter().map(String::as_str).find(|key| !declared.contains(key))
    }

    fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }
}
