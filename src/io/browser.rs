//! File access in a browser. Reads come from files that the page has added, and writes become downloads.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

/// A callback that receives the name and the contents of a finished file.
pub type OnDownload = fn(&str, &[u8]);

/// A callback that draws a text in a font, and returns [raw pixels](raw_picture).
pub type OnText = fn(&str, &str) -> Vec<u8>;

thread_local! {
    static ON_TEXT: Cell<Option<OnText>> = Cell::default();
    static FILES: RefCell<HashMap<OsString, Vec<u8>>> = RefCell::default();
    static ON_DOWNLOAD: Cell<Option<OnDownload>> = Cell::default();
}

/// Adds a file, which is then read for any path with this file name. That lets a scene find a file that was dropped
/// onto the page with it.
pub fn add_file(name: &str, contents: Vec<u8>) {
    FILES.with_borrow_mut(|files| files.insert(name.into(), contents));
}

/// Sets the callback that receives each file that is written.
pub fn on_download(callback: OnDownload) {
    ON_DOWNLOAD.set(Some(callback));
}

/// Sets the callback that draws text for the player, which has no fonts.
pub fn on_text(callback: OnText) {
    ON_TEXT.set(Some(callback));
}

/// The contents of a picture file for the player, which has no decoders. `pixels` are RGBA, and not premultiplied.
pub fn raw_picture(width: u32, pixels: &[u8]) -> Vec<u8> {
    [&width.to_le_bytes(), pixels].concat()
}

pub(crate) fn draw_text(text: &str, font: &str) -> Vec<u8> {
    ON_TEXT.get().map(|callback| callback(text, font)).unwrap_or_default()
}

pub(super) fn added_file(path: &Path) -> Option<Vec<u8>> {
    FILES.with_borrow(|files| files.get(path.file_name()?).cloned())
}

pub(super) fn download(name: &str, contents: &[u8]) {
    if let Some(callback) = ON_DOWNLOAD.get() {
        callback(name, contents);
    }
}
