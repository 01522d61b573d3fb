//! Tracks: positions frame by frame, with NaN where one is missing.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::io::Seek;
use std::path::Path;

use glam::Vec3;

use super::npy;
use super::table::{self, Columns};
use crate::io::{self, Output};
use crate::rule::replay::Recording;
use crate::{Error, Particle, Result};

/// The positions that a table may spread into: at most, however few its rows are, and for each row.
const MAX_POSITIONS: u64 = 1 << 27;
const FEW_POSITIONS: u64 = 1 << 22;
const SPARSEST: u64 = 32;

/// An npy array of `(frames, particles, axes)`, written a frame at a time.
#[derive(Debug)]
pub(crate) struct Tracks {
    output: Output,
    /// The column of each id.
    columns: HashMap<u32, usize>,
    /// If ids come and go: the columns that have stood empty for a frame or more.
    free: Option<VecDeque<usize>>,
    width: usize,
    axes: usize,
    planned: u64,
    pub(crate) written: u64,
}

/// Whose tracks there are.
#[derive(Debug)]
pub(crate) enum Roster {
    /// A column for each of these ids, in this order.
    Ids(Vec<u32>),
    /// A pool of this many. It has twice as many columns, so that a gap parts any two lives in one.
    Pool(u32),
}

impl Tracks {
    pub(crate) fn begin(mut output: Output, frames: u64, roster: Roster, axes: usize) -> Result<Self> {
        let (columns, free): (HashMap<_, _>, Option<VecDeque<_>>) = match roster {
            Roster::Ids(ids) => (ids.into_iter().zip(0..).collect(), None),
            Roster::Pool(count) => (HashMap::new(), Some((0..2 * count as usize).collect())),
        };
        let width = free.as_ref().map_or(columns.len(), VecDeque::len);
        output.write(|file| npy::write_header(file, &[frames, width as u64, axes as u64]))?;
        Ok(Self { output, columns, free, width, axes, planned: frames, written: 0 })
    }

    /// Adds a frame of particles in id order.
    pub(crate) fn add(&mut self, particles: &[Particle]) -> Result<()> {
        let mut frame = vec![f32::NAN; self.width * self.axes];
        for particle in particles {
            let fresh = || self.free.as_mut()?.pop_front();
            if let Some(column) = self.columns.get(&particle.id).copied().or_else(fresh) {
                self.columns.insert(particle.id, column);
                frame[column * self.axes..][..self.axes].copy_from_slice(&particle.position[..self.axes]);
            }
        }
        if let Some(free) = &mut self.free {
            let mut ended: Vec<_> = self
                .columns
                .extract_if(|_, column| frame[*column * self.axes].is_nan())
                .map(|(_, column)| column)
                .collect();
            ended.sort_unstable();
            free.extend(ended);
        }
        self.written += 1;
        self.output.write(|file| npy::write_floats(file, &frame))
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        if self.written != self.planned {
            let shape = [self.written, self.width as u64, self.axes as u64];
            self.output.write(|file| file.rewind().and_then(|()| npy::write_header(file, &shape)))?;
        }
        self.output.finish()
    }
}

pub(crate) fn read(path: &Path) -> Result<Recording> {
    from_bytes(path, &io::read(path)?)
}

/// Reads an npy array, or a table with the columns frame, id, x, y and perhaps z.
pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Recording> {
    let is_array = npy::is_meant(path, bytes);
    let mut recording = if is_array { of_array(path, bytes)? } else { of_table(path, &io::decode(path, bytes)?)? };
    if recording.particles == 0 || recording.frames() < 3 {
        return Err(Error::input(path.display(), "tracks need at least one particle and three frames"));
    }
    // Trackers write infinity too for one that they lost.
    recording.positions.iter_mut().filter(|position| !position.is_finite()).for_each(|position| *position = Vec3::NAN);
    Ok(recording)
}

pub(crate) fn to_bytes(recording: &Recording) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = npy::write_header(
        &mut bytes,
        &[recording.frames(), recording.particles, recording.axes].map(|side| side as u64),
    );
    let floats = recording.positions.iter().flat_map(|position| position.to_array().into_iter().take(recording.axes));
    bytes.extend(floats.flat_map(f32::to_le_bytes));
    bytes
}

