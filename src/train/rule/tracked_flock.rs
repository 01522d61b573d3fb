//! The public interface for reading recorded tracks and learning a rule from them.

use std::path::{Path, PathBuf};

use glam::Vec3;

use super::Examples;
use super::tracks::{Motion, MotionOptions};
use crate::formats::{state, tracks};
use crate::grid::LENGTH_RANGE;
use crate::io::{self, Output};
use crate::particle::{Layout, ParticleTable};
use crate::rule::replay::Recording;
use crate::settings::{BesideKind, Boundary};
use crate::{Error, Result, Scene, Value};

const MAX_SMOOTHING: f32 = 100.0;

/// Recorded positions, frame by frame.
#[derive(Clone, Debug)]
pub struct Tracks {
    path: PathBuf,
    recording: Recording,
}

impl Tracks {
    /// Reads an npy array of `(frames, particles, axes)`, or a CSV with the columns frame, id, x, y and perhaps z.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_bytes(&path, &io::read(path.as_ref())?)
    }

    /// Like [`open`](Self::open), for the contents of the file `path`.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: &[u8]) -> Result<Self> {
        let path = path.as_ref().to_owned();
        Ok(Self { recording: tracks::from_bytes(&path, bytes)?, path })
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.recording.frames()
    }

    /// The number of tracks.
    pub fn particles(&self) -> usize {
        self.recording.particles
    }

    /// 2 or 3.
    pub fn axes(&self) -> usize {
        self.recording.axes
    }

    /// The number of times that a track crosses most of the recording's extent in one frame. This happens in a
    /// wrapped world.
    pub fn jumps(&self) -> usize {
        self.recording.jumps()
    }
}

/// Facts about a recording that its file does not hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackOptions {
    /// How far a particle sees, in the tracks' own units.
    pub radius: f32,
    /// The number of frames per unit of time.
    pub fps: f32,
    /// The length of the world on each axis, if it wraps.
    pub wrap: Option<Vec<f32>>,
    /// The width of the smoothing that reduces noise, in frames to each side. 0 turns it off.
    pub smoothing: f32,
}

impl TrackOptions {
    /// Tracks in a world that does not wrap, with no smoothing.
    pub fn new(radius: f32, fps: f32) -> Self {
        Self { radius, fps, wrap: None, smoothing: 0.0 }
    }

    fn check(&self, axes: usize) -> Result<()> {
        let sides = self.wrap.iter().flatten().map(|&side| ("wrap", side));
        for (name, number) in sides.chain([("radius", self.radius), ("fps", self.fps)]) {
            let [min, max] = LENGTH_RANGE;
            if !(min as f32..=max as f32).contains(&number) {
                return Err(Error::input(name, format!("{number} is not from {min} to {max}")));
            }
        }
        if let Some(sides) = self.wrap.as_ref().map(Vec::len).filter(|&sides| sides != axes) {
            return Err(Error::input("wrap", format!("it has {sides} sides, and the tracks have {axes} axes")));
        }
        if !(0.0..=MAX_SMOOTHING).contains(&self.smoothing) {
            return Err(Error::input("smoothing", format!("the most is {MAX_SMOOTHING} frames")));
        }
        Ok(())
    }
}

/// Tracks with their velocities, from which a rule can be learned.
#[derive(Debug)]
pub struct TrackedFlock {
    path: PathBuf,
    options: TrackOptions,
    motion: Motion,
}

impl TrackedFlock {
    /// Computes the velocities, and detects any speed limits.
    pub fn new(tracks: Tracks, options: TrackOptions) -> Result<Self> {
        options.check(tracks.axes())?;
        let padded = |sides: &Vec<f32>| Vec3::from(std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(0.0)));
        let TrackOptions { radius, fps, smoothing, .. } = options;
        let motion_options = MotionOptions { radius, fps, smoothing, wrap: options.wrap.as_ref().map(padded) };
        let motion = Motion::new(&tracks.path.display().to_string(), tracks.recording, motion_options)?;
        Ok(Self { path: tracks.path, options, motion })
    }

    /// Returns training examples. The last frames are held out, and `seed` decides which particles are sampled.
    pub fn examples(&self, seed: u32) -> Examples {
        Examples(self.motion.dataset(&self.path.display().to_string(), seed))
    }

    /// A scene that runs the rule in the file `weights` beside the recording. It starts from the file
    /// `initial_state`, which [`write_initial_state`](Self::write_initial_state) writes.
    pub fn scene(&self, weights: &Path, initial_state: &Path) -> Result<Scene> {
        let Motion { recording, limits, speed_percentiles, .. } = &self.motion;
        let point = |floats: &[f32]| Value::from(floats[..recording.axes].to_vec());
        let path = |path: &Path| Value::from(&*path.to_string_lossy());
        let speed = |end: usize| Value::from(limits[end].unwrap_or(speed_percentiles[end]));
        let [low, high] = recording.bounds();
        let (size, boundary) = match &self.options.wrap {
            Some(size) => (point(size), Boundary::Wrap),
            None => (point(&(high - low).max(Vec3::splat(self.options.radius)).to_array()), Boundary::Bounce),
        };
        let mut scene = Scene::parse(
            "rule.kind = 'learned'\nview = { outline = true, tile = false, trails = 4, size = 1.5, zoom = 0.95 }",
        )?;
        scene.set_all([
            ("world.size", size),
            ("world.boundary", boundary.into()),
            ("particles.from", path(initial_state)),
            ("rule.weights", path(weights)),
            ("motion.dt", (1.0 / f64::from(self.options.fps)).into()),
            ("motion.min_speed", speed(0)),
            ("motion.max_speed", speed(1)),
            ("beside.kind", BesideKind::Tracks.into()),
            ("beside.tracks", path(&self.path)),
            ("beside.origin", point(&self.origin().to_array())),
        ])?;
        Ok(scene)
    }

    /// Writes the first frame that has velocities, as CSV or npy, in the coordinates of [`scene`](Self::scene).
    pub fn write_initial_state(&self, output: Output) -> Result<()> {
        let mut frames = (1..self.motion.recording.frames()).map(|frame| self.motion.frame(frame));
        let mut particles = frames.find(|frame| !frame.is_empty()).unwrap_or_default();
        let origin = self.origin();
        for particle in &mut particles {
            particle.position = (Vec3::from(particle.position) - origin).into();
        }
        state::write(output, &ParticleTable::new(&Layout::plain(self.motion.recording.axes), particles))
    }

    /// The point of the recording that lies at the scene's origin.
    fn origin(&self) -> Vec3 {
        if self.options.wrap.is_some() { Vec3::ZERO } else { self.motion.recording.bounds()[0] }
    }
}
