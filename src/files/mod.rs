//! The formats on disk. Readers name the file, the place and the cause; writers leave a whole file
//! or the one that was there before.

pub(crate) mod mohr;
pub(crate) mod npy;
#[cfg_attr(target_family = "wasm", path = "download.rs")]
mod output;
pub(crate) mod picture;
pub(crate) mod snapshot;
pub(crate) mod state;
pub(crate) mod statistics;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod trace;
pub(crate) mod tracks;
#[cfg(any(feature = "cli", feature = "viewer"))]
pub(crate) mod video;
pub(crate) mod weights;

use std::path::Path;

pub(crate) use output::Output;

use crate::{Error, Result};

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    #[cfg(target_family = "wasm")]
    if let Some(bytes) = crate::browser::dropped(path) {
        return Ok(bytes);
    }
    std::fs::read(path).map_err(|error| Error::input(path.display(), format!("cannot be read: {error}")))
}

pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(path, &read(path)?)
}

/// A file's ending, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Text in UTF-8, UTF-16 or Latin-1, with or without a byte-order mark, with `\n` ending its lines.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let wide = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = bytes.as_chunks();
        let units: Vec<_> = pairs.iter().copied().map(unit).collect();
        String::from_utf16(&units).ok().filter(|_| odd.is_empty())
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => wide(bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => wide(bytes, u16::from_be_bytes),
        _ => {
            Some(str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), str::to_owned))
        }
    };
    let text = text
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| Error::input(path.display(), "this is not a text file"))?;
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if text.contains('\n') { text.replace('\r', "") } else { text.replace('\r', "\n") })
}
