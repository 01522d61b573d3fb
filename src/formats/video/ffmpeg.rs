//! Pipes frames to an installed ffmpeg.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::bleed::bleed;
use super::{Encoder, VideoOptions};
use crate::io::Output;
use crate::render::Picture;
use crate::{Error, Result};

/// The frames are sRGB. These arguments convert and tag the video to match, so that players do not shift its colours.
/// From version 7.1, ffmpeg takes the tags from the frames and not from its flags, so `setparams` sets them too.
const COLOUR_FILTERS: &str = "out_color_matrix=bt709:out_range=tv:flags=accurate_rnd+full_chroma_int,\
    setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=iec61966-2-1";
const COLOUR_TAGS: &str = "-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1";

#[cfg(windows)]
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

pub(super) struct Ffmpeg {
    child: Child,
    log: File,
    /// Whether the codec keeps alpha, but shares colour between pixels.
    needs_bleed: bool,
    output: Option<Output>,
}

impl Ffmpeg {
    pub(super) fn start(path: &Path, container: &str, options: &VideoOptions) -> Result<Self> {
        let output = Output::create(path)?;
        let [width, height] = options.size;
        let vp9 = "-c:v libvpx-vp9 -crf 24 -b:v 0 -row-mt 1 -cpu-used 4";
        let h264 = "-c:v libx264 -crf 17 -movflags +faststart";
        let (codec, pixel_format) = match container {
            "mov" => {
                ("-c:v prores_ks -profile:v 4444", if options.transparent { "yuva444p10le" } else { "yuv444p10le" })
            }
            "webm" => (vp9, if options.transparent { "yuva420p" } else { "yuv420p" }),
            _ => (h264, "yuv420p"),
        };
        // Players only take H.264 with 4:2:0 chroma, which needs even sides. So an odd side loses its last pixel, and
        // a side of one pixel is stretched to two.
        let [even_width, even_height] =
            options.size.map(|side| if container == "mp4" { (side & !1).max(2) } else { side });
        if [even_width, even_height] != options.size {
            log::info!("{} is {even_width}x{even_height}, because an MP4 needs even sides", path.display());
        }
        let filters = format!(
            "crop={}:{}:0:0,scale={even_width}:{even_height}:{COLOUR_FILTERS}",
            even_width.min(width),
            even_height.min(height)
        );
        let fps = options.fps.unwrap_or(60.0);
        let arguments = format!(
            "-v error -y -f rawvideo -pix_fmt rgba -s {width}x{height} -r {fps} -i - -vf {filters} {COLOUR_TAGS} \
             {codec} -pix_fmt {pixel_format} -f {container}"
        );
        // The prefix stops ffmpeg from reading a colon in the path as a protocol.
        let mut target = OsString::from("file:");
        target.push(output.draft_path());

        let failed = |error: io::Error| Error::io(path, error);
        let log = tempfile::tempfile().map_err(failed)?;
        let mut command = Command::new("ffmpeg");
        command.args(arguments.split_whitespace()).arg(target);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log.try_clone().map_err(failed)?);
        // Give ffmpeg its own process group, so that Ctrl-C does not stop it before it has the last frame.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NEW_PROCESS_GROUP);
        let child = command.spawn().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => failed(io::Error::other(
                "this format needs ffmpeg, which is not on the PATH. Install it (apt install ffmpeg, brew install \
                 ffmpeg or winget install ffmpeg), or write a .gif or numbered .png frames, which need nothing",
            )),
            _ => failed(io::Error::other(format!("ffmpeg cannot be started: {error}"))),
        })?;
        Ok(Self { child, log, needs_bleed: pixel_format == "yuva420p", output: Some(output) })
    }

    /// Closes ffmpeg's input and waits for it to exit. If it failed, the error includes its log.
    fn wait_for_exit(&mut self) -> io::Result<()> {
        if self.child.wait()?.success() {
            return Ok(());
        }
        let mut log_text = String::new();
        self.log.rewind()?;
        self.log.read_to_string(&mut log_text)?;
        Err(io::Error::other(format!("ffmpeg failed: {}", log_text.trim())))
    }

    fn error(&self, error: io::Error) -> Error {
        Error::io(self.output.as_ref().map_or(Path::new("ffmpeg"), Output::path), error)
    }
}

impl Encoder for Ffmpeg {
    fn add(&mut self, picture: &Picture) -> Result<()> {
        let bled = self.needs_bleed.then(|| bleed(picture.pixels(), picture.size()[0] as usize));
        let pixels = bled.as_deref().unwrap_or(picture.pixels());
        let written = self.child.stdin.as_mut().map_or(Ok(()), |input| input.write_all(pixels.as_flattened()));
        // A write usually fails because ffmpeg has exited, and then its log explains more than the write error.
        written.or_else(|error| self.wait_for_exit().and(Err(error))).map_err(|error| self.error(error))
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.wait_for_exit().map_err(|error| self.error(error))?;
        self.output.take().map_or(Ok(()), Output::finish)
    }
}

impl Drop for Ffmpeg {
    fn drop(&mut self) {
        // Errors are ignored, because the process has usually exited already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
