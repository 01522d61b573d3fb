//! Reads JSON values, with errors that name the field.

use serde_json::Value as Json;

use crate::keys::MAX_SPECIES;

/// A field of a JSON document, which may be absent.
#[derive(Clone)]
pub(super) struct Field<'a> {
    /// Such as `species[1].forces[0].radius`.
    name: String,
    json: &'a Json,
}

impl<'a> Field<'a> {
    pub(super) fn root(json: &'a Json) -> Self {
        Self { name: String::new(), json }
    }

    pub(super) fn get(&self, name: &str) -> Self {
        let dot = if self.name.is_empty() { "" } else { "." };
        Self { name: format!("{}{dot}{name}", self.name), json: &self.json[name] }
    }

    pub(super) fn is_given(&self) -> bool {
        !self.json.is_null()
    }

    pub(super) fn text(&self) -> Option<&'a str> {
        self.json.as_str()
    }

    pub(super) fn must_be(&self, expected: &str) -> String {
        let found: String =
            if self.is_given() { self.json.to_string().chars().take(40).collect() } else { "missing".to_owned() };
        format!("`{}` is {found}, but must be {expected}", self.name)
    }

    /// A web page saves the value of a slider as a string, so that counts as a number too.
    pub(super) fn number(&self) -> Result<f64, String> {
        let number = self.json.as_f64().or_else(|| self.text()?.trim().parse().ok());
        number.filter(|number| number.is_finite()).ok_or_else(|| self.must_be("a number"))
    }

    pub(super) fn number_or(&self, default: f64) -> Result<f64, String> {
        if self.is_given() { self.number() } else { Ok(default) }
    }

    /// A number from 0 to `max`.
    pub(super) fn up_to(&self, max: f64, default: Option<f64>) -> Result<f64, String> {
        let number = default.map_or_else(|| self.number(), |default| self.number_or(default))?;
        if (0.0..=max).contains(&number) { Ok(number) } else { Err(self.must_be(&format!("from 0 to {max}"))) }
    }

    pub(super) fn flag(&self) -> Result<bool, String> {
        match self.json {
            Json::Null => Ok(false),
            Json::Bool(flag) => Ok(*flag),
            _ => self.text().and_then(|text| text.parse().ok()).ok_or_else(|| self.must_be("true or false")),
        }
    }

    /// A list that has an item for each type, or else some other list that is no longer than that.
    pub(super) fn items(&self) -> Result<Vec<Self>, String> {
        let items = self.json.as_array().filter(|items| (1..=MAX_SPECIES as usize).contains(&items.len()));
        let items = items.ok_or_else(|| self.must_be(&format!("a list of 1 to {MAX_SPECIES} items")))?;
        Ok(items
            .iter()
            .enumerate()
            .map(|(index, json)| Self { name: format!("{}[{index}]", self.name), json })
            .collect())
    }

    /// A list of exactly `length` items.
    pub(super) fn list(&self, length: usize) -> Result<Vec<Self>, String> {
        self.items()
            .ok()
            .filter(|items| items.len() == length)
            .ok_or_else(|| self.must_be(&format!("a list of {length} items")))
    }

    /// The names of this object's fields, apart from the `known` ones.
    pub(super) fn other_fields(&self, known: &[&str]) -> Vec<String> {
        let names = self.json.as_object().into_iter().flat_map(|object| object.keys());
        let others = names.filter(|name| !known.contains(&name.as_str()));
        others.map(|name| format!("the field `{}` is not used", self.get(name).name)).take(10).collect()
    }
}
