//! Share links: the keys that differ from the defaults, packed into a short line of text.
//! `docs/formats.md` gives the layout.

use std::io::{Read, Write};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::{Scene, Settings};
use crate::settings::{MAX_SPECIES, Value};
use crate::{Error, Result};

const VERSION: u32 = 1;
const PLACE: &str = "link";
/// Keys that take one byte. Links hold places in this list, so it may only grow at its end.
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
/// In place of a key's place: one that is spelled out, and the TOML of the cues and buttons.
const SPELLED: u8 = 254;
const SCRIPT: u8 = 255;
/// What a value starts with, after 0 for false and 1 for true.
const TEXT: u8 = 2;
const LIST: u8 = 3;
const FLOAT: u8 = 4;
const HUNDREDTHS: u8 = 5;
/// Plus the number of decimal places.
const DECIMAL: u8 = 16;
const MAX_PLACES: u8 = 9;
const LONGEST_BODY: usize = 1 << 21;
const NOT_A_SCENE: &str = "what it holds is not a scene of its version";

impl Scene {
    /// A short line of text that opens as this scene, but for its `about`. A scene that names a file
    /// or has a user's rule has no link, so that a stranger's link is safe to open.
    pub fn link(&self) -> Result<String> {
        self.check_is_plain()?;
        let mut scene = self.clone();
        scene.keys.given.0.remove("about");
        scene.keys.values.0.remove("about");
        let (mut given, mut body) = (scene.keys.given.clone(), Vec::new());
        for (key, value) in &scene.keys.given.0 {
            given.0.remove(key);
            // A cue could move a default that follows from other keys, so with cues every key stays.
            let is_default = scene.script().is_empty()
                && Settings::new(given.clone()).is_ok_and(|keys| keys.values == scene.keys.values);
            if !is_default {
                given.set(key, value.clone());
                match KEYS.iter().position(|own| own == key) {
                    Some(place) => body.push(place as u8),
                    None => put_text(&mut body, SPELLED, key),
                }
                put(&mut body, value);
            }
        }
        if !scene.script().is_empty() {
            put_text(&mut body, SCRIPT, &scene.script());
        }
        if body.len() > LONGEST_BODY {
            return Err(Error::input(&self.origin, too_long()));
        }
        let mut deflater = flate2::write::DeflateEncoder::new(vec![1], flate2::Compression::best());
        let deflated = deflater.write_all(&body).and_then(|()| deflater.finish()).ok();
        let mut bytes =
            deflated.filter(|deflated| deflated.len() <= body.len()).unwrap_or_else(|| [&[0], &body[..]].concat());
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        Ok(format!("ff{VERSION}-{}", URL_SAFE_NO_PAD.encode(bytes)))
    }

    /// The scene of a [`link`](Self::link), which may be the fragment of a URL.
    pub fn from_link(link: &str) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| Error::input(PLACE, cause);
        let (version, text) =
            parts(link).ok_or_else(|| refuse(&"a link starts with `ff1-`, by itself or after the `#` of a URL"))?;
        if version != VERSION {
            return Err(refuse(&format!("it has version {version}, and this flockfield reads up to {VERSION}")));
        }
        // Mail breaks long lines.
        let text: String = text.split_whitespace().collect();
        if let Some((index, stray)) =
            text.chars().enumerate().find(|&(_, c)| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_'))
        {
            return Err(refuse(&format!(
                "it is damaged: character {} after `ff1-` is {stray:?}, which no link has",
                index + 1
            )));
        }
        let bytes = URL_SAFE_NO_PAD.decode(&text).unwrap_or_default();
        let whole =
            bytes.split_last_chunk().filter(|(packed, sum)| crc32fast::hash(packed) == u32::from_le_bytes(**sum));
        let (packed, _) = whole.ok_or_else(|| refuse(&"it is damaged or cut short: its checksum does not match"))?;
        let body = inflate(packed).map_err(|cause| refuse(&cause))?;
        let scene = Self::parse_as(&unpack(&body).ok_or_else(|| refuse(&NOT_A_SCENE))?, PLACE)?;
        scene.check_is_plain().map(|()| scene)
    }

    /// Refuses what a link may not hold.
    fn check_is_plain(&self) -> Result<()> {
        let cause = if self.all_values().any(|(key, _)| ["rule.source", "rule.file"].contains(&key.as_str())) {
            "a link cannot hold shader code; send the scene with its WGSL, or a snapshot".to_owned()
        } else if let Some(file) = self.files().next() {
            format!("a link cannot hold the file {}", file.display())
        } else {
            return Ok(());
        };
        Err(Error::input(&self.origin, cause))
    }

    /// Whether some text is meant as a link.
    pub(crate) fn is_link(text: &str) -> bool {
        parts(text).is_some() || text.contains("://")
    }
}

