//! Palettes, and the table of 256 colours that the kernels read.

use glam::{Mat3, Vec3};

use crate::settings::{self, Value};

/// Each name with its colours. Those that close on themselves suit headings; those that rise in
/// lightness suit speed and density.
const NAMED: &[(&str, &[u32])] = &[
    ("aurora", &[0x2fe0c0, 0x2f9bff, 0x7a5cff, 0xe257d8, 0xff6f6a, 0xffc552]),
    ("neon", &[0xff3d6e, 0xffa62b, 0xd8f542, 0x21e6a8, 0x2fa8ff, 0xb36bff]),
    ("dusk", &[0x3a5bff, 0x55d6f5, 0xf7e8c4, 0xff9f45, 0xf2457e, 0x8a3ff0]),
    ("ember", &[0x4a1c96, 0xb02a8a, 0xf2503c, 0xffa030, 0xffe9a8]),
    ("ice", &[0x2a2fb0, 0x1f74e8, 0x22bfe0, 0x8ef0dc, 0xf4fffb]),
    // Masataka Okabe and Kei Ito's set for colour-blind eyes, without its black.
    ("okabe-ito", &[0xe69f00, 0x56b4e9, 0x009e73, 0xf0e442, 0x0072b2, 0xd55e00, 0xcc79a7]),
    // From blue to yellow with a steady rise in lightness, which no colour blindness hides.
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

pub(super) const ENTRIES: usize = 256;

pub(super) fn names() -> Vec<&'static str> {
    NAMED.iter().map(|(name, _)| *name).collect()
}

/// How a table is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Reading {
    /// By type, of which there are this many.
    Types(u32),
    /// Round a circle.
    Circle,
    /// From one end to the other.
    Ramp,
}

/// Colours in sRGB, from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Palette(Vec<Vec3>);

impl Palette {
    /// From a name or a list of colours that has been checked.
    pub(crate) fn new(value: Option<&Value>) -> Self {
        if let Some(colours) = value.and_then(Value::as_list) {
            return Self(colours.iter().filter_map(settings::colour).map(from_bytes).collect());
        }
        let named = NAMED.iter().find(|(name, _)| Some(*name) == value.and_then(Value::as_text));
        let bytes = named.unwrap_or(&NAMED[0]).1.iter().map(|colour| colour.to_be_bytes());
        Self(bytes.map(|[_, rgb @ ..]| from_bytes(rgb)).collect())
    }

    /// Every colour turned about the line of greys.
    pub(crate) fn turned(self, degrees: f32) -> Self {
        if degrees == 0.0 {
            return self;
        }
        let turn = glam::Quat::from_axis_angle(Vec3::ONE.normalize(), degrees.to_radians());
        Self(self.0.into_iter().map(|colour| (turn * colour).clamp(Vec3::ZERO, Vec3::ONE)).collect())
    }

    /// Entry `index` of the table. Types take the colours as they are, while those last.
    pub(crate) fn entry(&self, reading: Reading, index: usize) -> Vec3 {
        let (stops, share) = (self.0.len(), index as f32 / (ENTRIES - 1) as f32);
        let along = match reading {
            Reading::Types(types) if types as usize <= stops => return self.0[index % stops],
            Reading::Types(types) => (index * stops) as f32 / types as f32,
            Reading::Circle => share * stops as f32,
            Reading::Ramp => share * (stops - 1) as f32,
        };
        let [from, to] = [0, 1].map(|next| self.0[(along as usize + next) % stops]);
        if from == to { from } else { from_oklab(to_oklab(from).lerp(to_oklab(to), along.fract())) }
    }
}

pub(super) fn from_bytes(rgb: [u8; 3]) -> Vec3 {
    Vec3::from(rgb.map(f32::from)) / 255.0
}

pub(super) fn to_linear(srgb: Vec3) -> Vec3 {
    srgb.map(|c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) })
}

fn to_srgb(linear: Vec3) -> Vec3 {
    linear.map(|c| if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 })
}

/// Björn Ottosson's Oklab is linear in the cube roots of these cone responses, so mixing those
/// roots mixes in Oklab.
const CONES: Mat3 = Mat3::from_cols_array(&[
    0.412_221_46,
    0.211_903_5,
    0.088_302_46,
    0.536_332_55,
    0.680_699_5,
    0.281_718_85,
    0.051_445_995,
    0.107_396_96,
    0.629_978_7,
]);

fn to_oklab(srgb: Vec3) -> Vec3 {
    (CONES * to_linear(srgb)).map(f32::cbrt)
}

fn from_oklab(roots: Vec3) -> Vec3 {
    to_srgb((CONES.inverse() * roots.powf(3.0)).clamp(Vec3::ZERO, Vec3::ONE))
}
