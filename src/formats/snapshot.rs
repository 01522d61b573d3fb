//! Snapshots: all that a run needs to go on to the same bits. `docs/formats.md` gives the layout.

use std::path::Path;

use crate::engine::{Pool, Progress};
use crate::io::Output;
use crate::particle::Layout;
use crate::{Error, Particle, Result};

const MAGIC: &[u8] = b"FLOCKSNP";
const VERSION: u32 = 1;

pub(crate) type Tag = [u8; 4];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Snapshot {
    /// The TOML of the scene, with its cues.
    pub(crate) scene: String,
    /// The TOML of the keys as they stand at this step.
    pub(crate) keys: String,
    pub(crate) progress: Progress,
    pub(crate) pool: Pool,
    /// For the scene's own particles, and any beside them: the slots in their order on the device,
    /// which decides the order of every sum.
    pub(crate) states: Vec<(Layout, Vec<Particle>)>,
    /// For each of those that has rebirth, the step in which each particle was last reborn.
    pub(crate) rebirth_steps: Vec<Vec<u32>>,
    /// The files that the run has read: weights, a user's rule, tracks.
    pub(crate) assets: Vec<(Tag, Vec<u8>)>,
}

pub(crate) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl Snapshot {
    pub(crate) fn write(&self, output: Output) -> Result<()> {
        output.finish_with(&self.to_bytes())
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Progress { steps, elapsed, id_gap } = self.progress;
        let ids = u64::from(id_gap) | u64::from(self.pool.next_id) << 32;
        let progress = [steps, elapsed.to_bits(), ids, self.pool.dropped()].map(u64::to_le_bytes);
        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        let mut add = |tag: &Tag, data: &[u8]| {
            bytes.extend([&tag[..], &(data.len() as u64).to_le_bytes(), data].into_iter().flatten())
        };
        add(b"SCNE", self.scene.as_bytes());
        add(b"KEYS", self.keys.as_bytes());
        add(b"STEP", progress.as_flattened());
        for &(layout, ref slots) in &self.states {
            let words = slots.iter().flat_map(|slot| {
                let floats = slot.position.into_iter().chain(slot.velocity).chain(slot.extras(layout));
                [slot.id, slot.species].into_iter().chain(floats.map(f32::to_bits))
            });
            let header = [layout.axes as u8, layout.has_lifetime.into(), layout.has_memory.into(), 0];
            add(b"SLOT", [header].into_iter().chain(words.map(u32::to_le_bytes)).collect::<Vec<_>>().as_flattened());
        }
        for steps in &self.rebirth_steps {
            add(b"BORN", &steps.iter().flat_map(|step| step.to_le_bytes()).collect::<Vec<_>>());
        }
        self.assets.iter().for_each(|(tag, data)| add(tag, data));
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    pub(crate) fn read(path: &Path, bytes: &[u8]) -> Result<Self> {
        let refuse = |cause: &str| Error::input(path.display(), cause);
        let damaged = || refuse("this snapshot is damaged or cut short: its checksum does not match");
        if !is_one(bytes) {
            return Err(refuse("this is not a flockfield snapshot; --save writes one"));
        }
        let (body, checksum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let (version, chunks) = body.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(damaged)?;
        if crc32fast::hash(body) != u32::from_le_bytes(*checksum) {
            return Err(damaged());
        }
        match u32::from_le_bytes(*version) {
            VERSION => {
                Self::from_chunks(chunks).ok_or_else(|| refuse("this snapshot's chunks are not those of its version"))
            }
            other => {
                Err(refuse(&format!("this snapshot has version {other}, and this flockfield reads up to {VERSION}")))
            }
        }
    }

    fn from_chunks(mut rest: &[u8]) -> Option<Self> {
        let mut chunks = Vec::new();
        while !rest.is_empty() {
            let (tag, tail) = rest.split_first_chunk::<4>()?;
            let (length, tail) = tail.split_first_chunk()?;
            let (data, tail) = tail.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            chunks.push((tag, data));
            rest = tail;
        }
        let [(b"SCNE", scene), (b"KEYS", keys), (b"STEP", progress), ref others @ ..] = chunks[..] else { return None };
        let (&[steps, elapsed, ids, dropped], []) = progress.as_chunks() else { return None };
        let [steps, elapsed, ids, dropped] = [steps, elapsed, ids, dropped].map(u64::from_le_bytes);
        let (states, others) = others.split_at(others.iter().take_while(|(tag, _)| *tag == b"SLOT").count());
        let (rebirths, assets) = others.split_at(others.iter().take_while(|(tag, _)| *tag == b"BORN").count());
        Some(Self {
            scene: str::from_utf8(scene).ok()?.to_owned(),
            keys: str::from_utf8(keys).ok()?.to_owned(),
            progress: Progress {
                steps: Some(steps).filter(|&steps| steps < u64::MAX / 2)?,
                elapsed: f64::from_bits(elapsed),
                id_gap: ids as u32,
            },
            pool: Pool {
                next_id: (ids >> 32) as u32,
                dropped: glam::UVec2::new(dropped as u32, (dropped >> 32) as u32),
                ..Pool::default()
            },
            states: states.iter().map(|(_, data)| state(data)).collect::<Option<_>>()?,
            rebirth_steps: rebirths.iter().map(|(_, data)| words(data)).collect::<Option<_>>()?,
            assets: assets.iter().map(|&(tag, data)| (*tag, data.to_vec())).collect(),
        })
    }
}

fn words(data: &[u8]) -> Option<Vec<u32>> {
    let (words, []) = data.as_chunks() else { return None };
    Some(words.iter().copied().map(u32::from_le_bytes).collect())
}

fn state(data: &[u8]) -> Option<(Layout, Vec<Particle>)> {
    let ([[axes @ (2 | 3), has_lifetime @ (0 | 1), has_memory @ (0 | 1), 0], words @ ..], []) = data.as_chunks() else {
        return None;
    };
    let layout = Layout { axes: (*axes).into(), has_lifetime: *has_lifetime == 1, has_memory: *has_memory == 1 };
    let width = 8 + layout.extras().count();
    let slot = |words: &[[u8; 4]]| {
        let ([id, species], floats) = ([0, 1].map(|word| u32::from_le_bytes(words[word])), &words[2..]);
        let [position, velocity] = [0, 3].map(|first| [0, 1, 2].map(|axis| f32::from_le_bytes(floats[first + axis])));
        let mut particle = Particle { species, velocity, ..Particle::new(id, position) };
        particle.extras_mut(layout).zip(&floats[6..]).for_each(|(extra, &word)| *extra = f32::from_le_bytes(word));
        particle
    };
    words.len().is_multiple_of(width).then(|| (layout, words.chunks(width).map(slot).collect()))
}
