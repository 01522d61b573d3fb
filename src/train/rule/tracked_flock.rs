//! The public interface for reading recorded tracks and learning a rule from them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use glam::{DVec3, Vec3};

use super::Examples;
use super::tracks::{Motion, MotionOptions};
use crate::formats::state;
use crate::formats::tracks::{self, Import, TrackColumns};
use crate::grid::LENGTH_RANGE;
use crate::io::{Files, Output};
use crate::particle::{Layout, ParticleTable};
use crate::rule::Arena;
use crate::settings::{BesideKind, Boundary};
use crate::{Error, Particle, Result, Scene, Value};

const MAX_SMOOTHING: f32 = 100.0;
const MAX_WINDOW: u32 = 100;

/// Recorded positions, frame by frame.
#[derive(Clone, Debug)]
pub struct Tracks {
    path: PathBuf,
    columns: TrackColumns,
    import: Import,
}

impl Tracks {
    /// Reads a tracker's export, an npy array of `(frames, particles, axes)`, or a folder with a file for each animal.
    /// `docs/formats.md` lists the exports.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &TrackColumns::default())
    }

    /// Like [`open`](Self::open), with a choice of columns.
    pub fn open_with(path: impl AsRef<Path>, columns: &TrackColumns) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(path, columns, tracks::open(path, &Files::default(), columns)?))
    }

    /// Like [`open_with`](Self::open_with), for the contents of the file `path`.
    pub fn from_bytes(path: impl AsRef<Path>, bytes: &[u8], columns: &TrackColumns) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(path, columns, tracks::from_bytes(path, bytes, columns)?))
    }

    /// Like [`open_with`](Self::open_with), for the name and the contents of each file in `folder`.
    pub fn from_files(folder: impl AsRef<Path>, files: &[(PathBuf, &[u8])], columns: &TrackColumns) -> Result<Self> {
        let contents: HashMap<_, _> = files.iter().map(|(path, bytes)| (path.as_path(), *bytes)).collect();
        let paths = files.iter().map(|(path, _)| path.clone()).collect();
        let import = tracks::from_files(folder.as_ref(), paths, |path| Ok(contents[path]), columns)?;
        Ok(Self::new(folder.as_ref(), columns, import))
    }

    fn new(path: &Path, columns: &TrackColumns, mut import: Import) -> Self {
        if columns.get("z").is_none() {
            import.drop_constant_height();
        }
        Self { path: path.to_owned(), columns: columns.clone(), import }
    }

    /// Sentences for the user that say which columns were taken, and each thing that was left out or changed.
    pub fn notes(&self) -> &[String] {
        &self.import.notes
    }

    /// The frames per unit of time, if the file states that or has a column of times.
    pub fn stated_fps(&self) -> Option<f64> {
        self.import.stated_fps
    }

    /// The number of frames.
    pub fn frames(&self) -> usize {
        self.import.recording.frames()
    }

    /// The number of tracks.
    pub fn particles(&self) -> usize {
        self.import.recording.particles
    }

    /// 2 or 3.
    pub fn axes(&self) -> usize {
        self.import.recording.axes
    }

    /// The number of times that a track crosses most of the recording's extent in one frame. This happens in a
    /// wrapped world.
    pub fn jumps(&self) -> usize {
        self.import.recording.jumps()
    }
}

/// Facts about a recording that its file does not hold.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrackOptions {
    /// How far a particle sees, in the tracks' own units.
    pub radius: f32,
    /// The number of frames per unit of time, as the file numbers them. For frames 0, 10, 20, each row is 10 frames.
    pub fps: f32,
    /// The length of the world on each axis, if it wraps.
    pub wrap: Option<Vec<f32>>,
    /// The width of the smoothing that reduces noise, in frames to each side. 0 turns it off.
    pub smoothing: f32,
    /// An acceleration spans this many frames to each side, which reduces noise and copes with a low frame rate. At 0
    /// it is the exact inverse of one step. By default it is chosen from the tracks, or is 0 if they are smoothed.
    pub window: Option<u32>,
    /// The shape of the wall that the animals see. By default it is the one that explains their motion best, if any
    /// does.
    pub arena: Option<Arena>,
}

impl TrackOptions {
    /// Tracks in a world that does not wrap, with no smoothing.
    pub fn new(radius: f32, fps: f32) -> Self {
        Self { radius, fps, wrap: None, smoothing: 0.0, window: None, arena: None }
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
        if self.window.is_some_and(|window| window > MAX_WINDOW) {
            return Err(Error::input("window", format!("the most is {MAX_WINDOW} frames")));
        }
        if self.wrap.is_some() && self.arena.is_some_and(|arena| arena != Arena::None) {
            return Err(Error::input("arena", "a world that wraps has no wall"));
        }
        Ok(())
    }
}

