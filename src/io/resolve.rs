//! Finds the file that a path really names, and the shortest way from a folder to it.

use std::io;
use std::path::{Component, Path, PathBuf};

/// Linux gives up after this many symbolic links too.
const MAX_LINKS: usize = 40;

/// Where writing to a path ends up.
pub(super) enum Destination {
    /// A file, which need not exist yet. The path has no links and no `..` in it.
    File(PathBuf),
    /// A pipe, a device, or an open descriptor such as `/dev/stdout`.
    Stream,
}

/// Follows every link, even one whose target does not exist yet.
pub(super) fn destination(path: &Path) -> io::Result<Destination> {
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return Ok(Destination::Stream);
    }
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let folder = folder_of(&path).canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
            _ => error,
        })?;
        // A descriptor may lead to a file that the shell has opened, and replacing that file would cut the shell off.
        if folder.starts_with("/proc") || folder.starts_with("/dev/fd") {
            return Ok(Destination::Stream);
        }
        let file = folder.join(path.file_name().ok_or(io::ErrorKind::InvalidFilename)?);
        match file.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Destination::File(file.canonicalize().unwrap_or(file))),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// The folder that holds `path`.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An absolute path with no `..` in it, as far as its folder exists.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    // Only the file system can say where `..` leads, because the name before it may be a link.
    if absolute.components().any(|part| part == Component::ParentDir) { in_real_folder(&absolute) } else { absolute }
}

fn in_real_folder(path: &Path) -> PathBuf {
    let real = folder_of(path).canonicalize().ok().zip(path.file_name());
    real.map_or_else(|| path.to_owned(), |(folder, name)| folder.join(name))
}

/// The way to `target` from the folder of `file`. Returns `None` if that goes through the root, or down into the user's
/// home folder. It would then say as much about this machine as an absolute path does.
pub(crate) fn relative(file: &Path, target: &Path) -> Option<PathBuf> {
    let [file, target] = [file, target].map(absolute);
    let home = std::env::home_dir().filter(|home| target.starts_with(home));
    let is_private =
        |shared: &Path| shared.parent().is_none() || home.as_ref().is_some_and(|home| !shared.starts_with(home));
    if let Some(folder) = file.parent().filter(|folder| !is_private(folder))
        && let Ok(below) = target.strip_prefix(folder)
    {
        return Some(below.to_owned());
    }
    let [file, target] = [&file, &target].map(|path| in_real_folder(path));
    let (levels_up, shared) = file.parent()?.ancestors().enumerate().find(|(_, folder)| target.starts_with(folder))?;
    // On Windows a real folder has a prefix that the home folder lacks.
    let real_home = home.and_then(|home| home.canonicalize().ok());
    if shared.parent().is_none() || real_home.is_some_and(|home| !shared.starts_with(home)) {
        return None;
    }
    Some(std::iter::repeat_n(Path::new(".."), levels_up).chain(target.strip_prefix(shared).ok()).collect())
}
