//! Snapshots: all that a run needs to go on to the same bits. `docs/formats.md` gives the layout.

use std::io::Write;
use std::path::Path;

use super::Output;
use crate::sim::Progress;
use crate::{Error, Particle, Result};

const MAGIC: &[u8] = b"FLOCKSNP";
const VERSION: u32 = 1;
const SLOT_BYTES: usize = 32;

#[derive(Debug, PartialEq)]
pub(crate) struct Snapshot {
    /// The TOML of the scene, with its cues.
    pub(crate) scene: String,
    /// The TOML of the keys as they stand at this step.
    pub(crate) keys: String,
    pub(crate) progress: Progress,
    /// In their order on the device, which decides the order of every sum.
    pub(crate) slots: Vec<Particle>,
    /// The weight file of each field that is running.
    pub(crate) fields: Vec<Vec<u8>>,
}

pub(crate) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

impl Snapshot {
    pub(crate) fn write(&self, mut output: Output) -> Result<()> {
        output.write(|file| file.write_all(&self.to_bytes()))?;
        output.finish()
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        let Progress { steps, elapsed, id_gap } = self.progress;
        let progress = [&steps.to_le_bytes()[..], &elapsed.to_le_bytes(), &id_gap.to_le_bytes()].concat();
        let slots = self.slots.iter().flat_map(|slot| {
            let ([x, y, z], [vx, vy, vz]) = (slot.position.map(f32::to_bits), slot.velocity.map(f32::to_bits));
            [slot.id, slot.species, x, y, z, vx, vy, vz].map(u32::to_le_bytes)
        });
        let slots = slots.collect::<Vec<_>>().into_flattened();

        let mut bytes = [MAGIC, &VERSION.to_le_bytes()].concat();
        let chunks = [
            (b"SCNE", self.scene.as_bytes()),
            (b"KEYS", self.keys.as_bytes()),
            (b"STEP", &progress),
            (b"SLOT", &slots),
        ];
        for (tag, data) in chunks.into_iter().chain(self.fields.iter().map(|field| (b"WGHT", &field[..]))) {
            bytes.extend(tag);
            bytes.extend((data.len() as u64).to_le_bytes());
            bytes.extend(data);
        }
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
        let mut chunk = |tag: &[u8]| {
            let (length, tail) = rest.strip_prefix(tag)?.split_first_chunk()?;
            let (data, tail) = tail.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
            rest = tail;
            Some(data)
        };
        let scene = str::from_utf8(chunk(b"SCNE")?).ok()?.to_owned();
        let keys = str::from_utf8(chunk(b"KEYS")?).ok()?.to_owned();
        let (&[steps, elapsed], id_gap) = chunk(b"STEP")?.as_chunks() else { return None };
        let progress = Progress {
            steps: Some(u64::from_le_bytes(steps)).filter(|&steps| steps < u64::MAX / 2)?,
            elapsed: f64::from_le_bytes(elapsed),
            id_gap: u32::from_le_bytes(id_gap.try_into().ok()?),
        };
        let (slots, []) = chunk(b"SLOT")?.as_chunks::<SLOT_BYTES>() else { return None };
        let slot = |bytes: &[u8; SLOT_BYTES]| {
            let [id, species, x, y, z, vx, vy, vz] = bytemuck::cast::<_, [[u8; 4]; 8]>(*bytes).map(u32::from_le_bytes);
            Particle {
                id,
                species,
                position: [x, y, z].map(f32::from_bits),
                velocity: [vx, vy, vz].map(f32::from_bits),
            }
        };
        let fields = std::iter::from_fn(|| chunk(b"WGHT").map(<[u8]>::to_vec)).collect();
        rest.is_empty().then(|| Self { scene, keys, progress, fields, slots: slots.iter().map(slot).collect() })
    }
}
