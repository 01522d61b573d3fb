//! Parses a scene's TOML. It keeps the position of every key, so that an error can give its line and column.

use std::path::Path;

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use toml_parser::lexer::TokenKind;

use super::cue::{Cue, MAX_CUES, Timing};
use super::{Button, FORMAT, KeySet, NUMBERED, Scene, Timeline};
use crate::keys::{self, SettingsError, Value, Values};
use crate::{Error, Result, text};

/// The maximum number of tables of any kind but cues. It bounds the time to read a scene, since every button is
/// checked then.
const MAX_TABLES: usize = 4096;
/// The TOML parser takes about 200 bytes for each value and 50 for each token, so these bound its memory. They leave
/// room for 15 matrices of the largest size.
const MAX_VALUES: usize = 1_000_000;
const MAX_TOKENS: usize = 6_000_000;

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

/// Parses a scene. `origin` is its name in error messages, and its paths are relative to `folder`.
pub(super) fn scene(text: &str, origin: &str, folder: &Path) -> Result<Scene> {
    let reader = Reader { text, origin };
    reader.check_size()?;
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
            let table_entries = flatten(reader.table(table, name)?, &format!("{name}.{number}."));
            if table_entries.is_empty() {
                return Err(reader.error(Some(table.span().start), format!("this {name} sets no key")));
            }
            entries.extend(table_entries);
        }
    }
    if entries.is_empty() {
        return Err(reader.error(None, "there is no scene in it: it sets no key"));
    }

    let keys = KeySet::new(reader.values(&entries)?).map_err(|error| reader.locate_error(&entries, &error))?;
    let mut cues = cue_tables.iter().map(|table| reader.cue(table)).collect::<Result<Vec<_>>>()?;
    cues.sort_by_key(|(cue, _)| cue.step);
    let (cues, cue_entries): (Vec<_>, Vec<_>) = cues.into_iter().unzip();
    let timeline = Timeline::new(&cues, &keys);
    timeline.check(&cues, &keys).map_err(|(index, error)| reader.locate_error(&cue_entries[index], &error))?;
    let buttons = button_tables.iter().map(|table| reader.button(table, &keys)).collect::<Result<_>>()?;
    Ok(Scene { cues, timeline: timeline.into(), buttons, ..Scene::from_keys(origin, keys) }
        .with_paths(|path| super::paths::resolved(folder, path)))
}

/// Parses a value that was typed after `--set key=`. It is TOML, but quotes and outer brackets may be left out, and
/// a number may be a fraction.
pub(super) fn typed_value(text: &str) -> Value {
    let parsed = |text: &str| convert(DeValue::parse(text).ok()?.get_ref()).ok();
    let list = || text.contains(',').then(|| parsed(&format!("[{text}]")))?;
    let number = || text.parse().ok().map(Value::Number);
    let fraction = || {
        let (numerator, denominator) = text.split_once('/')?;
        Some(Value::Number(numerator.trim().parse::<f64>().ok()? / denominator.trim().parse::<f64>().ok()?))
    };
    parsed(text).or_else(number).or_else(fraction).or_else(list).unwrap_or_else(|| text.into())
}

impl<'a> Reader<'a> {
    /// Formats the file's name, with the line and column of `offset` if there is one.
    fn place(&self, offset: Option<usize>) -> String {
        let Some(before) = offset.and_then(|offset| self.text.get(..offset)) else { return self.origin.to_owned() };
        let line = before.matches('\n').count() + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        format!("{}:{line}:{column}", self.origin)
    }

    fn error(&self, offset: Option<usize>, cause: impl std::fmt::Display) -> Error {
        Error::input(self.place(offset), cause)
    }

    /// Gives an error the position of its key. If the file does not set that key, another key of the same table is
    /// used.
    fn locate_error(&self, entries: &[Entry<'_>], error: &SettingsError) -> Error {
        let table = |key: &'_ str| key.split('.').next().map(str::to_owned);
        let exact = entries.iter().find(|entry| entry.key == error.key);
        let near = || entries.iter().find(|entry| table(&entry.key) == table(&error.key));
        error.clone().at(self.place(exact.or_else(near).map(|entry| entry.offset)))
    }

    /// Counts the tokens without keeping them, before the parser builds its tree.
    fn check_size(&self) -> Result<()> {
        let mut values = 0;
        for (token, tokens) in toml_parser::Source::new(self.text).lex().zip(1..) {
            // Each value comes after one of these.
            values += usize::from(matches!(
                token.kind(),
                TokenKind::Comma | TokenKind::Equals | TokenKind::LeftSquareBracket
            ));
            let limit = match (values > MAX_VALUES, tokens > MAX_TOKENS) {
                (true, _) => format!("{} values", text::grouped(MAX_VALUES as u64)),
                (_, true) => format!("{} words, signs and lines", text::grouped(MAX_TOKENS as u64)),
                _ => continue,
            };
            return Err(self.error(Some(token.span().start()), format!("a scene is over the limit of {limit} here")));
        }
        Ok(())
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
            values.1.extend(Values::is_ordered(key).then(|| key.clone()));
            if values.0.insert(key.clone(), value).is_some() {
                return Err(self.error(Some(*offset), format!("`{key}` is given twice")));
            }
        }
        Ok(values)
    }

