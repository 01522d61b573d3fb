//! Bytes in and out of files, whatever they hold. In a browser, those are drops and downloads.

#[cfg(target_family = "wasm")]
pub(crate) mod browser;
#[cfg_attr(target_family = "wasm", path = "download.rs")]
mod output;

use std::io::Read;
use std::path::Path;

pub(crate) use output::Output;

use crate::{Error, Result};

/// The most that a scene or a rule may take.
pub(crate) const TEXT_MEBIBYTES: u32 = 16;

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, u32::MAX)
}

/// Refuses a file of more than so many mebibytes, and reads none of it if its size is known.
pub(crate) fn read_within(path: &Path, mebibytes: u32) -> Result<Vec<u8>> {
    let most = u64::from(mebibytes) << 20;
    let too_large = || Error::input(path.display(), format!("it is over the limit of {mebibytes} MiB for its kind"));
    let unreadable = |error| Error::input(path.display(), format!("cannot be read: {error}"));
    #[cfg(target_family = "wasm")]
    if let Some(bytes) = browser::dropped(path) {
        return if bytes.len() as u64 > most { Err(too_large()) } else { Ok(bytes) };
    }
    let (file, mut bytes) = (std::fs::File::open(path).map_err(unreadable)?, Vec::new());
    let size = file.metadata().map_err(unreadable)?.len();
    if size > most {
        return Err(too_large());
    }
    bytes.try_reserve_exact(size as usize).map_err(|error| unreadable(error.into()))?;
    file.take(most + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > most { Err(too_large()) } else { Ok(bytes) }
}

/// The text of a file that a person typed, and that is therefore small.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    decode(path, &read_within(path, TEXT_MEBIBYTES)?)
}

/// A file's ending, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Text in UTF-8, UTF-16 or Windows-1252, with or without a byte-order mark, with `\n` ending its lines.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    // A byte-order mark overrides this.
    let unmarked = match bytes {
        [1..=0x7f, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=0x7f, ..] => encoding_rs::UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    let (text, _, is_malformed) = unmarked.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::input(path.display(), "this is not a text file"));
    }
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if text.contains('\n') { text.replace('\r', "") } else { text.replace('\r', "\n") })
}
