//! Share links: the keys that differ from the defaults, packed into a short line of text.
//! `docs/formats.md` gives the layout.

use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Change, KeySet, Scene};
use crate::keys::{MAX_SPECIES, Value};
use crate::{Error, Result, io};

const VERSION: u32 = 1;
const PLACE: &str = "link";
/// The keys that are encoded as one byte. A link stores indices into this list, so new keys may only be added at
/// the end.
const KEYS: [&str; 30] = [
    "name",
    "seed",
    "particles.count",
    "particles.counts",
    "particles.pattern",
    "world.size",
    "world.boundary",
    "rule.kind",
    "rule.radius",
    "rule.core",
    "rule.strength",
    "rule.types",
    "rule.matrix",
    "rule.radii",
    "rule.cores",
    "rule.separation",
    "rule.alignment",
    "rule.cohesion",
    "rule.text",
    "motion.dt",
    "motion.min_speed",
    "motion.max_speed",
    "motion.friction",
    "view.palette",
    "view.size",
    "view.exposure",
    "view.trails",
    "view.bloom",
    "view.zoom",
    "view.centre",
];
/// These tags take the place of a key's index. `SPELLED` starts a key that is written out, and `SCRIPT` starts the
/// TOML of the cues and buttons.
const SPELLED: u8 = 254;
const SCRIPT: u8 = 255;
/// The tags that start a value. 0 is false and 1 is true.
const TEXT: u8 = 2;
const LIST: u8 = 3;
const FLOAT: u8 = 4;
/// A square matrix with one signed byte for each entry, in hundredths.
const HUNDREDTHS: u8 = 5;
/// The tag of a decimal number is this plus its number of decimal places.
const DECIMAL: u8 = 16;
const MAX_PLACES: u8 = 9;
/// A matrix is a list of lists, and no key is nested deeper.
const MAX_DEPTH: u32 = 2;
const MAX_BODY_BYTES: usize = 1 << 21;
const NOT_A_SCENE: &str = "its contents are not a valid scene for its version";

