//! Parsers for the numbers that flags take.

use flockfield::render::MAX_SIDE;

/// Parses a whole number, which may be written as 1000000, 1_000_000, 1e6, 1M or 1000k.
pub(super) fn whole_number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let digits = text.replace('_', "").replace(['k', 'K'], "e3").replace('M', "e6");
    let number = digits.parse::<f64>().ok().filter(|number| number.fract() == 0.0 && *number >= 0.0);
    let number = number.ok_or("it must be a whole number, such as 600, 1e6 or 1M")?;
    T::try_from(number as u64).ok().filter(|_| number <= 1e15).ok_or_else(|| "it is too large".to_owned())
}

/// Parses a number as [`whole_number`] does, and rejects zero.
pub(super) fn at_least_one<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    if whole_number::<u64>(text)? == 0 { Err("it must be at least 1".to_owned()) } else { whole_number(text) }
}

/// Parses a size in pixels, such as `1920x1080`.
pub(super) fn picture_size(text: &str) -> Result<[u32; 2], String> {
    let side = |side: &str| side.trim().parse().ok().filter(|side| (1..=MAX_SIDE).contains(side));
    let size = text.split_once(['x', 'X', '×']).and_then(|(width, height)| Some([side(width)?, side(height)?]));
    size.ok_or_else(|| format!("it must be WIDTHxHEIGHT, such as 1920x1080, with each side from 1 to {MAX_SIDE}"))
}
