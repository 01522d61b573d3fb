//! Converts text to outlines. Each line is split into runs of one direction and script, and each run is shaped into
//! glyphs.

use std::ops::Range;

use harfrust::{Buffer, Direction, ShapeOptions, ShaperFont};
use kurbo::{Affine, BezPath, Shape as _};
use skrifa::instance::{LocationRef, Size};
use skrifa::outline::{DrawSettings, OutlinePen};
use skrifa::{FontRef, GlyphId, MetadataProvider, OutlineGlyphCollection};
use unicode_bidi::ParagraphBidiInfo;
use unicode_script::{Script, UnicodeScript};

use super::Shape;
use super::contour::FillRule;
use super::draw::Drawing;
use super::font::Font;
use crate::io::Files;
use crate::{Error, Result};

const MAX_CHARACTERS: usize = 200;
const PLACE: &str = "text";

fn check_length(text: &str) -> Result<&str> {
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        return Err(Error::input(PLACE, format!("it has {count} characters, and the limit is {MAX_CHARACTERS}")));
    }
    Ok(text)
}

impl Shape {
    /// Lines of text, each centred. `font` is a file or an installed family, and DejaVu Sans if absent.
    pub fn text(text: &str, font: Option<&str>) -> Result<Self> {
        Self::text_with_files(text, font, &Files::default())
    }

    /// Like [`text`](Self::text), with the contents of a font file. `font_name` is its name in errors.
    pub fn text_in_font(text: &str, font_name: &str, font: &[u8]) -> Result<Self> {
        Self::set(check_length(text)?, &Font::parse(font_name, font.to_vec(), 0)?)
    }

    /// Like [`text`](Self::text), for a font file that may be among `files`.
    pub(crate) fn text_with_files(text: &str, font: Option<&str>, files: &Files) -> Result<Self> {
        Self::set(check_length(text)?, &Font::find(font, files)?)
    }

    pub(super) fn set(text: &str, font: &Font) -> Result<Self> {
        let tables = FontRef::from_index((*font.bytes).as_ref(), font.index).map_err(|error| font.damaged(error))?;
        let typesetter =
            Typesetter { font, shaper: ShaperFont::new(&font.face), outlines: tables.outline_glyphs(), tables };
        let (cap_height, leading) = typesetter.measure();
        let text = text.replace("\r\n", "\n").replace('\t', " ");
        let mut drawings = Vec::new();
        for (row, line) in text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).enumerate() {
            let (glyphs, width) = typesetter.line(line.trim_matches(' '))?;
            let centred = Affine::translate((-width / 2.0, -leading * row as f64));
            let drawing = |glyph| Drawing { path: centred * glyph, fill: Some(FillRule::NonZero), stroked: false };
            drawings.extend(glyphs.into_iter().map(drawing));
        }
        Self::from_drawings(PLACE.to_owned(), &drawings, Some(cap_height))
    }
}

/// Lays out text in one font. All lengths are in font units.
struct Typesetter<'a> {
    font: &'a Font,
    tables: FontRef<'a>,
    shaper: ShaperFont<'a, 'a>,
    outlines: OutlineGlyphCollection<'a>,
}

impl Typesetter<'_> {
    /// Returns the cap height and the distance between baselines. Some fonts give zero or an implausible value for
    /// these, so both have fallbacks.
    fn measure(&self) -> (f64, f64) {
        let metrics = self.tables.metrics(Size::unscaled(), LocationRef::default());
        let em = f64::from(metrics.units_per_em.max(1));
        let is_plausible = |height: &f64| (0.1 * em..2.0 * em).contains(height);
        let height_of_h = || Some(self.outline(self.tables.charmap().map('H')?).ok()?.bounding_box().y1);
        let stated = metrics.cap_height.map(f64::from).filter(is_plausible);
        let cap_height = stated.or_else(|| height_of_h().filter(is_plausible)).unwrap_or(0.7 * em);
        (cap_height, f64::from(metrics.ascent - metrics.descent + metrics.leading).max(em))
    }

    fn outline(&self, glyph: GlyphId) -> Result<BezPath> {
        let outline = self.outlines.get(glyph).ok_or_else(|| {
            Error::input(&self.font.name, "a glyph has no outline: the font is damaged, or holds only bitmaps")
        })?;
        let mut pen = Pen(BezPath::new());
        let settings = DrawSettings::unhinted(Size::unscaled(), LocationRef::default());
        outline.draw(settings, &mut pen).map_err(|error| self.font.damaged(error))?;
        Ok(pen.0)
    }

    /// Shapes one line. Returns its glyphs, placed rightwards from the origin, and its width.
    fn line(&self, line: &str) -> Result<(Vec<BezPath>, f64)> {
        let mut glyphs = Vec::new();
        let mut width = 0.0;
        for (run, direction) in runs(line) {
            let mut buffer = Buffer::new();
            buffer.push_str(&line[run.clone()]);
            buffer.set_pre_context(&line[..run.start]);
            buffer.set_post_context(&line[run.end..]);
            buffer.set_direction(direction);
            buffer.guess_segment_properties();
            harfrust::shape(&self.shaper, &mut buffer, ShapeOptions::new())
                .map_err(|error| self.font.damaged(error))?;
            for (info, position) in buffer.glyph_infos().iter().zip(buffer.glyph_positions()) {
                if info.glyph_id == 0 {
                    return Err(self.missing_glyph_error(line.get(run.start + info.cluster as usize..).unwrap_or(line)));
                }
                let offset = Affine::translate((width + f64::from(position.x_offset), f64::from(position.y_offset)));
                glyphs.push(offset * self.outline(GlyphId::new(info.glyph_id))?);
                width += f64::from(position.x_advance);
            }
        }
        Ok((glyphs, width))
    }

    /// Builds the error for a missing glyph. `rest` starts at the cluster that failed. The missing character may be
    /// an accent later in that cluster.
    fn missing_glyph_error(&self, rest: &str) -> Error {
        let charmap = self.tables.charmap();
        let absent = rest.chars().find(|&character| charmap.map(character).is_none_or(|glyph| glyph.to_u32() == 0));
        let character = absent.or(rest.chars().next()).unwrap_or_default();
        let name = &self.font.name;
        let code = u32::from(character);
        Error::input(PLACE, format!("the font {name} has no {character:?} (U+{code:04X}): choose one that does"))
    }
}

/// Splits a line into runs of one direction and one script, in visual order from left to right.
fn runs(line: &str) -> Vec<(Range<usize>, Direction)> {
    if line.is_empty() {
        return Vec::new();
    }
    let (levels, bidi_runs) = ParagraphBidiInfo::new(line, None).visual_runs(0..line.len());
    let mut runs = Vec::new();
    for bidi_run in bidi_runs {
        let mut cuts = vec![bidi_run.start];
        let mut current = None;
        for (offset, character) in line[bidi_run.clone()].char_indices() {
            // Spaces, digits and accents go with the script before them.
            let script = character.script();
            if !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
                && current.replace(script).is_some_and(|before| before != script)
            {
                cuts.push(bidi_run.start + offset);
            }
        }
        cuts.push(bidi_run.end);
        let ranges = cuts.windows(2).map(|ends| ends[0]..ends[1]);
        if levels[bidi_run.start].is_rtl() {
            runs.extend(ranges.rev().map(|range| (range, Direction::RightToLeft)));
        } else {
            runs.extend(ranges.map(|range| (range, Direction::LeftToRight)));
        }
    }
    runs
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
