//! One font face, and the outlines of its glyphs.

use std::fmt::Display;
use std::sync::Arc;

use kurbo::{BezPath, Shape as _};
use skrifa::instance::{LocationRef, Size};
use skrifa::outline::{DrawSettings, OutlinePen};
use skrifa::{FontRef, GlyphId, MetadataProvider, Tag};

use super::installed::Installed;
use crate::{Error, Result, io};

pub(super) const BUNDLED: &str = "DejaVu Sans";
const MAX_MEBIBYTES: u32 = 512;
/// The tables that hold colour glyphs as bitmaps or as SVG.
const PICTURE_TABLES: [&[u8; 4]; 3] = [b"CBDT", b"sbix", b"SVG "];

type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// One font face, with the name that error messages use for it.
pub(super) struct Font {
    pub(super) name: String,
    bytes: Bytes,
    /// The index of the face within a font collection.
    index: u32,
    pub(super) face: harfrust::Font,
}

/// A font's sizes, in its own units.
pub(super) struct Metrics {
    pub(super) em: f64,
    pub(super) cap_height: f64,
    /// The distance between two baselines.
    pub(super) leading: f64,
}

/// Whether `name` is the path of a font file. If not, it is the name of an installed font.
pub(crate) fn is_font_file(name: &str) -> bool {
    name.contains(['/', '\\'])
        || ["ttf", "otf", "ttc", "otc", "woff", "woff2"].contains(&&*io::extension(name.as_ref()))
}

impl Font {
    /// Loads the font called `name`, or the bundled font for `None`.
    pub(super) fn find(name: Option<&str>, files: &io::Files, installed: &Installed) -> Result<Self> {
        match name {
            None => Self::bundled(),
            Some(name) if is_font_file(name) => {
                files.parse(name.as_ref(), MAX_MEBIBYTES, |_, bytes| Self::parse(name, bytes.to_vec(), 0))
            }
            Some(name) => installed.by_name(name),
        }
    }

    pub(super) fn bundled() -> Result<Self> {
        Self::parse(BUNDLED, dejavu::sans::regular(), 0)
    }

    /// Parses the face at `index` in the contents of a font file.
    pub(super) fn parse(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static, index: u32) -> Result<Self> {
        let damaged = |_| Error::input(name, "this WOFF font is damaged");
        let bytes: Bytes = match bytes.as_ref() {
            packed @ [b'w', b'O', b'F', b'F', ..] => Arc::new(wuff::decompress_woff1(packed).map_err(damaged)?),
            packed @ [b'w', b'O', b'F', b'2', ..] => Arc::new(wuff::decompress_woff2(packed).map_err(damaged)?),
            _ => Arc::new(bytes),
        };
        let face = harfrust::Font::new(bytes.clone(), index);
        let face = face.ok_or_else(|| Error::input(name, "this is not a TrueType, OpenType or WOFF font"))?;
        Ok(Self { name: name.to_owned(), bytes, index, face })
    }

    /// One of the styles that a variable font lists.
    pub(super) fn named_instance(self, instance: u32) -> Self {
        Self { face: self.face.instance_builder().named_instance(instance).build(), ..self }
    }

    pub(super) fn damaged(&self, cause: impl Display) -> Error {
        Error::input(&self.name, format!("the font is damaged: {cause}"))
    }

    pub(super) fn tables(&self) -> Result<FontRef<'_>> {
        FontRef::from_index((*self.bytes).as_ref(), self.index).map_err(|error| self.damaged(error))
    }

    fn location(&self) -> LocationRef<'_> {
        LocationRef::new(self.face.normalized_coords())
    }

    /// Some fonts give zero or an implausible value for the cap height or the leading, so both have fallbacks.
    pub(super) fn metrics(&self) -> Result<Metrics> {
        let tables = self.tables()?;
        let metrics = tables.metrics(Size::unscaled(), self.location());
        let em = f64::from(metrics.units_per_em.max(1));
        let is_plausible = |height: &f64| (0.1 * em..2.0 * em).contains(height);
        let height_of_h = || Some(self.outline(tables.charmap().map('H')?, 'H').ok()?.bounding_box().y1);
        let stated = metrics.cap_height.map(f64::from).filter(is_plausible);
        let cap_height = stated.or_else(|| height_of_h().filter(is_plausible)).unwrap_or(0.7 * em);
        Ok(Metrics { em, cap_height, leading: f64::from(metrics.ascent - metrics.descent + metrics.leading).max(em) })
    }

    /// The outline of a glyph, which shows `character`.
    pub(super) fn outline(&self, glyph: GlyphId, character: char) -> Result<BezPath> {
        let tables = self.tables()?;
        let outline = tables.outline_glyphs().get(glyph);
        let mut pen = Pen(BezPath::new());
        if let Some(outline) = &outline {
            let settings = DrawSettings::unhinted(Size::unscaled(), self.location());
            outline.draw(settings, &mut pen).map_err(|error| self.damaged(error))?;
        }
        // The plain outline of a colour glyph is often empty, and the glyph would then silently be left out.
        let is_blank = character.is_whitespace()
            || tables.glyph_metrics(Size::unscaled(), self.location()).advance_width(glyph) == Some(0.0);
        let is_picture = tables.color_glyphs().get(glyph).is_some() || (has_pictures(&tables) && !is_blank);
        if pen.0.is_empty() && is_picture {
            let cause = format!(
                "this is a colour font, and its {character:?} has no plain outline to trace; choose another font"
            );
            return Err(Error::input(&self.name, cause));
        }
        if outline.is_none() && !is_blank {
            return Err(Error::input(&self.name, "a glyph has no outline: the font is damaged, or holds only bitmaps"));
        }
        Ok(pen.0)
    }
}

fn has_pictures(tables: &FontRef<'_>) -> bool {
    PICTURE_TABLES.iter().any(|tag| tables.table_data(Tag::new(tag)).is_some())
}

/// Whether a font has a glyph for `character`, and that is not a colour glyph.
pub(super) fn has_plain_glyph(tables: &FontRef<'_>, character: char) -> bool {
    let glyph = tables.charmap().map(character).filter(|glyph| glyph.to_u32() != 0);
    glyph.is_some_and(|glyph| tables.color_glyphs().get(glyph).is_none()) && !has_pictures(tables)
}

struct Pen(BezPath);

impl OutlinePen for Pen {
    fn move_to(&mut self, x: f32, y: f32) {
        self.0.move_to((x, y));
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.0.line_to((x, y));
    }

    fn quad_to(&mut self, ax: f32, ay: f32, x: f32, y: f32) {
        self.0.quad_to((ax, ay), (x, y));
    }

    fn curve_to(&mut self, ax: f32, ay: f32, bx: f32, by: f32, x: f32, y: f32) {
        self.0.curve_to((ax, ay), (bx, by), (x, y));
    }

    fn close(&mut self) {
        self.0.close_path();
    }
}