/// The version and the rest.
fn parts(link: &str) -> Option<(u32, &str)> {
    let (version, text) = link.rsplit('#').next()?.trim().strip_prefix("ff")?.split_once('-')?;
    Some((version.parse().ok()?, text))
}

/// Seven bits to a byte, the lowest first.
fn put_whole(body: &mut Vec<u8>, mut whole: u64) {
    while whole >= 128 {
        body.push(whole as u8 | 128);
        whole >>= 7;
    }
    body.push(whole as u8);
}

fn put_text(body: &mut Vec<u8>, tag: u8, text: &str) {
    body.push(tag);
    put_whole(body, text.len() as u64);
    body.extend(text.as_bytes());
}

/// The digits of a number that has just `places` decimal places.
fn digits(number: f64, places: u8) -> Option<i64> {
    let scale = 10_f64.powi(places.into());
    Some((number * scale).round() as i64)
        .filter(|&digits| digits.unsigned_abs() < 1 << 48 && digits as f64 / scale == number)
}

fn put(body: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Flag(flag) => body.push((*flag).into()),
        Value::Text(text) => put_text(body, TEXT, text),
        Value::Number(number) => match (0..=MAX_PLACES).find_map(|places| Some((places, digits(*number, places)?))) {
            Some((places, digits)) => {
                body.push(DECIMAL + places);
                put_whole(body, digits.unsigned_abs() << 1 | u64::from(digits < 0));
            }
            None => body.extend([FLOAT].into_iter().chain(number.to_le_bytes())),
        },
        Value::List(items) => {
            let is_square = items.iter().all(|row| row.as_list().is_some_and(|row| row.len() == items.len()));
            let hundredths = |number| Some(i8::try_from(digits(number, 2)?).ok()? as u8);
            let square: Option<Vec<_>> =
                value.numbers().into_iter().map(hundredths).collect::<Option<_>>().filter(|_| is_square);
            body.push(if square.is_some() { HUNDREDTHS } else { LIST });
            put_whole(body, items.len() as u64);
            match square {
                Some(square) => body.extend(square),
                None => items.iter().for_each(|item| put(body, item)),
            }
        }
    }
}

/// The body, which follows a byte that says whether it is deflated.
fn inflate(packed: &[u8]) -> Result<Vec<u8>, String> {
    let source: Box<dyn Read> = match packed.split_first() {
        Some((0, plain)) => Box::new(plain),
        Some((1, deflated)) => Box::new(flate2::read::DeflateDecoder::new(deflated)),
        _ => return Err(NOT_A_SCENE.to_owned()),
    };
    let mut body = Vec::new();
    source.take(LONGEST_BODY as u64 + 1).read_to_end(&mut body).or(Err(NOT_A_SCENE))?;
    if body.len() > LONGEST_BODY { Err(too_long()) } else { Ok(body) }
}

fn too_long() -> String {
    format!("a link holds at most {} MiB, unpacked", LONGEST_BODY >> 20)
}

/// The scene's TOML.
fn unpack(body: &[u8]) -> Option<String> {
    let (mut reader, mut lines) = (Reader(body), Vec::new());
    let mut script = "";
    while let Some(&[place]) = reader.bytes(1) {
        let key = match place {
            SCRIPT => {
                script = reader.text()?;
                continue;
            }
            SPELLED => reader.text()?,
            _ => KEYS.get(usize::from(place))?,
        };
        lines.push(format!("{} = {}\n", Value::from(key), reader.value(0)?));
    }
    Some(if lines.is_empty() { "seed = 1\n".to_owned() } else { lines.concat() } + script)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn whole(&mut self) -> Option<u64> {
        let length = self.0.iter().take(9).position(|&byte| byte < 128)? + 1;
        Some(self.bytes(length)?.iter().rev().fold(0, |whole, &byte| whole << 7 | u64::from(byte & 127)))
    }

    fn length(&mut self) -> Option<usize> {
        self.whole()?.try_into().ok().filter(|&length| length <= self.0.len())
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
            LIST if depth < 2 => {
                Value::List((0..self.length()?).map(|_| self.value(depth + 1)).collect::<Option<_>>()?)
            }
            HUNDREDTHS => {
                let side = self.length().filter(|side| (1..=MAX_SPECIES as usize).contains(side))?;
                let row = |row: &[u8]| row.iter().map(|&byte| f64::from(byte as i8) / 100.0).collect::<Vec<_>>();
                self.bytes(side.checked_mul(side)?)?.chunks(side).map(row).collect::<Vec<_>>().into()
            }
            tag => {
                let (places, whole) = (tag.checked_sub(DECIMAL).filter(|&places| places <= MAX_PLACES)?, self.whole()?);
                ((whole >> 1) as f64 * if whole & 1 == 1 { -1.0 } else { 1.0 } / 10_f64.powi(places.into())).into()
            }
        })
    }
}
