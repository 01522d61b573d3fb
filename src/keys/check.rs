//! Checks that a value has the type and the range that its key allows.

use super::{KeyKind, MAX_SPECIES, Value};
use crate::text;

impl KeyKind {
    /// Says what is wrong with `value`, as the end of a sentence that starts with the key's name.
    pub(super) fn check(&self, value: &Value) -> Result<(), String> {
        let must_be = |wanted: &str| Err(format!("is {}, but must be {wanted}", truncated(value)));
        match (self, value) {
            (Self::Number(range), Value::Number(number)) => check_range(*number, *range),
            (Self::Number(_), _) => must_be("a number"),
            (Self::Whole(range), Value::Number(number)) if number.fract() == 0.0 => check_range(*number, *range),
            (Self::Whole(_), _) => must_be("a whole number"),
            (Self::Point(range), Value::List(axes)) if (2..=3).contains(&axes.len()) => {
                check_items(axes, &Self::Number(*range), "item")
            }
            (Self::Point(_), _) => must_be("a list of 2 or 3 numbers, such as [2, 2]"),
            (Self::Range(range), Value::Number(number)) => check_range(*number, *range),
            (Self::Range(range), Value::List(ends)) if ends.len() == 2 && value.numbers().is_sorted() => {
                check_items(ends, &Self::Number(*range), "item")
            }
            (Self::Range(_), _) => must_be("a number, or a minimum and a maximum, such as [1, 2]"),
            (Self::Numbers(range) | Self::Wholes(range), Value::List(items))
                if (1..=MAX_SPECIES as usize).contains(&items.len()) =>
            {
                let item_kind =
                    if matches!(self, Self::Wholes(_)) { Self::Whole(*range) } else { Self::Number(*range) };
                check_items(items, &item_kind, "item")
            }
            (Self::Numbers(_) | Self::Wholes(_), _) => must_be("a list with a number for each type"),
            (Self::Matrix(range), Value::List(rows)) if !rows.is_empty() => check_matrix(rows, *range),
            (Self::Matrix(_), _) => must_be("a list of rows, such as [[1, -0.5], [0.5, 1]]"),
            (Self::Choice(names) | Self::Palette(names), Value::Text(name)) => {
                if names.contains(&name.as_str()) {
                    return Ok(());
                }
                Err(format!("cannot be `{name}`; {}", text::choices(name, names)))
            }
            (Self::Choice(names), _) => must_be(&format!("one of {}", names.join(", "))),
            (Self::Flag, Value::Flag(_)) | (Self::Text | Self::Path | Self::Font, Value::Text(_)) => Ok(()),
            (Self::Flag, _) => must_be("true or false"),
            (Self::Text | Self::Path | Self::Font, _) => must_be("text in quotes"),
            (Self::Colour, _) if value.as_colour().is_some() => Ok(()),
            (Self::Colour, _) => must_be("a colour such as \"#ff8800\""),
            (Self::Palette(_), Value::List(colours)) if (1..=MAX_SPECIES as usize).contains(&colours.len()) => {
                for colour in colours {
                    Self::Colour.check(colour).map_err(|cause| format!("has an item that {cause}"))?;
                }
                Ok(())
            }
            (Self::Palette(_), _) => must_be("a palette's name, or a list of 1 to 256 colours"),
        }
    }
}

fn check_range(number: f64, [min, max]: [f64; 2]) -> Result<(), String> {
    if (min..=max).contains(&number) {
        return Ok(());
    }
    let nearest = if number > max { max } else { min };
    let [number, min, max, nearest] = [number, min, max, nearest].map(Value::Number);
    Err(format!("is {number}, but must be from {min} to {max}; the nearest allowed is {nearest}"))
}

/// Checks each item of a list. An error calls the item `noun`, and numbers it from 1.
fn check_items(items: &[Value], kind: &KeyKind, noun: &str) -> Result<(), String> {
    for (item, position) in items.iter().zip(1..) {
        kind.check(item).map_err(|cause| format!("{noun} {position} {cause}"))?;
    }
    Ok(())
}

fn check_matrix(rows: &[Value], range: [f64; 2]) -> Result<(), String> {
    let side = rows.len();
    if side > MAX_SPECIES as usize {
        return Err(format!("has {side} rows, but the maximum is {MAX_SPECIES}"));
    }
    rows.iter().zip(1..).try_for_each(|(row, position)| match row.as_list() {
        Some(row) if row.len() == side => check_items(row, &KeyKind::Number(range), &format!("row {position}, column")),
        _ => {
            Err(format!("row {position} is {}, but must be a list of {side} numbers, one for each row", truncated(row)))
        }
    })
}

/// Formats a value for an error message, cut to 60 characters.
fn truncated(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or(text.clone(), |(end, _)| format!("{}...", &text[..end]))
}