impl Scene {
    /// Encodes the scene, except for its `about`, as a short line of text.
    ///
    /// It holds the WGSL of a user's rule. It fails for a scene that names any other file, so that a link from a
    /// stranger never reads one.
    pub fn link(&self) -> Result<String> {
        let scene = self.with_changes_rewritten(|_, changes| self.inline_code(changes))?;
        scene.check_names_no_file()?;
        let keys = scene.without_keys(|key| key == "about")?.keys;
        let script = scene.script();
        let mut in_order: Vec<_> = keys.given.0.iter().collect();
        in_order.sort_by_key(|(key, _)| keys.given.1.iter().position(|ordered| ordered == *key));
        let mut given = keys.given.clone();
        let mut body = Vec::new();
        for (key, value) in in_order {
            given.0.remove(key);
            // A key is left out if removing it changes no value. Some defaults depend on other keys, which a cue
            // could change, so with cues every key is kept.
            let is_default = script.is_empty()
                && KeySet::new(given.clone()).is_ok_and(|without_key| without_key.values == keys.values);
            if !is_default {
                given.set(key, value.clone());
                match KEYS.iter().position(|known| known == key) {
                    Some(index) => body.push(index as u8),
                    None => put_text(&mut body, SPELLED, key),
                }
                put_value(&mut body, value);
            }
        }
        if !script.is_empty() {
            put_text(&mut body, SCRIPT, &script);
        }
        if body.len() > MAX_BODY_BYTES {
            return Err(Error::input(&self.origin, too_long()));
        }
        // The first byte is 1 if the body is deflated, and 0 if it is stored as it is.
        let mut deflater = flate2::write::DeflateEncoder::new(vec![1], flate2::Compression::best());
        let deflated = deflater.write_all(&body).and_then(|()| deflater.finish()).ok();
        let mut bytes = match deflated {
            Some(deflated) if deflated.len() <= body.len() => deflated,
            _ => [&[0], &body[..]].concat(),
        };
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(format!("ff{VERSION}-{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// Decodes a [`link`](Self::link). It also accepts a URL that has the link as its fragment.
    ///
    /// It refuses a link that holds WGSL, since a stranger's shader could stall the GPU.
    pub fn from_link(link: &str) -> Result<Self> {
        let scene = Self::from_link_with_code(link)?;
        let cause = "it holds shader code, which only runs if you agree. Paste it into the viewer to read the code \
            first, or give --allow-code";
        if scene.shader_code().next().is_none() { Ok(scene) } else { Err(Error::input(PLACE, cause)) }
    }

    /// Like [`from_link`](Self::from_link), but the scene may hold WGSL. Nothing runs here. Show the
    /// [`shader_code`](Self::shader_code) to the link's reader, and only start the scene if they agree.
    pub fn from_link_with_code(link: &str) -> Result<Self> {
        let input_error = |cause: &dyn std::fmt::Display| Error::input(PLACE, cause);
        let (version, text) = split_version(link)
            .ok_or_else(|| input_error(&"a link starts with `ff1-`, by itself or after the `#` of a URL"))?;
        if version != VERSION {
            return Err(input_error(&format!("it has version {version}, and this flockfield reads up to {VERSION}")));
        }
        // Whitespace is ignored, because email programs break long lines.
        let text: String = text.split_whitespace().collect();
        if let Some((index, character)) =
            text.chars().enumerate().find(|&(_, c)| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'))
        {
            return Err(input_error(&format!(
                "it is damaged: character {} after `ff1-` is {character:?}, which no link has",
                index + 1
            )));
        }
        let bytes = URL_SAFE_NO_PAD.decode(&text).unwrap_or_default();
        let checked =
            bytes.split_last_chunk().filter(|(packed, sum)| crc32fast::hash(packed) == u32::from_le_bytes(**sum));
        let (packed, _) =
            checked.ok_or_else(|| input_error(&"it is damaged or cut short: its checksum does not match"))?;
        let body = inflate(packed).map_err(|cause| input_error(&cause))?;
        let mut reader = Reader { rest: &body, is_too_deep: false };
        let text = unpack(&mut reader).ok_or_else(|| match reader.is_too_deep {
            true => input_error(&format!("its lists are nested over the limit of {MAX_DEPTH} deep")),
            false => input_error(&NOT_A_SCENE),
        })?;
        let scene = Self::parse_as(&text, PLACE)?;
        scene.check_names_no_file().map(|()| scene)
    }

    /// The WGSL that the scene holds as `rule.source`, at its start and in its cues and buttons.
    pub fn shader_code(&self) -> impl Iterator<Item = &str> {
        self.all_values().filter(|(key, _)| *key == "rule.source").filter_map(|(_, value)| value.as_text())
    }

    /// Replaces the name of a rule's file with its text.
    fn inline_code(&self, changes: &mut [Change]) -> Result<()> {
        for (key, value) in changes.iter_mut().filter(|(key, _)| key == "rule.file") {
            let path = value.as_text().unwrap_or_default().as_ref();
            *value = self.files.parse(path, io::TEXT_MEBIBYTES, io::decode)?.as_str().into();
            "rule.source".clone_into(key);
        }
        Ok(())
    }

    fn check_names_no_file(&self) -> Result<()> {
        let refuse = |file: std::path::PathBuf| format!("a link cannot hold the file {}", file.display());
        self.files().next().map_or(Ok(()), |file| Err(Error::input(&self.origin, refuse(file))))
    }

    /// Whether `text` looks like a link or a URL. It may still be invalid.
    pub fn is_link(text: &str) -> bool {
        split_version(text).is_some() || text.contains("://")
    }
}

/// Splits a link into its version and its base64 text.
fn split_version(link: &str) -> Option<(u32, &str)> {
    let (version, text) = link.rsplit('#').next()?.trim().strip_prefix("ff")?.split_once('-')?;
    Some((version.parse().ok()?, text))
}

/// Appends an unsigned LEB128 integer: seven bits in each byte, lowest first.
fn put_varint(body: &mut Vec<u8>, mut integer: u64) {
    while integer >= 128 {
        body.push(integer as u8 | 128);
        integer >>= 7;
    }
    body.push(integer as u8);
}

fn put_text(body: &mut Vec<u8>, tag: u8, text: &str) {
    body.push(tag);
    put_varint(body, text.len() as u64);
    body.extend(text.as_bytes());
}

/// Returns `number * 10^places` as an integer, if that represents the number exactly.
fn digits(number: f64, places: u8) -> Option<i64> {
    let scale = 10_f64.powi(places.into());
    Some((number * scale).round() as i64)
        .filter(|&digits| digits.unsigned_abs() < 1 << 48 && digits as f64 / scale == number)
}

fn put_value(body: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Unset => unreachable!("no key holds this"),
        Value::Flag(flag) => body.push((*flag).into()),
        Value::Text(text) => put_text(body, TEXT, text),
        Value::Number(number) => match (0..=MAX_PLACES).find_map(|places| Some((places, digits(*number, places)?))) {
            Some((places, digits)) => {
                body.push(DECIMAL + places);
                // The sign is in the lowest bit.
                put_varint(body, digits.unsigned_abs() << 1 | u64::from(digits < 0));
            }
            None => body.extend([FLOAT].into_iter().chain(number.to_le_bytes())),
        },
        Value::List(items) => {
            let is_square = items.iter().all(|row| row.as_list().is_some_and(|row| row.len() == items.len()));
            let hundredths = |number| Some(i8::try_from(digits(number, 2)?).ok()? as u8);
            let square: Option<Vec<_>> =
                value.numbers().into_iter().map(hundredths).collect::<Option<_>>().filter(|_| is_square);
            body.push(if square.is_some() { HUNDREDTHS } else { LIST });
            put_varint(body, items.len() as u64);
            match square {
                Some(square) => body.extend(square),
                None => items.iter().for_each(|item| put_value(body, item)),
            }
        }
    }
}

/// Returns the body. The first byte of `packed` says whether the rest is deflated.
fn inflate(packed: &[u8]) -> Result<Vec<u8>, String> {
    let source: Box<dyn Read> = match packed.split_first() {
        Some((0, plain)) => Box::new(plain),
        Some((1, deflated)) => Box::new(flate2::read::DeflateDecoder::new(deflated)),
        _ => return Err(NOT_A_SCENE.to_owned()),
    };
    let mut body = Vec::new();
    source.take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut body).or(Err(NOT_A_SCENE))?;
    if body.len() > MAX_BODY_BYTES { Err(too_long()) } else { Ok(body) }
}

fn too_long() -> String {
    format!("a link holds at most {} MiB, unpacked", MAX_BODY_BYTES >> 20)
}

/// Decodes a body to the TOML of its scene.
fn unpack(reader: &mut Reader<'_>) -> Option<String> {
    let mut lines = Vec::new();
    let mut script = "";
    while let Some(&[tag]) = reader.bytes(1) {
        let key = match tag {
            SCRIPT => {
                script = reader.text()?;
                continue;
            }
            SPELLED => reader.text()?,
            _ => KEYS.get(usize::from(tag))?,
        };
        lines.push(format!("{} = {}\n", Value::from(key), reader.value(0)?));
    }
    // The parser refuses a scene with no keys, so a scene of only defaults gets the default seed.
    Some(if lines.is_empty() { "seed = 1\n".to_owned() } else { lines.concat() } + script)
}

struct Reader<'a> {
    rest: &'a [u8],
    /// Whether reading stopped at a list that is nested too deeply.
    is_too_deep: bool,
}

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn varint(&mut self) -> Option<u64> {
        let length = self.rest.iter().take(9).position(|&byte| byte < 128)? + 1;
        Some(self.bytes(length)?.iter().rev().fold(0, |integer, &byte| integer << 7 | u64::from(byte & 127)))
    }

