//! Reads a scene's TOML, keeping the place of every key for the errors.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::cue::{self, Cue};
use super::{Button, FORMAT, NUMBERED, Scene, Settings};
use crate::settings::{SettingsError, Value, Values};
use crate::{Error, Result, text};

/// The most cues, and the most buttons. Each is played through when the scene is read.
const MAX_TABLES: usize = 4096;

/// One key of the file, by its dotted name.
struct Entry<'a> {
    key: String,
    offset: usize,
    value: &'a DeValue<'a>,
}

struct Reader<'a> {
    text: &'a str,
    origin: &'a str,
}

/// `origin` is what errors call the text, and `folder` is what its paths are relative to.
pub(super) fn scene(text: &str, origin: &str, folder: &Path) -> Result<Scene> {
    let reader = Reader { text, origin };
    let table = DeTable::parse(text).map_err(|error| {
        reader.error(error.span().map(|span| span.start), format!("not valid TOML: {}", error.message()))
    })?;
    let mut entries = flatten(table.get_ref(), "");
    if let Some(format) = take(&mut entries, "format") {
        reader.check_format(&format)?;
    }
    let cue_tables = reader.tables(&mut entries, "cue")?;
    let button_tables = reader.tables(&mut entries, "button")?;
    for name in NUMBERED {
        for (table, number) in reader.tables(&mut entries, name)?.iter().zip(1..) {
            let own = flatten(reader.table(table, name)?, &format!("{name}.{number}."));
            if own.is_empty() {
                return Err(reader.error(Some(table.span().start), format!("this {name} sets no key")));
            }
            entries.extend(own);
        }
    }
    if entries.is_empty() {
        return Err(reader.error(None, "there is no scene in it: it sets no key"));
    }

    let keys = Settings::new(reader.values(&entries)?).map_err(|error| reader.blame(&entries, &error))?;
    let mut cues = cue_tables.iter().map(|table| reader.cue(table)).collect::<Result<Vec<_>>>()?;
    cues.sort_by_key(|(cue, _)| cue.step);
    let (cues, places): (Vec<_>, Vec<_>) = cues.into_iter().unzip();
    cue::check_all(&cues, &keys).map_err(|(index, error)| reader.blame(&places[index], &error))?;
    let buttons = button_tables.iter().map(|table| reader.button(table, &keys)).collect::<Result<_>>()?;
    Ok(Scene { origin: origin.to_owned(), keys, cues, buttons }.with_paths(|path| super::paths::resolved(folder, path)))
}

/// A value as it is typed after `--set key=`: TOML, but quotes and outer brackets may be left out,
/// and a number may be a fraction.
pub(super) fn typed_value(text: &str) -> Value {
    let parsed = |text: &str| convert(DeValue::parse(text).ok()?.get_ref()).ok();
    let list = || text.contains(',').then(|| parsed(&format!("[{text}]")))?;
    let number = || text.parse().ok().map(Value::Number);
    let fraction = || {
        let (above, below) = text.split_once('/')?;
        Some(Value::Number(above.trim().parse::<f64>().ok()? / below.trim().parse::<f64>().ok()?))
    };
    parsed(text).or_else(number).or_else(fraction).or_else(list).unwrap_or_else(|| text.into())
}

impl<'a> Reader<'a> {
    fn error(&self, offset: Option<usize>, cause: impl std::fmt::Display) -> Error {
        let Some(before) = offset.and_then(|offset| self.text.get(..offset)) else {
            return Error::input(self.origin, cause);
        };
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Error::input(format!("{}:{}:{column}", self.origin, before.matches('\n').count() + 1), cause)
    }

