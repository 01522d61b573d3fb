//! What a browser has in place of files: those that were dropped on the page, and requests to the
//! page's script, `web/flockfield.js`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;

use wasm_bindgen::JsValue;
use wasm_bindgen_futures::js_sys::{Function, Uint8Array};

thread_local! {
    static DROPPED: RefCell<HashMap<OsString, Vec<u8>>> = RefCell::default();
    static PAGE: RefCell<Option<Function>> = RefCell::default();
}

/// Files are known by their names alone, so a scene finds a file that was dropped with it.
pub(crate) fn keep(name: &str, bytes: Vec<u8>) {
    DROPPED.with_borrow_mut(|files| files.insert(name.into(), bytes));
}

pub(crate) fn dropped(path: &Path) -> Option<Vec<u8>> {
    DROPPED.with_borrow(|files| files.get(path.file_name()?).cloned())
}

/// Sets the function that [`ask_page`] calls.
pub(crate) fn connect(page: Function) {
    PAGE.set(Some(page));
}

pub(crate) fn ask_page(request: &str, text: &str, bytes: &[u8]) {
    if let Some(page) = PAGE.with_borrow(Clone::clone) {
        // What the page does about it is the page's affair.
        let _ = page.call3(&JsValue::NULL, &request.into(), &text.into(), &Uint8Array::from(bytes));
    }
}