    /// Removes the tables headed `[[name]]` from `entries`, and returns them.
    fn tables(&self, entries: &mut Vec<Entry<'a>>, name: &str) -> Result<&'a [Spanned<DeValue<'a>>]> {
        let advice = || format!("each {name} must be a table headed [[{name}]], with two brackets");
        let tables = match take(entries, name) {
            Some(Entry { value: DeValue::Array(tables), .. }) => &tables[..],
            Some(entry) => return Err(self.error(Some(entry.offset), advice())),
            None => &[],
        };
        let max = if name == "cue" { MAX_CUES } else { MAX_TABLES };
        if let Some(surplus) = tables.get(max) {
            return Err(self.error(Some(surplus.span().start), format!("a scene has at most {max} {name}s")));
        }
        // Catch a table that is written as `[name]` or `[[names]]`. A numbered key such as `emitter.1.rate` is
        // valid, because `--set` uses that form.
        let is_misspelt_table = |entry: &&Entry<'_>| {
            let (table, rest) = entry.key.split_once('.').unwrap_or((&entry.key, ""));
            table.strip_suffix('s').unwrap_or(table) == name && !rest.starts_with(|c: char| c.is_ascii_digit())
        };
        match entries.iter().find(is_misspelt_table) {
            Some(entry) => Err(self.error(Some(entry.offset), advice())),
            None => Ok(tables),
        }
    }

    fn table(&self, table: &'a Spanned<DeValue<'a>>, name: &str) -> Result<&'a DeTable<'a>> {
        table
            .get_ref()
            .as_table()
            .ok_or_else(|| self.error(Some(table.span().start), format!("a {name} must be a table")))
    }

    /// Splits the entries of a cue or a button into those under `set`, without that prefix, and the rest.
    fn split_set(&self, table: &'a Spanned<DeValue<'a>>, name: &str) -> Result<[Vec<Entry<'a>>; 2]> {
        let (set, other_keys): (Vec<_>, Vec<_>) =
            flatten(self.table(table, name)?, "").into_iter().partition(|entry| entry.key.starts_with("set."));
        Ok([
            set.into_iter().map(|entry| Entry { key: entry.key["set.".len()..].to_owned(), ..entry }).collect(),
            other_keys,
        ])
    }

    fn button(&self, table: &'a Spanned<DeValue<'a>>, keys: &KeySet) -> Result<Button> {
        let [set, other_keys] = self.split_set(table, "button")?;
        let other_keys = self.values(&other_keys)?;
        let changes: Vec<_> = self.values(&set)?.0.into_iter().collect();
        let name = other_keys.get("name").and_then(Value::as_text).unwrap_or_default();
        if other_keys.0.len() != 1 || name.is_empty() || changes.is_empty() {
            return Err(self.error(Some(table.span().start), "a button has a `name` and a `set`, and nothing else"));
        }
        keys.changed_live(&changes).map_err(|error| self.locate_error(&set, &error))?;
        Ok(Button { name: name.to_owned(), set: changes })
    }

    /// Parses a cue. It also returns the entries under `set`, for the positions of later errors.
    fn cue(&self, table: &'a Spanned<DeValue<'a>>) -> Result<(Cue, Vec<Entry<'a>>)> {
        let here = Some(table.span().start);
        let [set, other_keys] = self.split_set(table, "cue")?;

        let given = self.values(&other_keys)?;
        let mut reader = keys::Reader::new(&given);
        let Timing { step, over, ease } = Timing::read(&mut reader);
        if let Some(entry) = other_keys.iter().find(|entry| reader.infos.iter().all(|info| info.key != entry.key)) {
            let cause = match entry.key.as_str() {
                "set" => "`set` must be a table, such as { \"rule.cohesion\" = 40 }".to_owned(),
                key => {
                    format!("`{key}` is not a key of a cue; {}", text::choices(key, &["step", "set", "over", "ease"]))
                }
            };
            return Err(self.error(Some(entry.offset), cause));
        }
        if let Some(error) = reader.invalid_value {
            return Err(self.locate_error(&other_keys, &error));
        }
        let step = step.ok_or_else(|| self.error(here, "this cue has no `step`"))?;
        if set.is_empty() {
            return Err(self.error(here, "this cue has no `set`, such as set = { \"rule.cohesion\" = 40 }"));
        }
        let cue = Cue { step, over, ease, set: self.values(&set)?.0.into_iter().collect() };
        Ok((cue, set))
    }
}

fn flatten<'a>(table: &'a DeTable<'a>, prefix: &str) -> Vec<Entry<'a>> {
    let mut entries = Vec::new();
    for (name, value) in table {
        let key = format!("{prefix}{}", name.get_ref());
        match value.get_ref() {
            DeValue::Table(inner) => entries.extend(flatten(inner, &format!("{key}."))),
            value => entries.push(Entry { key: keys::current_name(&key), offset: name.span().start, value }),
        }
    }
    entries
}

fn take<'a>(entries: &mut Vec<Entry<'a>>, key: &str) -> Option<Entry<'a>> {
    entries.iter().position(|entry| entry.key == key).map(|index| entries.remove(index))
}

fn convert(value: &DeValue<'_>) -> Result<Value, &'static str> {
    const TOO_LARGE: &str = "has a number that is too large";
    Ok(match value {
        DeValue::Integer(whole) => {
            Value::Number(i64::from_str_radix(whole.as_str(), whole.radix()).or(Err(TOO_LARGE))? as f64)
        }
        DeValue::Float(float) => Value::Number(float.as_str().parse().or(Err(TOO_LARGE))?),
        DeValue::Boolean(flag) => Value::Flag(*flag),
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| convert(item.get_ref())).collect::<Result<_, _>>()?)
        }
        DeValue::Datetime(_) => return Err("is a date, and no key takes one"),
        DeValue::Table(_) => {
            return Err("is a list of tables, but only cue, button, emitter, attractor and obstacle may be those");
        }
    })
}
