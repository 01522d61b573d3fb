//! PNG pictures, with the TOML of their scene in a text chunk.

use std::io::{Cursor, Write};
use std::path::Path;

use crate::io::Output;
use crate::render::Picture;
use crate::{Error, Result};

const SIGNATURE: &[u8] = b"\x89PNG";
const SCENE_KEYWORD: &str = "flockfield scene";

impl Picture {
    /// The contents of a PNG file.
    pub fn to_png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode(&mut bytes, self, "").expect("a picture has a valid size, and memory takes any write");
        bytes
    }

    /// Writes a PNG file. If that fails, no partial file is left.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write_png(Output::create(path.as_ref())?)
    }

    /// Like [`save`](Self::save), into a file that was created earlier.
    pub fn write_png(&self, output: Output) -> Result<()> {
        write(output, self, "")
    }
}

/// Writes `picture` as a PNG that includes `scene`, unless that is empty. A fully opaque picture gets no alpha
/// channel.
pub(crate) fn write(mut output: Output, picture: &Picture, scene: &str) -> Result<()> {
    output.write(|file| encode(file, picture, scene).map_err(std::io::Error::other))?;
    output.finish()
}

fn encode(file: impl Write, picture: &Picture, scene: &str) -> Result<(), png::EncodingError> {
    let [width, height] = picture.size();
    let pixels = picture.pixels();
    let opaque = pixels.iter().all(|&[.., alpha]| alpha == u8::MAX);
    let mut encoder = png::Encoder::new(file, width, height);
    encoder.set_color(if opaque { png::ColorType::Rgb } else { png::ColorType::Rgba });
    encoder.set_source_srgb(png::SrgbRenderingIntent::Perceptual);
    encoder.set_compression(png::Compression::Fast);
    if !scene.is_empty() {
        encoder.add_itxt_chunk(SCENE_KEYWORD.to_owned(), scene.to_owned())?;
    }
    let mut writer = encoder.write_header()?;
    if opaque {
        writer.write_image_data(pixels.iter().map(|&[rgb @ .., _]| rgb).collect::<Vec<_>>().as_flattened())?;
    } else {
        writer.write_image_data(pixels.as_flattened())?;
    }
    writer.finish()
}

/// Whether `bytes` start like a PNG.
pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(SIGNATURE)
}

/// Returns the scene's TOML from a PNG, or `None` if the file is not a PNG that has one.
pub(crate) fn scene_in(path: &Path, bytes: &[u8]) -> Result<Option<String>> {
    if !has_magic(bytes) {
        return Ok(None);
    }
    let damaged = |error: png::DecodingError| Error::input(path.display(), format!("this PNG is damaged: {error}"));
    let mut reader = png::Decoder::new(Cursor::new(bytes)).read_info().map_err(damaged)?;
    // Read to the end, because some editors move text chunks after the pixels.
    reader.finish().map_err(damaged)?;
    let Some(chunk) = reader.info().utf8_text.iter().find(|chunk| chunk.keyword == SCENE_KEYWORD) else {
        return Ok(None);
    };
    let mut chunk = chunk.clone();
    chunk.decompress_text().map_err(damaged)?;
    chunk.get_text().map(Some).map_err(damaged)
}
