//! Collects the rows of one or more tables, and arranges them by frame and by track.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use glam::DVec3;

use super::frames::Frames;
use super::layout::{self, Clock, Layout, Part};
use super::{Import, TrackColumns, names};
use crate::formats::table::{DecimalMarks, Row, Table, is_gap};
use crate::rule::replay::Recording;
use crate::text::counted;
use crate::{Error, Result};

/// A table is expanded into a dense array of positions. This limits the array's size for each row of the table,
/// so that a small file cannot use a huge amount of memory.
const MAX_POSITIONS_PER_ROW: u64 = 32;
/// The array may always have this many positions, however few rows the table has.
const MIN_POSITION_LIMIT: u64 = 1 << 22;
/// The array may never have more positions than this.
const MAX_POSITION_LIMIT: u64 = 1 << 27;
/// Larger frame numbers and ids are not exact in an `f64`.
const MAX_WHOLE_NUMBER: f64 = 1e15;
/// Below this likelihood, DeepLabCut has not found the body part and its position is arbitrary.
const MIN_LIKELIHOOD: f64 = 0.1;
/// The id that trackers give to a detection that they have not linked into a track.
const NO_TRACK: &str = "-1";

/// One animal in one frame.
struct Detection {
    /// The frame's number or time.
    stamp: f64,
    /// An index into [`Detections::tracks`].
    track: usize,
    /// The mean of the body parts that were found, or NaN if none was.
    position: DVec3,
    parts_found: usize,
    line: usize,
}

struct Track {
    name: String,
    /// The file that it is in.
    path: PathBuf,
    /// The most body parts that were found in any one frame.
    max_parts_found: usize,
}

/// The detections that have been read so far.
#[derive(Default)]
pub(super) struct Detections {
    detections: Vec<Detection>,
    tracks: Vec<Track>,
    track_indices: HashMap<String, usize>,
    /// The number of rows that belong to no track.
    unlinked: usize,
    has_z: bool,
    has_times: bool,
    stated_fps: Option<f64>,
    pub(super) notes: Vec<String>,
}

impl Detections {
    /// Adds the rows of a table. `animal` is the name of the one animal that it holds, if it is one of a folder.
    pub(super) fn add_table(
        &mut self,
        path: &Path,
        text: &str,
        columns: &TrackColumns,
        animal: Option<&str>,
    ) -> Result<()> {
        let (table, layout) = layout::find(path, text, columns, animal.is_some())?;
        let description = layout.describe(&table);
        if !self.notes.contains(&description) {
            self.notes.push(description);
        }
        let parts = || layout.animals.iter().flat_map(|animal| &animal.parts);
        self.has_z |= parts().any(|part| part.axes.len() == 3);
        self.has_times |= matches!(layout.clock, Clock::Time(_));
        self.stated_fps = self.stated_fps.or_else(|| stated_fps(table.preamble));

        let mut reader = RowReader { table: &table, layout: &layout, decimal_marks: DecimalMarks::default() };
        let numeric: Vec<_> = parts().flat_map(|part| part.axes.clone()).collect();
        let tracks_before = self.tracks.len();
        table.for_each_row(&numeric, |row| self.add_row(&mut reader, row, animal))?;
        if animal.is_some() && layout.track.is_some() && self.tracks.len() > tracks_before + 1 {
            return Err(table.error("this file has several animals, so give it alone, and not its folder"));
        }
        reader.decimal_marks.check(path)
    }

    fn add_row(&mut self, reader: &mut RowReader<'_>, row: &Row<'_>, animal_of_file: Option<&str>) -> Result<()> {
        let Some(id) = reader.id(row)? else {
            self.unlinked += 1;
            return Ok(());
        };
        let stamp = reader.stamp(row)?;
        let is_missing = reader
            .layout
            .missing
            .is_some_and(|column| ["1", "1.0", "true"].contains(&&*row.cell(column).to_lowercase()));
        for animal in &reader.layout.animals {
            let mut sum = DVec3::ZERO;
            let mut parts_found = 0;
            for part in &animal.parts {
                if let Some(position) = reader.position(row, part)?.filter(|_| !is_missing) {
                    sum += position;
                    parts_found += 1;
                }
            }
            let name = format!("{}{}{id}", animal_of_file.unwrap_or_default(), animal.name);
            let track = self.track(name, reader.table.path, parts_found);
            self.detections.push(Detection {
                stamp,
                track,
                position: sum / parts_found as f64,
                parts_found,
                line: row.line,
            });
        }
        Ok(())
    }

    /// Adds one animal's position in each of its frames.
    pub(super) fn add_track(&mut self, path: &Path, name: &str, positions: impl Iterator<Item = (f64, DVec3)>) {
        let track = self.track(name.to_owned(), path, 1);
        let detection = |((stamp, position), line)| Detection { stamp, track, position, parts_found: 1, line };
        self.detections.extend(positions.zip(1..).map(detection));
    }

