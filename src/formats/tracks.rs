//! Track files, which hold each particle's position in each frame. A missing position is NaN.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::Seek;
use std::path::Path;

use glam::Vec3;

use super::npy;
use super::table::{self, Columns};
use crate::io::{self, Output};
use crate::rule::replay::Recording;
use crate::{Error, Particle, Result};

/// A table is expanded into a dense array of positions. This limits the array's size for each row of the table,
/// so that a small file cannot use a huge amount of memory.
const MAX_POSITIONS_PER_ROW: u64 = 32;
/// The array may always have this many positions, however few rows the table has.
const MIN_POSITION_LIMIT: u64 = 1 << 22;
/// The array may never have more positions than this.
const MAX_POSITION_LIMIT: u64 = 1 << 27;

/// An npy array of `(frames, particles, axes)`, written a frame at a time.
#[derive(Debug)]
pub(crate) struct Tracks {
    output: Output,
    /// The column of each id.
    columns: HashMap<u32, usize>,
    /// If particles are born and die, the columns that have been empty for at least one frame and can be reused.
    free: Option<VecDeque<usize>>,
    width: usize,
    axes: usize,
    planned_frames: u64,
    pub(crate) written: u64,
}

/// Which particles a track file has columns for.
#[derive(Debug)]
pub(crate) enum TrackedIds {
    /// A column for each of these ids, in this order.
    Ids(Vec<u32>),
    /// A pool of this many slots, whose particles are born and die. It gets twice as many columns, so that two
    /// particles that share a column always have an empty frame between them.
    Pool(u32),
}

impl Tracks {
    pub(crate) fn begin(mut output: Output, frames: u64, tracked_ids: TrackedIds, axes: usize) -> Result<Self> {
        let (columns, free): (HashMap<_, _>, Option<VecDeque<_>>) = match tracked_ids {
            TrackedIds::Ids(ids) => (ids.into_iter().zip(0..).collect(), None),
            TrackedIds::Pool(count) => (HashMap::new(), Some((0..2 * count as usize).collect())),
        };
        let width = free.as_ref().map_or(columns.len(), VecDeque::len);
        output.write(|file| npy::write_header(file, &[frames, width as u64, axes as u64]))?;
        Ok(Self { output, columns, free, width, axes, planned_frames: frames, written: 0 })
    }

    /// Adds a frame of particles in id order.
    pub(crate) fn add(&mut self, particles: &[Particle]) -> Result<()> {
        let mut frame = vec![f32::NAN; self.width * self.axes];
        for particle in particles {
            let take_free_column = || self.free.as_mut()?.pop_front();
            if let Some(column) = self.columns.get(&particle.id).copied().or_else(take_free_column) {
                self.columns.insert(particle.id, column);
                frame[column * self.axes..][..self.axes].copy_from_slice(&particle.position[..self.axes]);
            }
        }
        if let Some(free) = &mut self.free {
            let missing = self.columns.extract_if(|_, column| frame[*column * self.axes].is_nan());
            let mut ended: Vec<_> = missing.map(|(_, column)| column).collect();
            // A hash map's order varies from run to run, and the file must not.
            ended.sort_unstable();
            free.extend(ended);
        }
        self.written += 1;
        self.output.write(|file| npy::write_floats(file, &frame))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        // The header has the planned number of frames, so correct it.
        if self.written != self.planned_frames {
            let shape = [self.written, self.width as u64, self.axes as u64];
            self.output.write(|file| file.rewind().and_then(|()| npy::write_header(file, &shape)))?;
        }
        self.output.finish()
    }
}

/// Reads an npy array, or a table with the columns frame, id, x, y and optionally z.
pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Recording> {
    let is_array = npy::matches_file(path, bytes);
    let mut recording =
        if is_array { parse_array(path, bytes)? } else { parse_table(path, &io::decode(path, bytes)?)? };
    if recording.particles == 0 || recording.frames() < 3 {
        return Err(Error::input(path.display(), "tracks need at least one particle and three frames"));
    }
    // Some trackers write infinity for an object that they have lost.
    for position in &mut recording.positions {
        if !position.is_finite() {
            *position = Vec3::NAN;
        }
    }
    Ok(recording)
}

pub(crate) fn to_bytes(recording: &Recording) -> Vec<u8> {
    let mut bytes = Vec::new();
    let shape = [recording.frames(), recording.particles, recording.axes].map(|side| side as u64);
    // Writing to a `Vec` cannot fail.
    let _ = npy::write_header(&mut bytes, &shape);
    let floats = recording.positions.iter().flat_map(|position| position.to_array().into_iter().take(recording.axes));
    bytes.extend(floats.flat_map(f32::to_le_bytes));
    bytes
}

