//! Reads tracks that have a file for each animal, as TRex exports them.

use std::collections::BTreeSet;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use glam::DVec3;

use super::detections::Detections;
use super::{Import, TrackColumns, names};
use crate::formats::npy;
use crate::text::counted;
use crate::{Error, Result, io};

/// The endings of an animal's file. If a folder has several kinds, the earliest here is read.
const EXTENSIONS: [&str; 4] = ["csv", "npz", "tsv", "txt"];
/// TRex's other exports have these words in their names.
const OTHER_EXPORTS: [&str; 4] = ["_posture_", "_recognition_", "_visual_field_", "_tracklet_"];
/// The most that one array of an npz file may unpack to.
const MAX_ARRAY_BYTES: u64 = 1 << 28;

pub(super) fn open(folder: &Path, columns: &TrackColumns) -> Result<Import> {
    let unreadable = |error| Error::input(folder.display(), format!("cannot be read: {error}"));
    let entries = folder.read_dir().map_err(unreadable)?;
    let paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
    from_files(folder, paths, io::read, columns)
}

/// Reads the animals' files among `paths`, with `read`. `folder` is what errors call them all.
pub(crate) fn from_files<Bytes: AsRef<[u8]>>(
    folder: &Path,
    paths: Vec<PathBuf>,
    read: impl Fn(&Path) -> Result<Bytes>,
    columns: &TrackColumns,
) -> Result<Import> {
    let paths = animal_files(folder, paths)?;
    let mut detections = Detections::default();
    let [first, last] = [&paths[0], &paths[paths.len() - 1]].map(|path| path.file_name().unwrap_or_default().display());
    detections
        .notes
        .push(format!("took an animal from each of {}, {first} to {last}", counted(paths.len() as u64, "file")));
    for path in &paths {
        let bytes = read(path)?;
        if io::extension(path) == "npz" {
            add_npz(&mut detections, path, bytes.as_ref())?;
        } else {
            detections.add_table(path, &io::decode(path, bytes.as_ref())?, columns, Some(&stem(path)))?;
        }
    }
    detections.arrange(folder)?.cleaned(folder)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The files that each hold an animal, in order. The list is never empty.
fn animal_files(folder: &Path, mut paths: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    paths.retain(|path| {
        let stem = stem(path);
        let is_other = stem.starts_with('.') || OTHER_EXPORTS.iter().any(|word| stem.contains(word));
        !is_other && EXTENSIONS.contains(&io::extension(path).as_str())
    });
    let without_number = |path: &PathBuf| stem(path).trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    let is_numbered = |path: &PathBuf| without_number(path) != stem(path);
    if paths.iter().any(is_numbered) {
        paths.retain(is_numbered);
        // Animals from different videos were never each other's neighbours.
        let series: BTreeSet<_> = paths.iter().map(without_number).collect();
        if let [first, second, ..] = &Vec::from_iter(series)[..] {
            let cause = format!(
                "it has the files of several recordings, such as {first}* and {second}*; put each in its own folder"
            );
            return Err(Error::input(folder.display(), cause));
        }
    }
    let found = EXTENSIONS.into_iter().find(|&extension| paths.iter().any(|path| io::extension(path) == extension));
    let extension =
        found.ok_or_else(|| Error::input(folder.display(), "this folder has no CSV or npz file for an animal"))?;
    paths.retain(|path| io::extension(path) == extension);
    paths.sort_by_cached_key(|path| names::natural_order(&stem(path)));
    Ok(paths)
}

/// TRex's npz file is a zip with an array for each column of its CSV.
fn add_npz(detections: &mut Detections, path: &Path, bytes: &[u8]) -> Result<()> {
    let refuse = |cause: &dyn std::fmt::Display| Error::input(path.display(), cause);
    let damaged = |error: &dyn std::fmt::Display| refuse(&format!("this npz file cannot be read: {error}"));
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let suffix = if zip.index_for_name("X#wcentroid.npy").is_some() { "#wcentroid" } else { "" };
    let has_missing = zip.index_for_name("missing.npy").is_some();
    let mut array = |name: &str| {
        let name = format!("{name}.npy");
        let entry =
            zip.by_name(&name).map_err(|_| refuse(&format!("it has no {name}, so it is not an export of TRex")))?;
        let mut bytes = Vec::new();
        entry.take(MAX_ARRAY_BYTES).read_to_end(&mut bytes).map_err(|error| damaged(&error))?;
        Ok::<_, Error>(npy::read(&path.join(name), &bytes)?.numbers)
    };
    let frames = array("frame")?;
    let xs = array(&format!("X{suffix}"))?;
    let ys = array(&format!("Y{suffix}"))?;
    let missing = if has_missing { array("missing")? } else { vec![0.0; frames.len()] };
    if [&xs, &ys, &missing].iter().any(|array| array.len() != frames.len()) {
        return Err(refuse(&"its arrays differ in length"));
    }
    if frames.iter().any(|frame| frame.fract() != 0.0) {
        return Err(refuse(&"its frames are not whole numbers"));
    }
    let position = |row: usize| if missing[row] == 0.0 { DVec3::new(xs[row], ys[row], 0.0) } else { DVec3::NAN };
    detections.add_track(path, &stem(path), frames.iter().enumerate().map(|(row, &frame)| (frame, position(row))));
    let description = format!("took the arrays frame, X{suffix} and Y{suffix}");
    if !detections.notes.contains(&description) {
        detections.notes.push(description);
    }
    Ok(())
}
