//! File access in a browser. Reads come from files that the page has added, and writes become downloads.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

/// A callback that receives the name and the contents of a finished file.
pub type OnDownload = fn(&str, &[u8]);

thread_local! {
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

pub(super) fn added_file(path: &Path) -> Option<Vec<u8>> {
    FILES.with_borrow(|files| files.get(path.file_name()?).cloned())
}

pub(super) fn download(name: &str, contents: &[u8]) {
    if let Some(callback) = ON_DOWNLOAD.get() {
        callback(name, contents);
    }
}
