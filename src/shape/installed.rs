//! Finds an installed font by its name, or by a character that it has.

use std::cell::OnceCell;

use fontdb::{Database, FaceInfo, Family, Query, Stretch, Style};
use skrifa::string::StringId;
use skrifa::{FontRef, MetadataProvider};

use super::font::{BUNDLED, Font, has_plain_glyph};
use crate::{Error, Result, text};

/// The fonts on this machine. They are only scanned when one is needed, because the scan is slow and its result
/// differs between machines.
#[derive(Default)]
pub(super) struct Installed(OnceCell<Database>);

/// One of the names that a face goes by.
struct FaceName<'a> {
    name: String,
    face: &'a FaceInfo,
    /// Which style of a variable font it is.
    instance: Option<u32>,
}

impl Installed {
    #[cfg(test)]
    pub(super) fn only(fonts: &[&'static [u8]]) -> Self {
        let mut database = Database::new();
        fonts.iter().for_each(|font| database.load_font_data(font.to_vec()));
        Self(database.into())
    }

    fn database(&self) -> &Database {
        self.0.get_or_init(|| {
            let mut database = Database::new();
            database.load_system_fonts();
            // The bundled font's bold face would make the web page much larger.
            #[cfg(not(target_family = "wasm"))]
            database.load_font_data(dejavu::sans::bold().to_vec());
            database
        })
    }

    /// The face with this full name or PostScript name, or the regular face of this family. Letter case, spaces and
    /// hyphens make no difference.
    pub(super) fn by_name(&self, name: &str) -> Result<Font> {
        let wanted = plain(name);
        if [BUNDLED.to_owned(), format!("{BUNDLED} Regular"), format!("{BUNDLED} Book")]
            .iter()
            .any(|name| plain(name) == wanted)
        {
            return Font::bundled();
        }
        let database = self.database();
        let families = || database.faces().flat_map(|face| &face.families).map(|(family, _)| family.as_str());
        if let Some(family) = families().find(|family| plain(family) == wanted)
            && let Some(id) = database.query(&Query { families: &[Family::Name(family)], ..Query::default() })
        {
            return self.load(family, id);
        }
        let names: Vec<_> = database.faces().flat_map(|face| self.names_of(face)).collect();
        if let Some(FaceName { name, face, instance }) = names.iter().find(|known| plain(&known.name) == wanted) {
            let font = self.load(name, face.id)?;
            return Ok(match *instance {
                Some(instance) => font.named_instance(instance),
                None => font,
            });
        }
        let known: Vec<_> = names.iter().map(|known| known.name.as_str()).chain(families()).chain([BUNDLED]).collect();
        let lowered: Vec<_> = known.iter().map(|name| name.to_lowercase()).collect();
        let nearest = text::nearest(name, lowered.iter().map(String::as_str));
        let guess =
            lowered.iter().rposition(|name| Some(name.as_str()) == nearest).map_or(BUNDLED, |index| known[index]);
        Err(Error::input(format!("font `{name}`"), format!("no such font is installed: did you mean `{guess}`?")))
    }

    fn names_of<'a>(&self, face: &'a FaceInfo) -> Vec<FaceName<'a>> {
        let read = |bytes: &[u8], index: u32| {
            let tables = FontRef::from_index(bytes, index).ok()?;
            let strings = |id: StringId| tables.localized_strings(id).map(|string| string.to_string());
            let with_family = |style: StringId| {
                let styles = strings(style)
                    .flat_map(|style| face.families.iter().map(move |(family, _)| format!("{family} {style}")));
                styles.collect::<Vec<_>>()
            };
            // The older style name is only Regular, Bold or Italic, so in a large family it does not tell the faces apart.
            let has_typographic_style = strings(StringId::TYPOGRAPHIC_SUBFAMILY_NAME).next().is_some();
            let style =
                if has_typographic_style { StringId::TYPOGRAPHIC_SUBFAMILY_NAME } else { StringId::SUBFAMILY_NAME };
            let own_names =
                strings(StringId::FULL_NAME).chain(strings(StringId::POSTSCRIPT_NAME)).chain(with_family(style));
            let mut names: Vec<_> = own_names.map(|name| FaceName { name, face, instance: None }).collect();
            for (instance, index) in tables.named_instances().iter().zip(0..) {
                let postscript_names = instance.postscript_name_id().into_iter().flat_map(strings);
                let instance_names = with_family(instance.subfamily_name_id()).into_iter().chain(postscript_names);
                names.extend(instance_names.map(|name| FaceName { name, face, instance: Some(index) }));
            }
            Some(names)
        };
        self.database().with_face_data(face.id, read).flatten().unwrap_or_default()
    }

    /// A font that has all of these characters: the bundled one, or else the installed face that is nearest to regular.
    pub(super) fn with_characters(&self, characters: &[char]) -> Option<Font> {
        let has_all = |tables: &FontRef<'_>| characters.iter().all(|&character| has_plain_glyph(tables, character));
        if let Some(bundled) = Font::bundled().ok().filter(|font| font.tables().is_ok_and(|tables| has_all(&tables))) {
            return Some(bundled);
        }
        let mut faces: Vec<_> = self.database().faces().collect();
        faces.sort_by_key(|face| {
            let is_unusual = face.style != Style::Normal || face.stretch != Stretch::Normal;
            (is_unusual, face.weight.0.abs_diff(400), face.monospaced, &face.post_script_name)
        });
        let is_suitable = |bytes: &[u8], index| FontRef::from_index(bytes, index).is_ok_and(|tables| has_all(&tables));
        // macOS has hidden fonts, whose names start with a dot. One of them shows a box for every character.
        let is_hidden =
            |face: &FaceInfo| face.post_script_name.starts_with('.') || face.post_script_name.contains("LastResort");
        let face = faces
            .into_iter()
            .find(|face| !is_hidden(face) && self.database().with_face_data(face.id, is_suitable) == Some(true))?;
        self.load(face.families.first().map_or(&face.post_script_name, |(family, _)| family), face.id).ok()
    }

    fn load(&self, name: &str, id: fontdb::ID) -> Result<Font> {
        let font = self.database().with_face_data(id, |bytes, index| Font::parse(name, bytes.to_vec(), index));
        font.unwrap_or_else(|| Err(Error::input(format!("font `{name}`"), "its file cannot be read")))
    }
}

fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