fn parse_array(path: &Path, bytes: &[u8]) -> Result<Recording> {
    let array = npy::read(path, bytes)?;
    let [_, particles, axes @ (2 | 3)] = array.shape[..] else {
        return Err(Error::input(
            path.display(),
            format!("its shape is {:?}, but tracks must have the shape (frames, particles, 2 or 3 axes)", array.shape),
        ));
    };
    let position = |axes: &[f64]| std::array::from_fn(|axis| axes.get(axis).map_or(0.0, |&x| x as f32)).into();
    Ok(Recording { axes, particles, positions: array.numbers.chunks(axes).map(position).collect() })
}

fn parse_table(path: &Path, text: &str) -> Result<Recording> {
    let mut rows = BTreeMap::new();
    let mut has_z = false;
    let wanted = Columns { names: &["frame", "id", "x", "y", "z"], required: 4, allows_gaps: true };
    table::read(path, text, wanted, |row| {
        let [frame, id, x, y, z] = std::array::from_fn(|column| row.numbers[column].unwrap_or_default());
        for (name, number) in [("frame", frame), ("id", id)] {
            if number.fract() != 0.0 || number.abs() > 1e15 {
                let shown = if number.is_nan() { "empty".to_owned() } else { number.to_string() };
                return Err(row.error(format!("`{name}` is {shown}, but must be a whole number")));
            }
        }
        has_z |= z.abs() > 0.0;
        match rows.insert((frame as i64, id as i64), (row.line, glam::dvec3(x, y, z).as_vec3())) {
            Some((line, _)) => Err(row.error(format!("id {id} is in frame {frame} on line {line} too"))),
            None => Ok(()),
        }
    })?;
    let first = rows.keys().next().map_or(0, |&(frame, _)| frame);
    let last = rows.keys().next_back().map_or(0, |&(frame, _)| frame);
    let frames = (last - first + 1) as u64;
    let (columns, width) = assign_columns(rows.keys().copied(), frames);
    let max_positions = (MAX_POSITIONS_PER_ROW * rows.len() as u64).clamp(MIN_POSITION_LIMIT, MAX_POSITION_LIMIT);
    let length = frames.saturating_mul(width as u64);
    if length > max_positions {
        let cause = format!(
            "frames {first} to {last}, with {width} tracks at once, make more than the limit of {max_positions} positions; \
             `frame` must be a frame number that goes up by one, not a time"
        );
        return Err(Error::input(path.display(), cause));
    }
    let mut positions = vec![Vec3::NAN; length as usize];
    for ((frame, id), (_, position)) in rows {
        positions[(frame - first) as usize * width + columns[&id]] =
            if has_z { position } else { position.with_z(0.0) };
    }
    Ok(Recording { axes: if has_z { 3 } else { 2 }, particles: width, positions })
}

/// Assigns a column to each id, and also returns the number of columns. `rows` gives the frame and the id of each
/// row, sorted by frame.
///
/// A tracker gives a new id to an object that it loses and finds again, so a long recording can have very many ids.
/// In that case, ids whose lifetimes do not overlap share a column.
fn assign_columns(rows: impl Iterator<Item = (i64, i64)>, frames: u64) -> (HashMap<i64, usize>, usize) {
    let mut lifetimes = BTreeMap::new();
    for (frame, id) in rows {
        let [_, last_frame] = lifetimes.entry(id).or_insert([frame; 2]);
        *last_frame = frame;
    }
    if frames.saturating_mul(lifetimes.len() as u64) <= MIN_POSITION_LIMIT {
        return (lifetimes.keys().copied().zip(0..).collect(), lifetimes.len());
    }
    let mut lifetimes: Vec<_> = lifetimes.into_iter().collect();
    lifetimes.sort_by_key(|&(_, [begin, _])| begin);
    let mut columns = HashMap::new();
    // The last used frame of each column, with the column, so that the first entry is the first to become free.
    let mut ends = BTreeSet::<(i64, usize)>::new();
    for (id, [begin, end]) in lifetimes {
        // Leave an empty frame between two ids, so that no velocity is computed from one to the other.
        let is_free = ends.first().is_some_and(|&(ended, _)| ended + 1 < begin);
        let reused = if is_free { ends.pop_first() } else { None };
        let column = reused.map_or(ends.len(), |(_, column)| column);
        ends.insert((end, column));
        columns.insert(id, column);
    }
    (columns, ends.len())
}
