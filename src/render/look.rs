//! The `view` keys of a scene, in the form that the renderer uses.

use glam::Vec3;

use super::Pose;
use super::palette::{self, Palette};
use crate::grid::LENGTH_RANGE;
use crate::particle::{Attribute, Layout};
use crate::settings::{Blend, ColourBy, PaletteChoice, ParticleShape, View};

/// The `view` keys of a scene.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Look {
    pub(crate) pose: Pose,
    pub(crate) colour_by: ColourBy,
    /// The attribute that decides the colour, and the range of the palette if the scene gives one.
    pub(crate) attribute: Option<(Attribute, Option<[f32; 2]>)>,
    pub(crate) palette: Palette,
    pub(super) background: Vec3,
    pub(super) transparent: bool,
    pub(super) ink: bool,
    pub(super) darts: bool,
    pub(super) size: f32,
    pub(super) exposure: f32,
    pub(super) opacity: f32,
    pub(super) trails: f32,
    pub(super) fade_in: f32,
    pub(super) bloom: f32,
    pub(super) links: Option<f32>,
    pub(super) top_speed: f32,
    pub(crate) tile: bool,
    pub(super) outline: bool,
    pub(crate) cells: bool,
}

impl Look {
    pub(crate) fn new(view: &View) -> Self {
        Self {
            pose: Pose::new(view),
            colour_by: view.colour,
            attribute: view
                .attribute
                .clone()
                .map(|attribute| (attribute, view.range.map(|ends| ends.map(|end| end as f32)))),
            palette: Palette::of(view),
            background: palette::from_bytes(view.background),
            transparent: view.transparent,
            ink: view.blend == Blend::Ink,
            darts: view.shape == ParticleShape::Dart,
            size: view.size as f32,
            exposure: view.exposure as f32,
            opacity: view.opacity as f32,
            trails: view.trails as f32,
            fade_in: view.fade_in as f32,
            bloom: view.bloom as f32,
            links: Some(view.links as f32).filter(|&links| f64::from(links) > LENGTH_RANGE[0]),
            top_speed: view.top_speed as f32,
            tile: view.tile,
            outline: view.outline,
            cells: view.cells,
        }
    }

    /// The look for particles that lack what they are to be coloured by. They are coloured by heading instead.
    pub(super) fn for_particles(&self, layout: &Layout, has_errors: bool) -> Self {
        let lacks_attribute = self.attribute.as_ref().is_some_and(|(wanted, _)| !layout.attributes().contains(wanted));
        if !lacks_attribute && (has_errors || self.colour_by != ColourBy::Error) {
            return self.clone();
        }
        let palette = Palette::new(&PaletteChoice::default());
        Self { colour_by: ColourBy::Heading, attribute: None, palette, ..self.clone() }
    }

    /// The number of steps for which a trail stays visible, which is six half-lives.
    pub(crate) fn trail_steps(&self) -> u64 {
        (6.0 * self.trails).ceil() as u64
    }
}
