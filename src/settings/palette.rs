//! The value of `view.palette`, and the palettes that have names.

use crate::keys::{Key, KeyKind, KeyType, Value, key};

/// Each palette's name and colours. Cyclic palettes suit headings, and those that rise in lightness
/// suit speed and density.
const NAMED: &[(&str, &[u32])] = &[
    ("aurora", &[0x2fe0c0, 0x2f9bff, 0x7a5cff, 0xe257d8, 0xff6f6a, 0xffc552]),
    ("neon", &[0xff3d6e, 0xffa62b, 0xd8f542, 0x21e6a8, 0x2fa8ff, 0xb36bff]),
    ("dusk", &[0x3a5bff, 0x55d6f5, 0xf7e8c4, 0xff9f45, 0xf2457e, 0x8a3ff0]),
    ("ember", &[0x4a1c96, 0xb02a8a, 0xf2503c, 0xffa030, 0xffe9a8]),
    ("ice", &[0x2a2fb0, 0x1f74e8, 0x22bfe0, 0x8ef0dc, 0xf4fffb]),
    // Masataka Okabe and Kei Ito's palette for colour-blind viewers, without its black.
    ("okabe-ito", &[0xe69f00, 0x56b4e9, 0x009e73, 0xf0e442, 0x0072b2, 0xd55e00, 0xcc79a7]),
    // From blue to yellow, with a steady rise in lightness that is visible with any kind of colour blindness.
    ("blue-gold", &[0x1d45b5, 0x5a7fc4, 0x9ea7ad, 0xd6c478, 0xffea46]),
    // Hues at a saturation of 80% and a lightness of 60%, from red.
    (
        "wheel",
        &[
            0xeb4747, 0xeb9947, 0xebeb47, 0x99eb47, 0x47eb47, 0x47eb99, 0x47ebeb, 0x4799eb, 0x4747eb, 0x9947eb,
            0xeb47eb, 0xeb4799,
        ],
    ),
    ("flame", &[0x5a0d02, 0xc22805, 0xf2600c, 0xff9a2a, 0xffc860]),
    ("white", &[0xffffff]),
];

/// A palette's name, or a list of colours.
#[derive(Clone, Debug, PartialEq)]
pub struct PaletteChoice {
    name: Option<&'static str>,
    colours: Vec<[u8; 3]>,
}

impl PaletteChoice {
    /// The palette that a value of `view.palette` stands for, if it is valid.
    pub fn from_value(value: &Value) -> Option<Self> {
        if let Some(name) = value.as_text() {
            return NAMED.iter().find(|(known, _)| *known == name).map(|(name, _)| Self::named(name));
        }
        let colours: Vec<_> = value.as_list()?.iter().map(Value::as_colour).collect::<Option<_>>()?;
        (!colours.is_empty()).then_some(Self { name: None, colours })
    }

    /// The colours in sRGB. There is at least one.
    pub fn colours(&self) -> &[[u8; 3]] {
        &self.colours
    }

    /// Declares the key, with the palette called `default`.
    pub(super) fn key(default: &str) -> Key<Self> {
        key(KeyKind::Palette(NAMED.iter().map(|(name, _)| *name).collect())).or(Self::named(default))
    }

    fn named(name: &str) -> Self {
        let (name, colours) = NAMED.iter().find(|(known, _)| *known == name).unwrap_or(&NAMED[0]);
        let to_rgb = |colour: &u32| {
            let [_, rgb @ ..] = colour.to_be_bytes();
            rgb
        };
        Self { name: Some(name), colours: colours.iter().map(to_rgb).collect() }
    }
}

impl Default for PaletteChoice {
    fn default() -> Self {
        Self::named(NAMED[0].0)
    }
}

impl KeyType for PaletteChoice {
    fn from_value(value: &Value) -> Option<Self> {
        Self::from_value(value)
    }

    fn to_value(&self, axes: usize) -> Option<Value> {
        self.name.map(Value::from).or_else(|| self.colours.to_value(axes))
    }
}
