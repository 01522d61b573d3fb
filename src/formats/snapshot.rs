//! Snapshot files, which hold everything needed to resume a run with bit-identical results. `docs/formats.md` gives
//! the layout.

use std::path::Path;

use crate::engine::{Landing, Pool, Progress};
use crate::io;
use crate::particle::{Attribute, Layout, ParticleTable, Scalar};
use crate::{Error, Particle, Result};

const MAGIC: &[u8] = b"FLOCKSNP";
const VERSION: u32 = 1;
/// The size of the field that holds the name of an extra attribute.
const NAME_BYTES: usize = 28;

/// The four letters that identify a chunk of the file.
pub(crate) type Tag = [u8; 4];

/// Everything that a simulation needs to resume with bit-identical results: its scene, its particles and the files
/// that it loaded.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// The name that identifies the snapshot in errors.
    pub(crate) origin: String,
    /// The TOML of the scene, with its cues.
    pub(crate) scene: String,
    /// The TOML of the keys' current values at this step.
    pub(crate) keys: String,
    pub(crate) progress: Progress,
    pub(crate) pool: Pool,
    /// The slots of the scene's particles, and then those of any simulation that runs beside it. They are in their
    /// order on the device, because that decides the order of every sum.
    pub(crate) states: Vec<ParticleTable>,
    /// For each of the states that uses rebirth, the step in which each particle was last reborn.
    pub(crate) rebirth_steps: Vec<Vec<u32>>,
    /// The files that the run has read: weights, a user's rule, tracks.
    pub(crate) assets: Vec<(Tag, Vec<u8>)>,
}