    fn length(&mut self) -> Option<usize> {
        self.varint()?.try_into().ok().filter(|&length| length <= self.rest.len())
    }

    fn text(&mut self) -> Option<&'a str> {
        let length = self.length()?;
        str::from_utf8(self.bytes(length)?).ok()
    }

    fn value(&mut self, depth: u32) -> Option<Value> {
        Some(match self.bytes(1)?[0] {
            flag @ (0 | 1) => Value::Flag(flag == 1),
            TEXT => self.text()?.into(),
            FLOAT => f64::from_le_bytes(self.bytes(8)?.try_into().ok()?).into(),
            LIST if depth >= MAX_DEPTH => {
                self.is_too_deep = true;
                return None;
            }
            LIST => Value::List((0..self.length()?).map(|_| self.value(depth + 1)).collect::<Option<_>>()?),
            HUNDREDTHS => {
                let side = self.length().filter(|side| (1..=MAX_SPECIES as usize).contains(side))?;
                let row = |row: &[u8]| row.iter().map(|&byte| f64::from(byte as i8) / 100.0).collect::<Vec<_>>();
                self.bytes(side.checked_mul(side)?)?.chunks(side).map(row).collect::<Vec<_>>().into()
            }
            tag => {
                let places = tag.checked_sub(DECIMAL).filter(|&places| places <= MAX_PLACES)?;
                let integer = self.varint()?;
                let sign = if integer & 1 == 1 { -1.0 } else { 1.0 };
                ((integer >> 1) as f64 * sign / 10_f64.powi(places.into())).into()
            }
        })
    }
}
