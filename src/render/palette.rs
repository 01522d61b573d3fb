//! Palettes, and the table of 256 colours that the kernels read.

use glam::{Mat3, Vec3};

use crate::settings::{PaletteChoice, View};

pub(super) const ENTRIES: usize = 256;

/// How the entries of the table map to the palette's colours.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mapping {
    /// Each entry is one of this many types.
    Types(u32),
    /// The entries form a cycle, whose last colour blends into the first.
    Circle,
    /// The entries run from the first colour to the last.
    Ramp,
}

/// The colours that particles are drawn in.
#[derive(Clone, Debug, PartialEq)]
pub struct Palette(Vec<Vec3>);

impl Palette {
    /// The palette of a scene's `[view]`, with its shift of hue.
    pub fn of(view: &View) -> Self {
        Self::new(&view.palette).hue_rotated((view.hue % 360.0) as f32)
    }

    /// The sRGB colour of one type among `types`.
    pub fn type_colour(&self, species: u32, types: u32) -> [u8; 3] {
        to_bytes(self.entry(Mapping::Types(types), species as usize))
    }

    /// The sRGB colour at a `position` from 0 to 1, as it is used for speed or density.
    pub fn ramp_colour(&self, position: f32) -> [u8; 3] {
        let index = (position.clamp(0.0, 1.0) * (ENTRIES - 1) as f32).round() as usize;
        to_bytes(self.entry(Mapping::Ramp, index))
    }

    /// The palette with no shift of hue.
    pub fn new(choice: &PaletteChoice) -> Self {
        Self(choice.colours().iter().copied().map(from_bytes).collect())
    }

    /// Shifts the hue by rotating every colour about the grey axis of the RGB cube.
    fn hue_rotated(self, degrees: f32) -> Self {
        if degrees == 0.0 {
            return self;
        }
        let turn = glam::Quat::from_axis_angle(Vec3::ONE.normalize(), degrees.to_radians());
        Self(self.0.into_iter().map(|colour| (turn * colour).clamp(Vec3::ZERO, Vec3::ONE)).collect())
    }

    /// Entry `index` of the table. If there are enough colours, each type gets one exactly. Otherwise colours are
    /// interpolated in Oklab.
    pub(super) fn entry(&self, mapping: Mapping, index: usize) -> Vec3 {
        let stops = self.0.len();
        let share = index as f32 / (ENTRIES - 1) as f32;
        let along = match mapping {
            Mapping::Types(types) if types as usize <= stops => return self.0[index % stops],
            Mapping::Types(types) => (index * stops) as f32 / types as f32,
            Mapping::Circle => share * stops as f32,
            Mapping::Ramp => share * (stops - 1) as f32,
        };
        let from = self.0[along as usize % stops];
        let to = self.0[(along as usize + 1) % stops];
        if from == to { from } else { from_oklab(to_oklab(from).lerp(to_oklab(to), along.fract())) }
    }
}

pub(super) fn from_bytes(rgb: [u8; 3]) -> Vec3 {
    Vec3::from(rgb.map(f32::from)) / 255.0
}

fn to_bytes(srgb: Vec3) -> [u8; 3] {
    srgb.to_array().map(|channel| (255.0 * channel).round() as u8)
}

pub(super) fn to_linear(srgb: Vec3) -> Vec3 {
    srgb.map(|c| if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) })
}

fn to_srgb(linear: Vec3) -> Vec3 {
    linear.map(|c| if c <= 0.003_130_8 { c * 12.92 } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 })
}

/// Converts linear RGB to cone responses. Björn Ottosson's Oklab is linear in their cube roots, so interpolating
/// those roots is the same as interpolating in Oklab.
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