fn of_array(path: &Path, bytes: &[u8]) -> Result<Recording> {
    let array = npy::read(path, bytes)?;
    let [_, particles, axes @ (2 | 3)] = array.shape[..] else {
        return Err(Error::input(
            path.display(),
            format!("its shape is {:?}, and tracks are (frames, particles, 2 or 3 axes)", array.shape),
        ));
    };
    let position = |axes: &[f64]| std::array::from_fn(|axis| axes.get(axis).map_or(0.0, |&x| x as f32)).into();
    Ok(Recording { axes, particles, positions: array.numbers.chunks(axes).map(position).collect() })
}

fn of_table(path: &Path, text: &str) -> Result<Recording> {
    let (mut rows, mut has_depth) = (BTreeMap::new(), false);
    table::read(path, text, Columns { names: &["frame", "id", "x", "y", "z"], required: 4, gaps: true }, |row| {
        let [frame, id, x, y, z] = std::array::from_fn(|column| row.numbers[column].unwrap_or_default());
        if let Some((name, number)) =
            [("frame", frame), ("id", id)].into_iter().find(|(_, number)| number.fract() != 0.0 || number.abs() > 1e15)
        {
            return Err(row.error(format!(
                "`{name}` is {}, but must be a whole number",
                if number.is_nan() { "empty".to_owned() } else { number.to_string() }
            )));
        }
        has_depth |= z.abs() > 0.0;
        match rows.insert((frame as i64, id as i64), (row.line, glam::dvec3(x, y, z).as_vec3())) {
            Some((line, _)) => Err(row.error(format!("id {id} is in frame {frame} on line {line} too"))),
            None => Ok(()),
        }
    })?;
    let [first, last] = [rows.keys().next(), rows.keys().next_back()].map(|key| key.map_or(0, |key| key.0));
    let frames = (last - first + 1) as u64;
    let (columns, width) = columns(rows.keys().copied(), frames);
    let most = (SPARSEST * rows.len() as u64).clamp(FEW_POSITIONS, MAX_POSITIONS);
    let length = frames.saturating_mul(width as u64);
    if length > most {
        let cause = format!(
            "frames {first} to {last}, with {width} tracks at once, make more than the limit of {most} positions; \
             `frame` must count frames, one by one"
        );
        return Err(Error::input(path.display(), cause));
    }
    let mut positions = vec![Vec3::NAN; length as usize];
    for ((frame, id), (_, position)) in rows {
        positions[(frame - first) as usize * width + columns[&id]] =
            if has_depth { position } else { position.with_z(0.0) };
    }
    Ok(Recording { axes: if has_depth { 3 } else { 2 }, particles: width, positions })
}

/// Each id's column, and how many there are, from the frame and the id of each row, in order. Trackers
/// give a new id to one that they find again, so in a long recording ids take turns in a column.
fn columns(rows: impl Iterator<Item = (i64, i64)>, frames: u64) -> (HashMap<i64, usize>, usize) {
    let mut lives = BTreeMap::new();
    rows.for_each(|(frame, id)| lives.entry(id).or_insert([frame; 2])[1] = frame);
    if frames.saturating_mul(lives.len() as u64) <= FEW_POSITIONS {
        return (lives.keys().copied().zip(0..).collect(), lives.len());
    }
    let mut lives: Vec<_> = lives.into_iter().collect();
    lives.sort_by_key(|&(_, [begin, _])| begin);
    let (mut columns, mut ends) = (HashMap::new(), BTreeSet::<(i64, usize)>::new());
    for (id, [begin, end]) in lives {
        // An empty frame parts two lives, so that no velocity is read from one to the next.
        let is_free = ends.first().is_some_and(|&(ended, _)| ended + 1 < begin);
        let column = is_free.then(|| ends.pop_first()).flatten().map_or(ends.len(), |(_, column)| column);
        ends.insert((end, column));
        columns.insert(id, column);
    }
    (columns, ends.len())
}
