//! Reads and writes files of any format. In a browser, it reads files that the page has added, and writes downloads.

#[cfg(target_family = "wasm")]
pub mod browser;
mod files;
#[cfg_attr(target_family = "wasm", path = "download.rs")]
mod output;

use std::io::Read;
use std::path::Path;

pub(crate) use files::Files;
pub use output::Output;

use crate::{Error, Result};

/// The maximum size of a scene file or a rule file.
pub(crate) const TEXT_MEBIBYTES: u32 = 16;
/// The limit for a file that may be as large as memory allows.
pub(crate) const ANY_SIZE: u32 = u32::MAX;

/// Reads a whole file. In a browser, it must be a file that the page has added.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, ANY_SIZE)
}

/// Reads a whole file, unless it is larger than `max_mebibytes`.
pub(crate) fn read_within(path: &Path, max_mebibytes: u32) -> Result<Vec<u8>> {
    let max_bytes = u64::from(max_mebibytes) << 20;
    let too_large =
        || Error::input(path.display(), format!("it is over the limit of {max_mebibytes} MiB for this kind of file"));
    let unreadable = |error| Error::input(path.display(), format!("cannot be read: {error}"));
    #[cfg(target_family = "wasm")]
    if let Some(bytes) = browser::added_file(path) {
        return if bytes.len() as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) };
    }
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let mut bytes = Vec::new();
    let size = file.metadata().map_err(unreadable)?.len();
    if size > max_bytes {
        return Err(too_large());
    }
    bytes.try_reserve_exact(size as usize).map_err(|error| unreadable(error.into()))?;
    // A pipe or a device does not report its size, so the read itself must be limited too.
    file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) }
}

/// A path's extension, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Decodes UTF-8, UTF-16 or Windows-1252 text, with or without a byte-order mark. Line endings become `\n`.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    // In UTF-16, a first character that is ASCII has a zero byte. A byte-order mark overrides this guess.
    let guessed_encoding = match bytes {
        [1..=0x7f, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=0x7f, ..] => encoding_rs::UTF_16BE,
        _ if str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => encoding_rs::WINDOWS_1252,
    };
    let (text, _, is_malformed) = guessed_encoding.decode(bytes);
    if is_malformed || text.contains('\0') {
        return Err(Error::input(path.display(), "this is not a text file"));
    }
    // U+001A is the end-of-file mark that some DOS and Windows programs write.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if text.contains('\n') { text.replace('\r', "") } else { text.replace('\r', "\n") })
}