    fn track(&mut self, name: String, path: &Path, parts_found: usize) -> usize {
        let index = *self.track_indices.entry(name).or_insert_with_key(|name| {
            self.tracks.push(Track { name: name.clone(), path: path.to_owned(), max_parts_found: 0 });
            self.tracks.len() - 1
        });
        self.tracks[index].max_parts_found = self.tracks[index].max_parts_found.max(parts_found);
        index
    }

    /// The detections as an array of frames and tracks. `path` is what errors call them.
    pub(super) fn arrange(mut self, path: &Path) -> Result<Import> {
        self.drop_unlinked();
        self.drop_partial_bodies();
        if !self.detections.iter().any(|detection| detection.position.truncate().is_finite()) {
            return Err(Error::input(
                path.display(),
                format!("no row has both a track and a position; {}", self.notes.join("; ")),
            ));
        }
        self.check_one_detection_a_frame()?;
        let frames = self.frames(path)?;
        let (columns, width) = self.columns(&frames);
        let max_positions =
            (MAX_POSITIONS_PER_ROW * self.detections.len() as u64).clamp(MIN_POSITION_LIMIT, MAX_POSITION_LIMIT);
        let length = frames.count().saturating_mul(width as u64);
        if length > max_positions {
            let [first, last] = frames.range();
            let cause = format!(
                "frames {first} to {last}, with {width} tracks at once, make more than the limit of {max_positions} positions"
            );
            return Err(Error::input(path.display(), cause));
        }
        // A column for z that has only zeros or gaps in it is no third axis.
        let is_3d = self.has_z && self.detections.iter().any(|detection| detection.position.z.abs() > 0.0);
        let mut positions = vec![DVec3::NAN; length as usize];
        for &Detection { stamp, track, position, .. } in &self.detections {
            positions[frames.of(stamp) as usize * width + columns[track]] =
                if is_3d { position } else { position.with_z(0.0) };
        }
        let recording = Recording { axes: if is_3d { 3 } else { 2 }, particles: width, positions };
        let (stride, stated_fps) =
            if self.has_times { (1.0, Some(frames.stride.recip())) } else { (frames.stride, self.stated_fps) };
        Ok(Import { recording, stride, stated_fps, notes: self.notes })
    }

    fn drop_unlinked(&mut self) {
        // Among other negative ids, -1 is an id like any other.
        let negative_ids = self.tracks.iter().filter(|track| track.name.starts_with('-')).count();
        if let Some(&no_track) = self.track_indices.get(NO_TRACK).filter(|_| negative_ids == 1 && self.tracks.len() > 1)
        {
            self.unlinked += self.detections.extract_if(.., |detection| detection.track == no_track).count();
        }
        if self.unlinked > 0 {
            self.notes.push(format!("passed over {} with no track", counted(self.unlinked as u64, "row")));
        }
    }

    /// The mean of an animal's body parts jumps when one of them is hidden, which would be read as an acceleration.
    fn drop_partial_bodies(&mut self) {
        let mut partial = 0_u64;
        for detection in &mut self.detections {
            if (1..self.tracks[detection.track].max_parts_found).contains(&detection.parts_found) {
                detection.position = DVec3::NAN;
                partial += 1;
            }
        }
        if partial > 0 {
            self.notes.push(format!(
                "a body part is missing from {}, so each of those is a gap; to follow one part, name it with --columns",
                counted(partial, "position")
            ));
        }
    }

    /// Also sorts the detections by track, and then by frame.
    fn check_one_detection_a_frame(&mut self) -> Result<()> {
        self.detections.sort_by(|a, b| a.track.cmp(&b.track).then(a.stamp.total_cmp(&b.stamp)));
        let repeats = self.detections.array_windows().filter(|[a, b]| a.track == b.track && a.stamp == b.stamp);
        let Some([first, second]) = repeats.min_by_key(|[_, second]| second.line) else { return Ok(()) };
        let Track { name, path, .. } = &self.tracks[first.track];
        let cause = format!(
            "id {name} is in frame {} on line {} too; if another column names the track, give it with --columns id=...",
            first.stamp, first.line
        );
        Err(Error::input(format!("{}:{}", path.display(), second.line), cause))
    }

    fn frames(&mut self, path: &Path) -> Result<Frames> {
        let frames = Frames::new(self.detections.iter().map(|detection| detection.stamp).collect(), self.has_times);
        if self.has_times && 4 * frames.irregular > frames.distinct() {
            let cause = "the times are not evenly spaced; name a column of frame numbers with --columns frame=...";
            return Err(Error::input(path.display(), cause));
        }
        if frames.distinct() >= 3 && self.tracks.len() == self.detections.len() {
            let cause =
                "no id is in two rows, so the ids count detections; name the track's column with --columns id=...";
            return Err(Error::input(path.display(), cause));
        }
        if !self.has_times && frames.stride > 1.0 {
            self.notes.push(format!("the frames are numbered in strides of {}", frames.stride));
        }
        if frames.irregular > 0 {
            self.notes.push(format!(
                "the tracks are cut at {} between frames",
                counted(frames.irregular as u64, "uneven step")
            ));
        }
        Ok(frames)
    }

