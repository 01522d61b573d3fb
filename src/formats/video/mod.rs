//! Writes videos. MP4, WebM and ProRes need an installed ffmpeg. GIFs and numbered PNGs are written directly.

mod bleed;
mod ffmpeg;
mod gif;
mod looped;
mod sequence;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

pub use gif::MAX_GIF_FPS;
use looped::{Loop, Looped};
pub(crate) use sequence::{frame_path, guard_frames};

use crate::io::Guard;
use crate::render::{MAX_SIDE, Picture};
use crate::{Error, Result, io};

/// The number of frames that may wait for the encoder before [`Video::add`] blocks.
const MAX_QUEUED_FRAMES: usize = 4;
/// The allowed lengths of a loop, in seconds.
const LOOP_RANGE: std::ops::RangeInclusive<f64> = 0.01..=86_400.0;
/// The allowed frame rates.
const FPS_RANGE: std::ops::RangeInclusive<f64> = 0.1..=1000.0;

/// The size, the frame rate and the other options of a video.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VideoOptions {
    /// The width and the height, in pixels.
    pub size: [u32; 2],
    /// Frames per second. The default is 60, or 30 for a GIF.
    pub fps: Option<f64>,
    /// Whether to keep the pictures' alpha.
    pub transparent: bool,
    /// The number of the first file, if the frames are numbered PNGs.
    pub first_frame: u64,
    /// Makes a loop of this many seconds, whose end fades into its start. It takes
    /// [`loop_frames`](Self::loop_frames) pictures, which is up to a second's worth more than it has.
    pub loop_seconds: Option<f64>,
    /// The scene's TOML, which is stored in each numbered PNG.
    pub(crate) scene: String,
}

impl VideoOptions {
    /// An opaque video of `[width, height]` pixels, at the default frame rate.
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, fps: None, transparent: false, first_frame: 0, loop_seconds: None, scene: String::new() }
    }

    /// The number of pictures that the video at `path` takes, if it is a loop.
    pub fn loop_frames(&self, path: &Path) -> Result<Option<u64>> {
        Ok(self.as_loop(path)?.map(Loop::source_frames))
    }

    fn as_loop(&self, path: &Path) -> Result<Option<Loop>> {
        if self.loop_seconds.is_some_and(|seconds| !LOOP_RANGE.contains(&seconds)) {
            let cause = format!("a loop must last from {} to {} seconds", LOOP_RANGE.start(), LOOP_RANGE.end());
            return Err(Error::input(path.display(), cause));
        }
        let fps = self.fps.unwrap_or(if io::extension(path) == "gif" { 30.0 } else { 60.0 });
        Ok(self.loop_seconds.map(|seconds| Loop::new(seconds, fps.min(*FPS_RANGE.end()))))
    }
}

trait Encoder: Send {
    fn add(&mut self, picture: &Picture) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// A video that is being encoded on its own thread. If it is dropped before it is finished, it leaves no partial
/// file.
#[derive(Debug)]
pub struct Video {
    /// Sends frames to the encoder's thread. Sending `None` tells it to finish the file.
    frames: Option<SyncSender<Option<Picture>>>,
    thread: Option<JoinHandle<Result<()>>>,
    size: [u32; 2],
    path: PathBuf,
}

impl Video {
    /// Creates a video. The path's extension selects the format: `.mp4`, `.webm` and `.mov` (ProRes) need ffmpeg,
    /// `.gif` does not, and `.png` writes numbered frames.
    pub fn create(path: &Path, options: &VideoOptions) -> Result<Self> {
        let refuse = |cause: &str| Err(Error::input(path.display(), cause));
        let extension = io::extension(path);
        if cfg!(target_family = "wasm") {
            return refuse("video cannot be written in a browser");
        }
        if options.fps.is_some_and(|fps| !FPS_RANGE.contains(&fps)) {
            return refuse(&format!("the frame rate must be from {} to {}", FPS_RANGE.start(), FPS_RANGE.end()));
        }
        if options.size.iter().any(|side| !(1..=MAX_SIDE).contains(side)) {
            return refuse(&format!("each side of a video must be from 1 to {MAX_SIDE} pixels"));
        }
        let mut encoder: Box<dyn Encoder> = match extension.as_str() {
            "mp4" | "gif" if options.transparent => {
                return refuse("this format has no alpha; use .mov, .webm or .png, or set view.transparent=false");
            }
            "mp4" | "webm" | "mov" => Box::new(ffmpeg::Ffmpeg::start(path, &extension, options)?),
            "gif" => Box::new(gif::Gif::create(path, options)?),
            "png" => Box::new(sequence::Sequence::create(path, options)?),
            _ => return refuse("a video must end in .mp4, .webm, .mov (ProRes), .gif, or .png for numbered frames"),
        };
        if let Some(frames) = options.as_loop(path)? {
            encoder = Box::new(Looped::new(encoder, frames, path)?);
        }
        let (frames, queue) = sync_channel(MAX_QUEUED_FRAMES);
        let thread = std::thread::spawn(move || {
            for frame in queue {
                match frame {
                    Some(picture) => encoder.add(&picture)?,
                    None => return encoder.finish(),
                }
            }
            Ok(())
        });
        Ok(Self { frames: Some(frames), thread: Some(thread), size: options.size, path: path.to_owned() })
    }

    /// Adds the file of a video at `path` to `guard`, or its numbered frames.
    pub fn guard(path: &Path, guard: &mut Guard) -> Result<()> {
        if io::extension(path) == "png" { guard_frames(path, guard) } else { guard.add(path) }
    }

    /// Adds a frame. It waits if the encoder is several frames behind.
    pub fn add(&mut self, picture: Picture) -> Result<()> {
        if picture.size() != self.size {
            let [width, height] = self.size;
            return Err(Error::input("picture", format!("a frame of this video must have {width}x{height} pixels")));
        }
        // Sending only fails if the thread has ended, and joining it gives the reason.
        if self.send(Some(picture)) { Ok(()) } else { self.join() }
    }

    /// Waits for the encoder, and completes the file.
    pub fn finish(mut self) -> Result<()> {
        self.send(None);
        self.join()
    }

    fn send(&self, frame: Option<Picture>) -> bool {
        self.frames.as_ref().is_some_and(|frames| frames.send(frame).is_ok())
    }

    fn join(&mut self) -> Result<()> {
        self.frames = None;
        let outcome = self.thread.take().and_then(|thread| thread.join().ok());
        outcome.unwrap_or_else(|| Err(Error::io(&self.path, std::io::Error::other("the video's encoder has stopped"))))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        // Wait for the encoder to remove its unfinished file. The caller already has the error that ended the video.
        let _ = self.join();
    }
}
