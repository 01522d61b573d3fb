//! Reads and writes files of any format. In a browser, it reads files that the page has added, and writes downloads.

#[cfg(target_family = "wasm")]
pub mod browser;
mod files;
mod guard;
#[cfg_attr(target_family = "wasm", path = "download.rs")]
mod output;
mod resolve;

use std::io::Read;
use std::path::Path;

pub(crate) use files::{BUILT_IN_PREFIX, Files};
pub use guard::Guard;
pub use output::Output;
pub(crate) use resolve::{absolute, folder_of, relative};

use crate::{Error, Result};

/// Whether this is the small build for other people's pages. It leaves out fonts, decoders and training: the browser
/// draws its text and decodes its pictures, and `flockfield export` trains its networks.
pub(crate) const IS_PLAYER: bool = cfg!(all(target_family = "wasm", feature = "player", not(feature = "viewer")));
/// The maximum size of a scene file or a rule file.
pub(crate) const TEXT_MEBIBYTES: u32 = 16;
/// The limit for a file that may be as large as memory allows.
pub(crate) const ANY_SIZE: u32 = u32::MAX;
/// The most that is read from a pipe or a device, which may never end.
const STREAM_MEBIBYTES: u32 = 512;
const STREAM_STEP_BYTES: u64 = 16 << 20;

/// Reads a whole file. In a browser, it must be a file that the page has added.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_within(path, ANY_SIZE)
}

/// Reads a whole file, unless it is larger than `max_mebibytes`.
pub(crate) fn read_within(path: &Path, max_mebibytes: u32) -> Result<Vec<u8>> {
    let too_large = |mebibytes: u32, kind: &str| {
        Error::input(path.display(), format!("it is over the limit of {mebibytes} MiB for {kind}"))
    };
    let check = |size: u64| match size > u64::from(max_mebibytes) << 20 {
        true => Err(too_large(max_mebibytes, "this kind of file")),
        false => Ok(()),
    };
    let unreadable = |error| Error::input(path.display(), format!("cannot be read: {error}"));
    #[cfg(target_family = "wasm")]
    if let Some(bytes) = browser::added_file(path) {
        return check(bytes.len() as u64).map(|()| bytes);
    }
    let file = std::fs::File::open(path).map_err(unreadable)?;
    let size = file.metadata().map_err(unreadable)?.len();
    check(size)?;
    // A pipe or a device reports a size of zero, so the read itself must be limited too.
    let max_bytes = size.max(u64::from(max_mebibytes.min(STREAM_MEBIBYTES)) << 20);
    let mut bytes = Vec::new();
    let mut limited = file.take(max_bytes);
    // Room is made in steps, because doubling it could take twice the limit. A short step ends the input.
    let mut step = size + 1;
    loop {
        bytes.try_reserve_exact(step as usize + 1).map_err(|error| unreadable(error.into()))?;
        if (limited.by_ref().take(step).read_to_end(&mut bytes).map_err(unreadable)? as u64) < step {
            break;
        }
        step = STREAM_STEP_BYTES;
    }
    let more = limited.into_inner().read(&mut [0]).map_err(unreadable)?;
    check((bytes.len() + more) as u64)?;
    if more > 0 { Err(too_large(STREAM_MEBIBYTES, "a pipe or a device; save it as a file first")) } else { Ok(bytes) }
}

/// The first eight bytes of a file, which tell its kind. They are zeros for a pipe, which must not lose them.
pub fn first_bytes(path: &Path) -> [u8; 8] {
    let mut bytes = [0; 8];
    let is_read = path.is_file() && std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut bytes)).is_ok();
    if is_read { bytes } else { [0; 8] }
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
    // The decoder would add a tenth to the size of the player, so a bundle's text is always UTF-8.
    let (text, is_malformed) = if IS_PLAYER {
        (String::from_utf8_lossy(bytes), false)
    } else {
        let (text, _, is_malformed) = guessed_encoding.decode(bytes);
        (text, is_malformed)
    };
    if is_malformed || text.contains('\0') {
        return Err(Error::input(path.display(), "this is not a text file"));
    }
    // U+001A is the end-of-file mark that some DOS and Windows programs write.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    Ok(if text.contains('\n') { text.replace('\r', "") } else { text.replace('\r', "\n") })
}
