//! Loads a font: the bundled one, a file, or an installed family.

use std::fmt::Display;

use std::sync::Arc;

use fontdb::{Database, Family, Query};

use crate::{Error, Result, io, text};

const BUNDLED: &str = "DejaVu Sans";
const MAX_MEBIBYTES: u32 = 512;

type Bytes = Arc<dyn AsRef<[u8]> + Send + Sync>;

/// One font face, with the name that error messages use for it.
pub(super) struct Font {
    pub(super) name: String,
    pub(super) bytes: Bytes,
    /// The index of the face within a font collection.
    pub(super) index: u32,
    pub(super) face: harfrust::Font,
}

/// Whether `name` is the path of a font file. If not, it is the name of a family.
pub(crate) fn is_font_file(name: &str) -> bool {
    name.contains(['/', '\\'])
        || ["ttf", "otf", "ttc", "otc", "woff", "woff2"].contains(&&*io::extension(name.as_ref()))
}

impl Font {
    /// Loads the font called `name`, or the bundled font for `None`. Installed fonts are only scanned for a family
    /// name, because the scan is slow and its result differs between machines.
    pub(super) fn find(name: Option<&str>, files: &io::Files) -> Result<Self> {
        let Some(name) = name else { return Self::bundled() };
        if is_font_file(name) {
            return files.parse(name.as_ref(), MAX_MEBIBYTES, |_, bytes| Self::parse(name, bytes.to_vec(), 0));
        }
        let mut installed = Database::new();
        installed.load_system_fonts();
        Self::of_family(name, &installed)
    }

    fn bundled() -> Result<Self> {
        Self::parse(BUNDLED, dejavu::sans::regular(), 0)
    }

    /// Parses the face at `index` in the contents of a font file.
    pub(super) fn parse(name: &str, bytes: impl AsRef<[u8]> + Send + Sync + 'static, index: u32) -> Result<Self> {
        if bytes.as_ref().starts_with(b"wOF") {
            return Err(Error::input(name, "WOFF fonts cannot be read: convert it to TTF or OTF"));
        }
        let bytes: Bytes = Arc::new(bytes);
        let face = harfrust::Font::new(bytes.clone(), index)
            .ok_or_else(|| Error::input(name, "this is not a TrueType or OpenType font"))?;
        Ok(Self { name: name.to_owned(), bytes, index, face })
    }

    pub(super) fn damaged(&self, cause: impl Display) -> Error {
        Error::input(&self.name, format!("the font is damaged: {cause}"))
    }

    /// Loads the regular face of a family, or the closest face that the family has.
    pub(super) fn of_family(name: &str, installed: &Database) -> Result<Self> {
        let mut families: Vec<_> =
            installed.faces().flat_map(|face| &face.families).map(|(family, _)| family.as_str()).collect();
        families.push(BUNDLED);
        families.sort_unstable();
        families.dedup();
        let lowered: Vec<_> = families.iter().map(|family| family.to_lowercase()).collect();
        let original_spelling =
            |lower: &str| lowered.iter().position(|family| family == lower).map(|index| families[index]);

        let place = format!("font `{name}`");
        let Some(family) = original_spelling(&name.trim().to_lowercase()) else {
            let guess =
                text::nearest(name, lowered.iter().map(String::as_str)).and_then(original_spelling).unwrap_or(BUNDLED);
            return Err(Error::input(place, format!("no such family is installed: did you mean `{guess}`?")));
        };
        let id = installed.query(&Query { families: &[Family::Name(family)], ..Query::default() });
        match id.and_then(|id| installed.with_face_data(id, |bytes, index| Self::parse(family, bytes.to_vec(), index)))
        {
            Some(font) => font,
            None if family == BUNDLED => Self::bundled(),
            None => Err(Error::input(place, "its file cannot be read")),
        }
    }
}
