//! What the command line and the viewer both need to know of a file's name.

/// Returns a file's extension in lower case, or an empty string if it has none.
pub(crate) fn extension(path: &std::path::Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