/// Whether `bytes` start like a snapshot.
pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl Snapshot {
    /// Reads a snapshot file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&path, &io::read(path.as_ref())?)
    }

    /// The number of steps that had been done when the snapshot was taken.
    pub fn steps(&self) -> u64 {
        self.progress.steps
    }

    /// The contents of a snapshot file, with this TOML for its scene and its keys.
    pub(crate) fn encode_with(&self, scene: &str, keys: &str) -> Vec<u8> {
        let Progress { steps, elapsed, id_gap, landing } = self.progress;
        let ids = u64::from(id_gap) | u64::from(self.pool.next_id) << 32;
        let progress = [steps, elapsed.to_bits(), ids, self.pool.dropped()].map(u64::to_le_bytes);
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut add_chunk = |tag: &Tag, data: &[u8]| {
            bytes.extend(tag);
            bytes.extend((data.len() as u64).to_le_bytes());
            bytes.extend(data);
        };
        add_chunk(b"SCNE", scene.as_bytes());
        add_chunk(b"KEYS", keys.as_bytes());
        let landing = (landing != Landing::default()).then(|| [landing.share, landing.spacing].map(f32::to_le_bytes));
        add_chunk(b"STEP", &[progress.as_flattened(), landing.as_slice().as_flattened().as_flattened()].concat());
        for table in &self.states {
            add_chunk(b"SLOT", &write_slots(table));
        }
        for steps in &self.rebirth_steps {
            add_chunk(b"BORN", &steps.iter().flat_map(|step| step.to_le_bytes()).collect::<Vec<_>>());
        }
        for (tag, data) in &self.assets {
            add_chunk(tag, data);
        }
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// Reads the contents of a snapshot file. `name` identifies it in errors.
    pub fn from_bytes(name: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = name.as_ref();
        let invalid = |cause: &str| Error::input(path.display(), cause);
        let damaged = || invalid("this snapshot is damaged or cut short: its checksum does not match");
        if !has_magic(bytes) {
            return Err(invalid("this is not a flockfield snapshot; --save writes one"));
        }
        let (body, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (version, chunks) = body.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        match u32::from_le_bytes(*version) {
            VERSION => Self::from_chunks(path, chunks)
                .ok_or_else(|| invalid("this snapshot's contents do not match the layout of its version")),
            other => {
                Err(invalid(&format!("this snapshot has version {other}, and this flockfield reads up to {VERSION}")))
            }
        }
    }

    /// Parses the chunks that follow the version. Each is a tag, a 64-bit length and the data.
    fn from_chunks(path: &Path, mut rest: &[u8]) -> Option<Self> {
        let mut chunks = Vec::new();
        while !rest.is_empty() {
            let (tag, tail) = rest.split_first_chunk::<4>()?;
            let (length, tail) = tail.split_first_chunk()?;
            let (data, tail) = tail.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            chunks.push((tag, data));
            rest = tail;
        }
        let [(b"SCNE", scene), (b"KEYS", keys), (b"STEP", progress), ref others @ ..] = chunks[..] else { return None };
        let (&[steps, elapsed, ids, dropped, ref landing @ ..], []) = progress.as_chunks() else { return None };
        let landing = match read_words(landing.as_flattened())?[..] {
            [] => Landing::default(),
            [share, spacing] => Landing { share: f32::from_bits(share), spacing: f32::from_bits(spacing) },
            _ => return None,
        };
        let [steps, elapsed, ids, dropped] = [steps, elapsed, ids, dropped].map(u64::from_le_bytes);
        let state_count = others.iter().take_while(|(tag, _)| *tag == b"SLOT").count();
        let (states, others) = others.split_at(state_count);
        let rebirth_count = others.iter().take_while(|(tag, _)| *tag == b"BORN").count();
        let (rebirths, assets) = others.split_at(rebirth_count);
        Some(Self {
            origin: path.display().to_string(),
            scene: str::from_utf8(scene).ok()?.to_owned(),
            keys: str::from_utf8(keys).ok()?.to_owned(),
            progress: Progress {
                steps: Some(steps).filter(|&steps| steps < u64::MAX / 2)?,
                elapsed: f64::from_bits(elapsed),
                id_gap: ids as u32,
                landing,
            },
            pool: Pool {
                next_id: (ids >> 32) as u32,
                dropped: glam::UVec2::new(dropped as u32, (dropped >> 32) as u32),
                ..Pool::default()
            },
            states: states.iter().map(|(_, data)| read_slots(data)).collect::<Option<_>>()?,
            rebirth_steps: rebirths.iter().map(|(_, data)| read_words(data)).collect::<Option<_>>()?,
            assets: assets.iter().map(|&(tag, data)| (*tag, data.to_vec())).collect(),
        })
    }
}

fn read_words(data: &[u8]) -> Option<Vec<u32>> {
    let (words, []) = data.as_chunks() else { return None };
    Some(words.iter().copied().map(u32::from_le_bytes).collect())
}

fn write_slots(table: &ParticleTable) -> Vec<u8> {
    let layout = table.layout();
    let extras = layout.extra_attributes().count();
    let mut bytes = vec![layout.axes as u8, layout.has_lifetime().into(), layout.has_memory().into(), extras as u8];
    for attribute in layout.extra_attributes() {
        bytes.extend(attribute.name.bytes().chain(std::iter::repeat(0)).take(NAME_BYTES));
        bytes.extend([attribute.floats as u16, attribute.scalar as u16].map(u16::to_le_bytes).as_flattened());
    }
    table.for_each(|slot, attributes| {
        bytes.extend([slot.id, slot.species].map(u32::to_le_bytes).as_flattened());
        let floats = slot.position.iter().chain(&slot.velocity).chain(attributes);
        bytes.extend(floats.flat_map(|float| float.to_le_bytes()));
    });
    bytes
}

fn read_slots(data: &[u8]) -> Option<ParticleTable> {
    let [axes @ (2 | 3), has_lifetime @ (0 | 1), has_memory @ (0 | 1), extras, ref rest @ ..] = *data else {
        return None;
    };
    let (descriptions, rest) = rest.split_at_checked(usize::from(extras) * (NAME_BYTES + 4))?;
    let extras: Vec<_> = descriptions.chunks(NAME_BYTES + 4).map(read_attribute).collect::<Option<_>>()?;
    let layout = Layout::plain(axes.into())
        .with(Attribute::LIFETIME.into_iter().filter(|_| has_lifetime == 1))
        .with((has_memory == 1).then_some(Attribute::MEMORY))
        .with(extras);
    // Each slot starts with 8 words: the id, the type, the position and the velocity.
    let width = 8 + layout.floats();
    let words = read_words(rest).filter(|words| words.len().is_multiple_of(width))?;
    let mut table = ParticleTable::new(&layout, Vec::new());
    for slot in words.chunks(width) {
        let vector = |first: usize| [0, 1, 2].map(|axis| f32::from_bits(slot[first + axis]));
        let particle = Particle { species: slot[1], velocity: vector(5), ..Particle::new(slot[0], vector(2)) };
        table.push(particle, |index| Some(f32::from_bits(slot[8 + index])));
    }
    Some(table)
}

fn read_attribute(description: &[u8]) -> Option<Attribute> {
    let (name, &[low, high, scalar, 0]) = description.split_last_chunk()? else { return None };
    let name = str::from_utf8(name).ok()?.trim_end_matches('\0').to_owned().into();
    let floats = u16::from_le_bytes([low, high]).into();
    let scalar = *Scalar::ALL.get(usize::from(scalar))?;
    Some(Attribute { name, floats, scalar }).filter(|attribute| !attribute.is_built_in())
}