/// Tracks with their velocities, from which a rule can be learned.
#[derive(Debug)]
pub struct TrackedFlock {
    path: PathBuf,
    columns: TrackColumns,
    /// Its `fps` counts the frames of the recording, whatever their numbers were.
    options: TrackOptions,
    motion: Motion,
    initial_frame: usize,
}

impl TrackedFlock {
    /// Computes the velocities, detects any speed limits, and chooses the window and the arena.
    pub fn new(tracks: Tracks, mut options: TrackOptions) -> Result<Self> {
        options.fps = (f64::from(options.fps) / tracks.import.stride) as f32;
        options.check(tracks.axes())?;
        let padded = |sides: &Vec<f32>| Vec3::from(std::array::from_fn(|axis| sides.get(axis).copied().unwrap_or(0.0)));
        let TrackOptions { radius, fps, smoothing, .. } = options;
        let motion_options = MotionOptions { radius, fps, smoothing, wrap: options.wrap.as_ref().map(padded) };
        let mut motion = Motion::new(&tracks.path.display().to_string(), tracks.import.recording, motion_options)?;
        match options.window {
            None if smoothing == 0.0 => motion.choose_window(),
            given => motion.window = given.unwrap_or(0) as usize,
        }
        match options.arena {
            None if options.wrap.is_none() => motion.choose_arena(),
            given => motion.set_arena(given.unwrap_or(Arena::None)),
        }
        Ok(Self { path: tracks.path, columns: tracks.columns, options, initial_frame: motion.initial_frame(), motion })
    }

    /// The value of [`TrackOptions::window`] that is used.
    pub fn window(&self) -> u32 {
        self.motion.window as u32
    }

    /// The value of [`TrackOptions::arena`] that is used.
    pub fn arena(&self) -> Arena {
        self.motion.arena
    }

    /// Returns training examples. The last frames are held out, and `seed` decides which particles are sampled.
    pub fn examples(&self, seed: u32) -> Examples {
        Examples(self.motion.dataset(&self.path.display().to_string(), seed))
    }

    /// A scene that runs the rule in the file `weights` beside the recording. It starts from the file
    /// `initial_state`, which [`write_initial_state`](Self::write_initial_state) writes.
    pub fn scene(&self, weights: &Path, initial_state: &Path) -> Result<Scene> {
        let Motion { recording, limits, speed_percentiles, .. } = &self.motion;
        let point = |point: DVec3| Value::from(point.to_array()[..recording.axes].to_vec());
        let path = |path: &Path| Value::from(&*path.to_string_lossy());
        let speed = |end: usize| Value::from(limits[end].unwrap_or(speed_percentiles[end]));
        let [low, high] = self.motion.corners;
        let (size, boundary) = match &self.options.wrap {
            Some(size) => (size.clone().into(), Boundary::Wrap),
            None => (point(high - low), Boundary::Bounce),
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
            ("beside.origin", point(self.origin())),
            // The recording then shows the frame that the learned flock starts from.
            ("beside.skip", (self.initial_frame as u32 - 1).into()),
        ])?;
        if self.arena() != Arena::None {
            scene.set("rule.arena", self.arena())?;
        }
        if !self.columns.is_empty() {
            scene.set("beside.columns", self.columns.to_string())?;
        }
        Ok(scene)
    }

    /// Writes the first frame that has nearly all the animals, as CSV or npy, in the coordinates of
    /// [`scene`](Self::scene).
    pub fn write_initial_state(&self, output: Output) -> Result<()> {
        state::write(output, &ParticleTable::new(&Layout::plain(self.motion.recording.axes), self.particles_after(0)))
    }

    /// The number of frames after the initial state.
    pub(crate) fn frames_to_run(&self) -> usize {
        self.motion.recording.frames() - 1 - self.initial_frame
    }

    /// The recorded particles, this many frames after the initial state and in the scene's coordinates.
    pub(crate) fn particles_after(&self, frames: usize) -> Vec<Particle> {
        self.motion.particles(self.initial_frame + frames, self.origin())
    }

    /// The point of the recording that lies at the scene's origin.
    fn origin(&self) -> DVec3 {
        if self.options.wrap.is_some() { DVec3::ZERO } else { self.motion.corners[0] }
    }
}
