//! Moving pictures: MP4, WebM and ProRes through an installed ffmpeg; GIF and numbered PNGs directly.

mod ffmpeg;
mod gif;
mod sequence;

use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::JoinHandle;

pub(crate) use gif::FASTEST_GIF;
pub(crate) use sequence::frame_path;

use crate::render::Picture;
use crate::{Error, Result, io};

/// Frames that may wait for the encoder. After that, whoever adds one waits.
const QUEUE: usize = 4;
/// The least and the greatest frame rate.
const RATES: std::ops::RangeInclusive<f64> = 0.1..=1000.0;

/// What all the frames of a video share.
#[derive(Clone, Debug)]
pub(crate) struct Format {
    pub(crate) size: [u32; 2],
    /// By default 60, or 30 in a GIF.
    pub(crate) fps: Option<f64>,
    pub(crate) transparent: bool,
    /// The TOML that numbered PNGs carry.
    pub(crate) scene: String,
    /// The number of the first of those.
    pub(crate) first_frame: u64,
}

trait Encoder: Send {
    fn add(&mut self, picture: &Picture) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// A video being encoded on a thread of its own. Dropped unfinished, it leaves no video file.
#[derive(Debug)]
pub(crate) struct Video {
    /// `None` on the channel asks for the file to be finished.
    frames: Option<SyncSender<Option<Picture>>>,
    thread: Option<JoinHandle<Result<()>>>,
}

impl Video {
    /// The path's ending picks the format.
    pub(crate) fn create(path: &Path, format: &Format) -> Result<Self> {
        let refuse = |cause: &str| Err(Error::input(path.display(), cause));
        let extension = io::extension(path);
        if format.fps.is_some_and(|fps| !RATES.contains(&fps)) {
            return refuse(&format!("the frame rate must be from {} to {}", RATES.start(), RATES.end()));
        }
        let mut encoder: Box<dyn Encoder> = match extension.as_str() {
            "mp4" | "gif" if format.transparent => {
                return refuse("this format has no alpha; use .mov, .webm or .png, or set view.transparent=false");
            }
            "mp4" | "webm" | "mov" => Box::new(ffmpeg::Ffmpeg::start(path, &extension, format)?),
            "gif" => Box::new(gif::Gif::create(path, format)?),
            "png" => Box::new(sequence::Sequence::create(path, format)?),
            _ => return refuse("a video must end in .mp4, .webm, .mov (ProRes), .gif, or .png for numbered frames"),
        };
        let (frames, queue) = sync_channel(QUEUE);
        let thread = std::thread::spawn(move || {
            for frame in queue {
                match frame {
                    Some(picture) => encoder.add(&picture)?,
                    None => return encoder.finish(),
                }
            }
            Ok(())
        });
        Ok(Self { frames: Some(frames), thread: Some(thread) })
    }

    pub(crate) fn add(&mut self, picture: Picture) -> Result<()> {
        if self.send(Some(picture)) { Ok(()) } else { self.join() }
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.send(None);
        self.join()
    }

    fn send(&self, frame: Option<Picture>) -> bool {
        self.frames.as_ref().is_some_and(|frames| frames.send(frame).is_ok())
    }

    fn join(&mut self) -> Result<()> {
        self.frames = None;
        let outcome = self.thread.take().and_then(|thread| thread.join().ok());
        outcome.unwrap_or_else(|| Err(Error::Device("the video's encoder has stopped".to_owned())))
    }
}

impl Drop for Video {
    fn drop(&mut self) {
        // Waits for the encoder to remove its draft. Whatever ended the video has its own error.
        let _ = self.join();
    }
}