    /// Places a mistake at its key, or else at a key of the same table.
    fn blame(&self, entries: &[Entry<'_>], error: &SettingsError) -> Error {
        let table = |key: &'_ str| key.split('.').next().map(str::to_owned);
        let exact = entries.iter().find(|entry| entry.key == error.key);
        let near = || entries.iter().find(|entry| table(&entry.key) == table(&error.key));
        self.error(exact.or_else(near).map(|entry| entry.offset), &error.cause)
    }

    fn check_format(&self, entry: &Entry<'_>) -> Result<()> {
        let cause = match convert(entry.value) {
            Ok(Value::Number(format)) if format == f64::from(FORMAT) => return Ok(()),
            Ok(Value::Number(format)) if format > f64::from(FORMAT) => {
                format!("`format` is {format}, and this version reads up to {FORMAT}; a newer flockfield is needed")
            }
            _ => format!("`format` must be the number {FORMAT}"),
        };
        Err(self.error(Some(entry.offset), cause))
    }

    fn values(&self, entries: &[Entry<'_>]) -> Result<Values> {
        let mut values = Values::default();
        for Entry { key, offset, value } in entries {
            let value = convert(value).map_err(|cause| self.error(Some(*offset), format!("`{key}` {cause}")))?;
            if values.0.insert(key.clone(), value).is_some() {
                return Err(self.error(Some(*offset), format!("`{key}` is given twice")));
            }
        }
        Ok(values)
    }

    /// Takes out the tables headed `[[name]]`.
    fn tables(&self, entries: &mut Vec<Entry<'a>>, name: &str) -> Result<&'a [Spanned<DeValue<'a>>]> {
        let advice = || format!("each {name} must be a table headed [[{name}]], with two brackets");
        let tables = match take(entries, name) {
            Some(Entry { value: DeValue::Array(tables), .. }) => &tables[..],
            Some(entry) => return Err(self.error(Some(entry.offset), advice())),
            None => &[],
        };
        if let Some(surplus) = tables.get(MAX_TABLES) {
            return Err(self.error(Some(surplus.span().start), format!("a scene has at most {MAX_TABLES} {name}s")));
        }
        // `emitter.1.rate` is a key as `--set` spells it.
        let is_astray = |entry: &&Entry<'_>| {
            let (table, rest) = entry.key.split_once('.').unwrap_or((&entry.key, ""));
            table.strip_suffix('s').unwrap_or(table) == name && !rest.starts_with(|c: char| c.is_ascii_digit())
        };
        entries.iter().find(is_astray).map_or(Ok(tables), |entry| Err(self.error(Some(entry.offset), advice())))
    }

    fn table(&self, table: &'a Spanned<DeValue<'a>>, name: &str) -> Result<&'a DeTable<'a>> {
        table
            .get_ref()
            .as_table()
            .ok_or_else(|| self.error(Some(table.span().start), format!("a {name} must be a table")))
    }

    /// The keys that a cue or a button sets, and its own.
    fn set_and_own(&self, table: &'a Spanned<DeValue<'a>>, name: &str) -> Result<[Vec<Entry<'a>>; 2]> {
        let (set, own): (Vec<_>, Vec<_>) =
            flatten(self.table(table, name)?, "").into_iter().partition(|entry| entry.key.starts_with("set."));
        Ok([set.into_iter().map(|entry| Entry { key: entry.key["set.".len()..].to_owned(), ..entry }).collect(), own])
    }

    fn button(&self, table: &'a Spanned<DeValue<'a>>, keys: &Settings) -> Result<Button> {
        let [set, own] = self.set_and_own(table, "button")?;
        let (own, changes): (_, Vec<_>) = (self.values(&own)?, self.values(&set)?.0.into_iter().collect());
        if own.0.len() != 1 || own.text("name").is_empty() || changes.is_empty() {
            return Err(self.error(Some(table.span().start), "a button has a `name` and a `set`, and nothing else"));
        }
        keys.changed_live(&changes).map_err(|error| self.blame(&set, &error))?;
        Ok(Button { name: own.text("name").to_owned(), set: changes })
    }

    /// A cue, and the places of the keys that it sets.
    fn cue(&self, table: &'a Spanned<DeValue<'a>>) -> Result<(Cue, Vec<Entry<'a>>)> {
        let here = Some(table.span().start);
        let [set, own] = self.set_and_own(table, "cue")?;

        let mut values = self.values(&own)?;
        let params = Cue::params();
        if let Some(entry) = own.iter().find(|entry| params.iter().all(|param| param.key != entry.key)) {
            let cause = match entry.key.as_str() {
                "set" => "`set` must be a table, such as { \"rule.cohesion\" = 40 }".to_owned(),
                key => {
                    format!("`{key}` is not a key of a cue; {}", text::choices(key, &["step", "set", "over", "ease"]))
                }
            };
            return Err(self.error(Some(entry.offset), cause));
        }
        for param in params {
            let value = values.get(&param.key).cloned().or(param.default.clone());
            let value = value.ok_or_else(|| self.error(here, format!("this cue has no `{}`", param.key)))?;
            values.set(&param.key, param.checked(&value).map_err(|error| self.blame(&own, &error))?);
        }
        if set.is_empty() {
            return Err(self.error(here, "this cue has no `set`, such as set = { \"rule.cohesion\" = 40 }"));
        }
        let cue = Cue {
            step: values.number("step") as u64,
            over: values.number("over") as u64,
            ease: values.text("ease").to_owned(),
            set: self.values(&set)?.0.into_iter().collect(),
        };
        Ok((cue, set))
    }
}

fn flatten<'a>(table: &'a DeTable<'a>, prefix: &str) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (name, value) in table {
        let key = format!("{prefix}{}", name.get_ref());
        match value.get_ref() {
            DeValue::Table(inner) => entries.extend(flatten(inner, &format!("{key}."))),
            value => entries.push(Entry { key, offset: name.span().start, value }),
        }
    }
    entries
}

fn take<'a>(entries: &mut Vec<Entry<'a>>, key: &str) -> Option<Entry<'a>> {
    entries.iter().position(|entry| entry.key == key).map(|index| entries.remove(index))
}

fn convert(value: &DeValue<'_>) -> Result<Value, &'static str> {
    const UNREADABLE: &str = "has a number that is too large";
    Ok(match value {
        DeValue::Integer(whole) => {
            Value::Number(i64::from_str_radix(whole.as_str(), whole.radix()).or(Err(UNREADABLE))? as f64)
        }
        DeValue::Float(float) => Value::Number(float.as_str().parse().or(Err(UNREADABLE))?),
        DeValue::Boolean(flag) => Value::Flag(*flag),
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item.get_ref())).collect::<Result<_, _>>()?)
        }
        DeValue::Datetime(_) => return Err("is a date, and no key takes one"),
        DeValue::Table(_) => return Err("is a list of tables, and only cue, button, emitter and attractor are"),
    })
}
