//! Reads and writes NumPy's `.npy` arrays.

use std::io::Write;
use std::path::Path;

use serde_json::Value as Json;

use crate::{Error, Result};

const MAGIC: &[u8] = b"\x93NUMPY";

/// An array of numbers, with the last axis varying fastest.
#[derive(Debug)]
pub(crate) struct Array {
    pub(crate) shape: Vec<usize>,
    pub(crate) numbers: Vec<f64>,
}

/// Whether a file should be read as npy, from its contents or its extension. `.npz` and `.pkl` are included so that
/// [`read`] can explain why they are not supported.
pub(crate) fn matches_file(path: &Path, bytes: &[u8]) -> bool {
    has_magic(bytes) || ["npy", "npz", "pkl"].contains(&&*crate::io::extension(path))
}

fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// Reads floats or integers of any width, in either byte order and either memory order.
pub(crate) fn read(path: &Path, bytes: &[u8]) -> Result<Array> {
    let invalid = |cause: &dyn std::fmt::Display| Error::input(path.display(), cause);
    let advice = "save a plain array with numpy.save(path, numpy.asarray(data, dtype=\"float32\"))";
    let (header, data) = match bytes {
        [0x80, 2..=5, ..] => return Err(invalid(&format!("this is a pickle, not an npy array; {advice}"))),
        [b'P', b'K', ..] => return Err(invalid(&format!("this is an npz archive, not an npy array; {advice}"))),
        _ if !has_magic(bytes) => return Err(invalid(&format!("this is not an npy array; {advice}"))),
        _ => parse_header(bytes).ok_or_else(|| invalid(&"its npy header is damaged"))?,
    };
    let Header { dtype, fortran_order, shape } = header;
    // The code is a byte order and then a type, as in `<f4`.
    let code = dtype.as_str().unwrap_or_default();
    let (width, to_f64): (usize, fn([u8; 8]) -> f64) = match code.get(1..).unwrap_or_default() {
        "O" => return Err(invalid(&format!("it holds pickled objects; {advice}"))),
        "f2" => (2, |[a, b, ..]| half::f16::from_le_bytes([a, b]).to_f64()),
        "f4" => (4, |[a, b, c, d, ..]| f32::from_le_bytes([a, b, c, d]).into()),
        "f8" => (8, f64::from_le_bytes),
        "i2" => (2, |[a, b, ..]| i16::from_le_bytes([a, b]).into()),
        "i4" => (4, |[a, b, c, d, ..]| i32::from_le_bytes([a, b, c, d]).into()),
        "i8" => (8, |bytes| i64::from_le_bytes(bytes) as f64),
        kind @ ("u1" | "u2" | "u4" | "u8") => {
            ((kind.as_bytes()[1] - b'0').into(), |bytes| u64::from_le_bytes(bytes) as f64)
        }
        _ => return Err(invalid(&format!("its items are {dtype}, not float32 or float64; {advice}"))),
    };
    let length = shape.iter().try_fold(width, |length, &side| length.checked_mul(side));
    let data = length.and_then(|length| data.get(..length));
    let data = data.ok_or_else(|| invalid(&format!("it is cut short: its header gives the shape {shape:?}")))?;
    let number = |item: &[u8]| {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(item);
        if code.starts_with('>') {
            bytes[..width].reverse();
        }
        to_f64(bytes)
    };
    let numbers: Vec<_> = data.chunks(width).map(number).collect();
    Ok(Array { numbers: if fortran_order { to_row_major(&numbers, &shape) } else { numbers }, shape })
}

struct Header {
    dtype: Json,
    fortran_order: bool,
    shape: Vec<usize>,
}

/// Returns the header and the bytes after it. The header is a Python dictionary, which a few text replacements turn
/// into JSON. (The crates for npy parse it with a library that needs a C compiler.)
fn parse_header(bytes: &[u8]) -> Option<(Header, &[u8])> {
    let (text, data) = match bytes.strip_prefix(MAGIC)? {
        [1, _, a, b, rest @ ..] => rest.split_at_checked(u16::from_le_bytes([*a, *b]).into())?,
        [2 | 3, _, a, b, c, d, rest @ ..] => rest.split_at_checked(u32::from_le_bytes([*a, *b, *c, *d]) as usize)?,
        _ => return None,
    };
    let replacements = [
        (" ", ""),
        ("'", "\""),
        ("(", "["),
        (")", "]"),
        (",]", "]"),
        (",}", "}"),
        ("True", "true"),
        ("False", "false"),
    ];
    let text =
        replacements.iter().fold(String::from_utf8_lossy(text).into_owned(), |text, (old, new)| text.replace(old, new));
    let json: Json = serde_json::from_str(&text).ok()?;
    let shape = json["shape"].as_array()?.iter().map(|side| side.as_u64()?.try_into().ok()).collect::<Option<_>>()?;
    Some((Header { dtype: json.get("descr")?.clone(), fortran_order: json["fortran_order"].as_bool()?, shape }, data))
}

/// Reorders an array from column-major (Fortran) order to row-major (C) order.
fn to_row_major(numbers: &[f64], shape: &[usize]) -> Vec<f64> {
    let source = |mut rest: usize| {
        shape.iter().rev().fold(0, |source, &length| {
            let index = rest % length;
            rest /= length;
            source * length + index
        })
    };
    (0..numbers.len()).map(|index| numbers[source(index)]).collect()
}

/// Writes the header of a float32 array. It is 128 bytes for any shape, so it can be overwritten later.
pub(crate) fn write_header(file: &mut impl Write, shape: &[u64]) -> std::io::Result<()> {
    file.write_all(&header("<f4", shape))
}

/// The header of an array whose items have the NumPy type `descr`.
pub(crate) fn header(descr: &str, shape: &[u64]) -> Vec<u8> {
    let shape: String = shape.iter().map(|length| format!("{length}, ")).collect();
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The four bytes are the version, 1.0, and the length of the text that follows, 118.
    [MAGIC, &[1, 0, 118, 0], format!("{header:117}\n").as_bytes()].concat()
}

pub(crate) fn write_floats(file: &mut impl Write, floats: &[f32]) -> std::io::Result<()> {
    floats.iter().try_for_each(|float| file.write_all(&float.to_le_bytes()))
}
