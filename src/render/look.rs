//! How a scene is drawn, and the `view` keys that say so.

use glam::Vec3;

use super::Pose;
use super::palette::{self, Palette};
use crate::grid::LENGTH_RANGE;
use crate::settings::{self, KeyInfo, KeyKind, LARGE, Values};

/// The least and the greatest zoom.
pub(crate) const ZOOM_RANGE: [f64; 2] = [0.2, 10_000.0];

/// What decides a particle's colour. The numbers are those of `wgsl/render/draw.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColourBy {
    Type = 0,
    Heading = 1,
    Speed = 2,
    Density = 3,
    Hue = 4,
    Life = 5,
    /// Of a learned rule that runs beside a written one.
    Error = 6,
}

/// The `view` keys of a scene.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Look {
    pub(crate) pose: Pose,
    pub(crate) colour_by: ColourBy,
    pub(crate) palette: Palette,
    pub(super) background: Vec3,
    pub(super) transparent: bool,
    pub(super) ink: bool,
    pub(super) darts: bool,
    pub(super) size: f32,
    pub(super) exposure: f32,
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
    pub(crate) fn params() -> Vec<KeyInfo> {
        let flag = |key, default: bool, help| KeyInfo::new(key, KeyKind::Flag, help).or(default);
        let choice = |key, choices: &[&'static str], help| KeyInfo::new(key, KeyKind::Choice(choices.to_vec()), help);
        vec![
            choice(
                "view.colour",
                &["type", "heading", "speed", "density", "hue", "life", "error"],
                "What picks a particle's colour. By default its type if the rule has types, or else its hue if it \
                 is emitted, or else its heading. The error is that of a learned rule beside the written one.",
            ),
            KeyInfo::new(
                "view.palette",
                KeyKind::Palette(palette::names()),
                "A palette's name, or a list of colours. By default aurora, or for hues the wheel.",
            ),
            KeyInfo::number("view.hue", 0.0, [-LARGE, LARGE], "Turns every colour of the palette, in degrees.")
                .useful(0.0, 360.0),
            choice(
                "view.shape",
                &["disc", "dart"],
                "A dart points where it is going. By default, darts for rules that flock.",
            ),
            KeyInfo::number(
                "view.size",
                1.0,
                [0.01, 100.0],
                "Scales the particles, whose size follows from their number.",
            )
            .useful(0.2, 4.0),
            KeyInfo::number("view.exposure", 1.0, [0.0, 1e4], "Scales their brightness.").useful(0.1, 8.0),
            KeyInfo::number("view.trails", 0.0, [0.0, 600.0], "The steps in which a trail fades to half.")
                .useful(0.0, 40.0),
            KeyInfo::number("view.fade_in", 240.0, [0.0, 1e6], "The steps in which a reborn particle fades in.")
                .useful(0.0, 600.0),
            KeyInfo::number("view.bloom", 0.3, [0.0, 10.0], "How much bright places glow.").useful(0.0, 2.0),
            KeyInfo::number(
                "view.links",
                0.0,
                [0.0, LENGTH_RANGE[1]],
                "Lines join particles that are nearer than this.",
            )
            .gap()
            .useful(0.0, 4.0),
            KeyInfo::new(
                "view.top_speed",
                KeyKind::Number(LENGTH_RANGE),
                "The speed at the end of the palette. By default, the greatest that `motion` allows.",
            )
            .useful(0.01, 1.0),
            KeyInfo::choice(
                "view.blend",
                &["light", "ink"],
                "Light adds up and glows. Ink keeps its exact colour, and suits a pale background.",
            ),
            KeyInfo::new("view.background", KeyKind::Colour, "The colour behind the particles.").or("#05060d"),
            flag("view.transparent", false, "Leaves the background out of PNG, WebM and ProRes files."),
            flag("view.tile", true, "Draws a flat, wrapped world again on every side, so that it has no seam."),
            flag("view.outline", false, "Draws the edges of the world."),
            flag("view.cells", false, "Shows the grid of a flat world, and how full each cell is.").unlisted(),
            KeyInfo::new(
                "view.centre",
                KeyKind::Point([-LARGE, LARGE]),
                "What the camera looks at. By default, the centre of the world.",
            )
            .extent()
            .unlisted(),
            KeyInfo::number("view.zoom", 1.0, ZOOM_RANGE, "At 1 the whole world just fits.").useful(0.5, 200.0),
            KeyInfo::number("view.yaw", 30.0, [-LARGE, LARGE], "The camera's turn about a 3D world, in degrees.")
                .useful(-180.0, 180.0),
            KeyInfo::number("view.pitch", 20.0, [-90.0, 90.0], "Its height above that world, in degrees."),
        ]
    }

    /// Fills in the keys whose default follows from the rest of the scene.
    pub(crate) fn complete(values: &mut Values, has_types: bool) {
        let centre: Vec<_> = values.numbers("world.size").iter().map(|side| side / 2.0).collect();
        let fastest = values.number("motion.max_speed") * values.number("motion.friction");
        // With no limit, a particle that moves a fiftieth of its sight in a step counts as fast.
        let brisk = values.optional("rule.radius").unwrap_or(centre[0] / 4.0) / 50.0 / values.number("motion.dt");
        let untyped = if values.tables("emitter").is_empty() { "heading" } else { "hue" };
        values.0.entry("view.colour".to_owned()).or_insert(if has_types { "type" } else { untyped }.into());
        let flocks = ["boids", "vicsek", "learned", "wgsl"].contains(&values.text("rule.kind"));
        let defaults = [
            ("view.palette", if values.text("view.colour") == "hue" { "wheel" } else { "aurora" }.into()),
            ("view.shape", if flocks { "dart" } else { "disc" }.into()),
            ("view.top_speed", if fastest.is_normal() { fastest } else { brisk }.into()),
            ("view.centre", centre.into()),
        ];
        for (key, default) in defaults {
            values.0.entry(key.to_owned()).or_insert(default);
        }
    }

    /// From the completed values of a scene.
    pub(crate) fn new(values: &Values) -> Self {
        Self {
            pose: Pose {
                centre: values.point("view.centre").unwrap_or_default(),
                zoom: values.float("view.zoom"),
                yaw: (values.number("view.yaw") % 360.0) as f32,
                pitch: values.float("view.pitch"),
            },
            colour_by: match values.text("view.colour") {
                "heading" => ColourBy::Heading,
                "speed" => ColourBy::Speed,
                "density" => ColourBy::Density,
                "hue" => ColourBy::Hue,
                "life" => ColourBy::Life,
                "error" => ColourBy::Error,
                _ => ColourBy::Type,
            },
            palette: Palette::new(values.get("view.palette")).turned((values.number("view.hue") % 360.0) as f32),
            background: palette::from_bytes(
                values.get("view.background").and_then(settings::colour).unwrap_or_default(),
            ),
            transparent: values.flag("view.transparent"),
            ink: values.text("view.blend") == "ink",
            darts: values.text("view.shape") == "dart",
            size: values.float("view.size"),
            exposure: values.float("view.exposure"),
            trails: values.float("view.trails"),
            fade_in: values.float("view.fade_in"),
            bloom: values.float("view.bloom"),
            links: Some(values.float("view.links")).filter(|&links| f64::from(links) > LENGTH_RANGE[0]),
            top_speed: values.float("view.top_speed"),
            tile: values.flag("view.tile"),
            outline: values.flag("view.outline"),
            cells: values.flag("view.cells"),
        }
    }

    /// How many steps back a trail can still be seen.
    pub(crate) fn trail_steps(&self) -> u64 {
        (6.0 * self.trails).ceil() as u64
    }
}