    /// Each track's column, and the number of columns. Trackers give a new id to an animal that they find again, so
    /// in a long recording the tracks take turns in the columns.
    fn columns(&self, frames: &Frames) -> (Vec<usize>, usize) {
        let span = |run: &[Detection]| (run[0].track, [&run[0], &run[run.len() - 1]].map(|end| frames.of(end.stamp)));
        let mut spans: Vec<_> = self.detections.chunk_by(|a, b| a.track == b.track).map(span).collect();
        spans.sort_by_cached_key(|&(track, _)| names::natural_order(&self.tracks[track].name));
        let must_share = frames.count().saturating_mul(spans.len() as u64) > MIN_POSITION_LIMIT;
        if must_share {
            spans.sort_by_key(|&(_, [first, _])| first);
        }
        let mut columns = vec![0; self.tracks.len()];
        let mut last_frames = BTreeSet::<(u64, usize)>::new();
        for (track, [first, last]) in spans {
            // Two tracks in a column have an empty frame between them, so that no velocity is taken across.
            let is_free = must_share && last_frames.first().is_some_and(|&(ended, _)| ended.saturating_add(1) < first);
            let freed = if is_free { last_frames.pop_first() } else { None };
            columns[track] = freed.map_or(last_frames.len(), |(_, column)| column);
            last_frames.insert((last, columns[track]));
        }
        (columns, last_frames.len())
    }
}

/// Reads the cells of a row.
struct RowReader<'a> {
    table: &'a Table<'a>,
    layout: &'a Layout,
    decimal_marks: DecimalMarks,
}

impl RowReader<'_> {
    fn number(&mut self, row: &Row<'_>, column: usize) -> Result<f64> {
        let number = self.decimal_marks.number_or_gap(row.cell(column), row.line);
        number.map_err(|cause| row.error(format!("`{}` {cause}", self.table.columns[column].title)))
    }

    fn wrong_number(&self, row: &Row<'_>, column: usize, expected: &str) -> Error {
        let found = Some(row.cell(column)).filter(|cell| !cell.is_empty()).unwrap_or("empty");
        row.error(format!("`{}` is {found}, but must be {expected}", self.table.columns[column].title))
    }

    fn stamp(&mut self, row: &Row<'_>) -> Result<f64> {
        let (Clock::Frame(column) | Clock::Time(column)) = self.layout.clock else { return Ok(row.index as f64) };
        // Adding zero turns -0 into 0.
        let stamp = self.number(row, column)? + 0.0;
        match self.layout.clock {
            Clock::Frame(_) if !is_whole(stamp) => {
                Err(self.wrong_number(row, column, "a whole number; for a column of times, use --columns time=..."))
            }
            _ if !stamp.is_finite() => Err(self.wrong_number(row, column, "a time")),
            _ => Ok(stamp),
        }
    }

    /// The row's id, which is empty if the table has no such column. Returns `None` if the row has no track.
    fn id(&self, row: &Row<'_>) -> Result<Option<String>> {
        let Some(column) = self.layout.track else { return Ok(Some(String::new())) };
        let cell = row.cell(column);
        // `7`, `7.0` and `07` are one id. Any other text is a name.
        match cell.replace(',', ".").parse::<f64>() {
            _ if is_gap(cell) => Ok(None),
            Ok(number) if is_whole(number) => Ok(Some((number as i64).to_string())),
            Ok(number) if number.fract().abs() > 0.0 => Err(self.wrong_number(row, column, "a whole number or a name")),
            _ => Ok(Some(cell.to_owned())),
        }
    }

    /// Returns `None` if the part was not found in this frame.
    fn position(&mut self, row: &Row<'_>, part: &Part) -> Result<Option<DVec3>> {
        let mut position = DVec3::ZERO;
        for (axis, &column) in part.axes.iter().enumerate() {
            position[axis] = self.number(row, column)?;
        }
        let likelihood = part.likelihood.map(|column| self.number(row, column)).transpose()?;
        let is_unlikely = likelihood.is_some_and(|likelihood| likelihood < MIN_LIKELIHOOD);
        Ok((position.truncate().is_finite() && !is_unlikely).then_some(position))
    }
}

fn is_whole(number: f64) -> bool {
    number.fract() == 0.0 && number.abs() <= MAX_WHOLE_NUMBER
}

/// The rate in a comment such as `# framerate: 25 fps`, which the Jülich format has.
fn stated_fps(preamble: &str) -> Option<f64> {
    let lowered = preamble.to_lowercase();
    let (_, rest) = lowered.split_once("framerate:")?;
    rest.split_whitespace().next()?.trim_end_matches("fps").parse().ok()
}
