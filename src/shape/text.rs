//! Converts text to outlines. Each line is split into runs of one direction and script, and each run is shaped into
//! glyphs.

use std::ops::Range;

use harfrust::{Buffer, Direction, GlyphInfo, ShapeOptions, ShaperFont};
use kurbo::{Affine, BezPath};
use skrifa::GlyphId;
use unicode_bidi::ParagraphBidiInfo;
use unicode_script::{Script, UnicodeScript};

use super::Shape;
use super::contour::FillRule;
use super::draw::Drawing;
use super::font::{Font, Metrics, has_plain_glyph};
use super::installed::Installed;
use crate::io::Files;
use crate::{Error, Result};

const MAX_CHARACTERS: usize = 200;
/// The most fonts that are tried in turn for one stretch of text.
const MAX_FALLBACKS: u32 = 8;
/// The place that an error about a text has.
pub(crate) const TEXT_PLACE: &str = "text";

fn check_length(text: &str) -> Result<&str> {
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        return Err(Error::input(TEXT_PLACE, format!("it has {count} characters, and the limit is {MAX_CHARACTERS}")));
    }
    Ok(text)
}

impl Shape {
    /// Lines of text, each centred. `font` is a file or the name of an installed font, and DejaVu Sans if absent.
    /// A character that the font lacks is taken from another font, with a warning in the log.
    pub fn text(text: &str, font: Option<&str>) -> Result<Self> {
        Self::text_with_files(text, font, &Files::default())
    }

    /// Like [`text`](Self::text), with the contents of a font file. `font_name` is its name in errors.
    pub fn text_in_font(text: &str, font_name: &str, font: &[u8]) -> Result<Self> {
        Self::set(check_length(text)?, &Font::parse(font_name, font.to_vec(), 0)?, &Installed::default())
    }

    /// Like [`text`](Self::text), for a font file that may be among `files`.
    pub(crate) fn text_with_files(text: &str, font: Option<&str>, files: &Files) -> Result<Self> {
        let installed = Installed::default();
        Self::set(check_length(text)?, &Font::find(font, files, &installed)?, &installed)
    }

    pub(super) fn set(text: &str, font: &Font, installed: &Installed) -> Result<Self> {
        let Metrics { em, cap_height, leading } = font.metrics()?;
        let text = text.replace("\r\n", "\n").replace('\t', " ");
        let mut drawings = Vec::new();
        for (row, text) in text.split(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']).enumerate() {
            let mut line = Line { text: text.trim_matches(' '), font, em, installed, glyphs: Vec::new(), width: 0.0 };
            for (run, direction) in runs(line.text) {
                line.add(font, run, direction, 0)?;
            }
            let centred = Affine::translate((-line.width / 2.0, -leading * row as f64));
            drawings.extend(line.glyphs.into_iter().map(|glyph| Drawing::filled(centred * glyph, FillRule::NonZero)));
        }
        Self::from_drawings(TEXT_PLACE.to_owned(), &drawings, Some(cap_height)).map(Self::without_overlaps)
    }
}

/// A line that is being set, rightward from the origin. All lengths are in the units of the chosen font.
struct Line<'a> {
    text: &'a str,
    font: &'a Font,
    em: f64,
    installed: &'a Installed,
    glyphs: Vec<BezPath>,
    width: f64,
}

impl Line<'_> {
    /// Adds a part of the text in `font`. `depth` is the number of fonts that have lacked this part.
    fn add(&mut self, font: &Font, part: Range<usize>, direction: Direction, depth: u32) -> Result<()> {
        let mut buffer = Buffer::new();
        buffer.push_str(&self.text[part.clone()]);
        buffer.set_pre_context(&self.text[..part.start]);
        buffer.set_post_context(&self.text[part.end..]);
        buffer.set_direction(direction);
        buffer.guess_segment_properties();
        harfrust::shape(&ShaperFont::new(&font.face), &mut buffer, ShapeOptions::new())
            .map_err(|error| font.damaged(error))?;

        // A cluster is a letter with its accents. It is known by where it starts in the text.
        let start_of = |info: &GlyphInfo| part.start + info.cluster as usize;
        let infos = buffer.glyph_infos();
        let incomplete: Vec<_> = infos.iter().filter(|info| info.glyph_id == 0).map(start_of).collect();
        let end_of =
            |start: usize| infos.iter().map(start_of).filter(|&other| other > start).fold(part.end, usize::min);
        let is_missing = |info: &GlyphInfo| incomplete.contains(&start_of(info));

        let scale = self.em / font.metrics()?.em;
        let glyphs: Vec<_> = infos.iter().zip(buffer.glyph_positions()).collect();
        for stretch in glyphs.chunk_by(|a, b| is_missing(a.0) == is_missing(b.0)) {
            if is_missing(stretch[0].0) {
                let starts = stretch.iter().map(|(info, _)| start_of(info));
                let first = starts.clone().fold(usize::MAX, usize::min);
                let missing = first..end_of(starts.fold(0, usize::max));
                let fallback = self.fallback(font, first..end_of(first), depth)?;
                log::warn!(
                    "the font {} lacks {:?}, so {} is used there",
                    font.name,
                    &self.text[missing.clone()],
                    fallback.name
                );
                self.add(&fallback, missing, direction, depth + 1)?;
                continue;
            }
            for (info, position) in stretch {
                let character = self.text[start_of(info)..].chars().next().unwrap_or_default();
                let outline = font.outline(GlyphId::new(info.glyph_id), character)?;
                let offset = (self.width + scale * f64::from(position.x_offset), scale * f64::from(position.y_offset));
                self.glyphs.push(Affine::translate(offset).pre_scale(scale) * outline);
                self.width += scale * f64::from(position.x_advance);
            }
        }
        Ok(())
    }

    /// Another font for a cluster that `font` lacks.
    fn fallback(&self, font: &Font, cluster: Range<usize>, depth: u32) -> Result<Font> {
        // Joiners and variation selectors need no glyph.
        let is_invisible = |character: &char| matches!(character, '\u{200b}'..='\u{200f}' | '\u{fe00}'..='\u{fe0f}');
        let characters: Vec<_> = self.text[cluster].chars().filter(|character| !is_invisible(character)).collect();
        if let Some(fallback) = self.installed.with_characters(&characters).filter(|_| depth < MAX_FALLBACKS) {
            return Ok(fallback);
        }
        // The missing character may be an accent, and not its letter.
        let tables = font.tables()?;
        let absent = characters.iter().find(|&&character| !has_plain_glyph(&tables, character));
        let character = absent.or(characters.first()).copied().unwrap_or_default();
        let code = u32::from(character);
        let cause = format!(
            "the font {} has no {character:?} (U+{code:04X}), and no installed font has an outline for it",
            self.font.name
        );
        Err(Error::input(TEXT_PLACE, cause))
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
