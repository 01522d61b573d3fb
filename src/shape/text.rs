//! Setting text: lines, directions and scripts are split into runs, shaped, and drawn as glyph outlines.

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
use crate::{Error, Result};

const MAX_CHARACTERS: usize = 200;
const PLACE: &str = "text";

impl Shape {
    /// Lines of text, each centred. `font` is a file or an installed family, and DejaVu Sans if absent.
    pub(crate) fn text(text: &str, font: Option<&str>) -> Result<Self> {
        let count = text.chars().count();
        if count > MAX_CHARACTERS {
            return Err(Error::input(PLACE, format!("it has {count} characters, and the limit is {MAX_CHARACTERS}")));
        }
        Self::set(text, &Font::find(font)?)
    }

    pub(super) fn set(text: &str, font: &Font) -> Result<Self> {
        let tables = FontRef::from_index((*font.bytes).as_ref(), font.index).map_err(|error| font.damaged(error))?;
        let setter = Setter { font, shaper: ShaperFont::new(&font.face), outlines: tables.outline_glyphs(), tables };
        let (cap_height, leading) = setter.measure();
        let text = text.replace("\r\n", "\n").replace('\t', " ");
        let mut drawings = Vec::new();
        for (row, line) in text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).enumerate() {
            let (glyphs, width) = setter.line(line.trim_matches(' '))?;
            let centred = Affine::translate((-width / 2.0, -leading * row as f64));
            let drawing = |glyph| Drawing { path: centred * glyph, fill: Some(FillRule::NonZero), stroked: false };
            drawings.extend(glyphs.into_iter().map(drawing));
        }
        Self::drawn(PLACE.to_owned(), &drawings, Some(cap_height))
    }
}

/// Works in the font's own units.
struct Setter<'a> {
    font: &'a Font,
    tables: FontRef<'a>,
    shaper: ShaperFont<'a, 'a>,
    outlines: OutlineGlyphCollection<'a>,
}

impl Setter<'_> {
    /// The cap height, and the distance between baselines. Fonts state zero or nonsense for either.
    fn measure(&self) -> (f64, f64) {
        let metrics = self.tables.metrics(Size::unscaled(), LocationRef::default());
        let em = f64::from(metrics.units_per_em.max(1));
        let likely = |height: &f64| (0.1 * em..2.0 * em).contains(height);
        let of_h = || Some(self.outline(self.tables.charmap().map('H')?).ok()?.bounding_box().y1);
        let stated = metrics.cap_height.map(f64::from).filter(likely);
        let cap_height = stated.or_else(|| of_h().filter(likely)).unwrap_or(0.7 * em);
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

    /// A line's glyphs, from the origin rightwards, and its width.
    fn line(&self, line: &str) -> Result<(Vec<BezPath>, f64)> {
        let (mut glyphs, mut width) = (Vec::new(), 0.0);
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
                    return Err(self.missing(line.get(run.start + info.cluster as usize..).unwrap_or(line)));
                }
                let offset = Affine::translate((width + f64::from(position.x_offset), f64::from(position.y_offset)));
                glyphs.push(offset * self.outline(GlyphId::new(info.glyph_id))?);
                width += f64::from(position.x_advance);
            }
        }
        Ok((glyphs, width))
    }

    /// `rest` starts at the cluster that failed, where the culprit may be an accent and not its letter.
    fn missing(&self, rest: &str) -> Error {
        let charmap = self.tables.charmap();
        let absent = rest.chars().find(|&character| charmap.map(character).is_none_or(|glyph| glyph.to_u32() == 0));
        let character = absent.or(rest.chars().next()).unwrap_or_default();
        let (name, code) = (&self.font.name, u32::from(character));
        Error::input(PLACE, format!("the font {name} has no {character:?} (U+{code:04X}): choose one that does"))
    }
}

/// The stretches of one direction and one script, in the order they are seen from the left.
fn runs(line: &str) -> Vec<(Range<usize>, Direction)> {
    if line.is_empty() {
        return Vec::new();
    }
    let (levels, stretches) = ParagraphBidiInfo::new(line, None).visual_runs(0..line.len());
    let mut runs = Vec::new();
    for stretch in stretches {
        let (mut cuts, mut current) = (vec![stretch.start], None);
        for (offset, character) in line[stretch.clone()].char_indices() {
            // Spaces, digits and accents go with the script before them.
            let script = character.script();
            if !matches!(script, Script::Common | Script::Inherited | Script::Unknown)
                && current.replace(script).is_some_and(|before| before != script)
            {
                cuts.push(stretch.start + offset);
            }
        }
        cuts.push(stretch.end);
        let ranges = cuts.windows(2).map(|ends| ends[0]..ends[1]);
        if levels[stretch.start].is_rtl() {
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
