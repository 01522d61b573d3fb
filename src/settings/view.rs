//! The table `[view]`.

use super::{Motion, PaletteChoice, World};
use crate::grid::LENGTH_RANGE;
use crate::keys::{
    ANY, Field, KeyKind, NotAKey, Reader, Unit, choice, choices, flag, interned, interval, key, number, one_of, point,
    settings,
};
use crate::particle::Attribute;
use crate::rule::{RuleKind, RuleSettings};

/// The minimum and the maximum of `view.zoom`.
pub const ZOOM_RANGE: [f64; 2] = [0.2, 10_000.0];

// The order of these choices gives their numbers in `wgsl/render/draw.wgsl`.
choices! {
    /// What decides a particle's colour.
    pub enum ColourBy {
        /// Its type.
        Type = "type",
        /// The direction in which it moves.
        Heading = "heading",
        /// Its speed.
        Speed = "speed",
        /// How many others are near it.
        Density = "density",
        /// The hue that its emitter gave it.
        Hue = "hue",
        /// How much of its life is left.
        Life = "life",
        /// How far the learned rule's output is from the written rule's.
        Error = "error",
        /// Its own `red`, `green` and `blue`, which a target or the rule gives it.
        Own = "own",
        /// One of the rule's attributes. A scene gives that attribute's name in place of this one.
        Attribute = "attribute",
    }
}

choices! {
    /// The shape that a particle is drawn in.
    pub enum ParticleShape {
        /// A round dot.
        Disc = "disc",
        /// A shape that points where the particle is going.
        Dart = "dart",
    }
}

choices! {
    /// How particles that overlap are combined.
    pub enum Blend {
        /// They add up and glow.
        Light = "light",
        /// They keep their exact colour.
        Ink = "ink",
    }
}

settings! {
    /// How the scene is drawn. These keys never change the particles.
    pub struct View(keys, world: &World, motion: &Motion, rule: &RuleSettings, has_emitters: bool, has_own_colours: bool) {
        /// What decides a particle's colour. By default it is its own if it has one, the type if the rule has types, the hue
        /// if the particle was emitted, and otherwise the heading. The error is that of a learned
        /// rule that runs beside the written one. It may also be the name of one of the rule's attributes.
        pub colour: ColourBy = ColourKey(rule, if has_own_colours { ColourBy::Own } else { default_colour(rule, has_emitters) }),
        /// The rule's attribute that decides the colour, if one does.
        pub(crate) attribute: Option<Attribute> = NotAKey(named_attribute(keys, rule)),
        /// The values of an attribute that get the palette's first and last colours. By default they follow the particles.
        pub range: Option<[f64; 2]> = interval(ANY),
        /// A palette's name, or a list of colours. By default it is aurora, or wheel when colouring by hue.
        pub palette: PaletteChoice = PaletteChoice::key(if colour == ColourBy::Hue { "wheel" } else { "aurora" }),
        /// Shifts the hue of every colour in the palette, in degrees.
        pub hue: f64 = number(ANY).or(0.0).slider_range(0.0, 360.0),
        /// A dart points where it is going. By default, rules that react to their neighbours' velocities use darts.
        pub shape: ParticleShape = choice(if rule.reads_velocities() && !is_liquid(rule) { ParticleShape::Dart } else { ParticleShape::Disc }),
        /// Scales the particles. Their base size depends on how many there are.
        pub size: f64 = number([0.01, 100.0]).or(match rule.kind() { RuleKind::Field => 0.4, RuleKind::Grow => 2.2, _ => 1.0 }).slider_range(0.2, 4.0),
        /// Scales the particles' brightness.
        pub exposure: f64 = number([0.0, 1e4]).or(if rule.kind() == RuleKind::Field { 0.5 } else { 1.0 }).slider_range(0.1, 8.0),
        /// Fades the particles into the background, from 1 down to 0.
        pub opacity: f64 = number([0.0, 1.0]).or(1.0),
        /// The half-life of a trail, in steps.
        pub trails: f64 = number([0.0, 600.0]).or(0.0).slider_range(0.0, 40.0),
        /// The number of steps in which a reborn particle fades in.
        pub fade_in: f64 = number([0.0, 1e6]).or(240.0).slider_range(0.0, 600.0),
        /// How much bright places glow.
        pub bloom: f64 = number([0.0, 10.0]).or(0.3).slider_range(0.0, 2.0),
        /// Lines join particles that are nearer than this.
        pub links: f64 = number([0.0, LENGTH_RANGE[1]]).or(0.0).unit(Unit::Gap).slider_range(0.0, 4.0),
        /// The speed that gets the last colour of the palette. By default, the highest speed that `motion` allows.
        pub top_speed: f64 = number(LENGTH_RANGE).or(default_top_speed(world, motion, rule)).slider_range(0.01, 1.0),
        /// Light adds up and glows. Ink keeps its exact colour, and suits a pale background.
        pub blend: Blend = choice(if rule.kind() == RuleKind::Grow { Blend::Ink } else { Blend::Light }),
        /// The colour behind the particles.
        pub background: [u8; 3] = key(KeyKind::Colour).or([0x05, 0x06, 0x0d]),
        /// Leave the background out of PNG, WebM and ProRes files.
        pub transparent: bool = flag(false),
        /// Repeat a flat, wrapped world on every side, so that it has no seam.
        pub tile: bool = flag(true),
        /// Draw the edges of the world.
        pub outline: bool = flag(false),
        /// Show the grid of a flat world, and how full each cell is.
        pub cells: bool = flag(false).unlisted(),
        /// The point that the camera looks at. By default, the centre of the world.
        pub centre: [f64; 3] = point(ANY).or(world.centre()).extent().unlisted(),
        /// The camera's magnification. At 1 the whole world just fits.
        pub zoom: f64 = number(ZOOM_RANGE).or(1.0).slider_range(0.5, 200.0),
        /// The camera's angle around a 3D world, in degrees.
        pub yaw: f64 = number(ANY).or(30.0).slider_range(-180.0, 180.0),
        /// The camera's angle above a 3D world, in degrees.
        pub pitch: f64 = number([-90.0, 90.0]).or(20.0),
    }
}

impl View {
    /// The name of the rule's attribute that decides the colour, if one does.
    pub fn colour_attribute(&self) -> Option<&str> {
        self.attribute.as_ref().map(|attribute| &*attribute.name)
    }
}

/// The declaration of `view.colour`, with its default. Its choices include the attributes of the rule.
struct ColourKey<'a>(&'a RuleSettings, ColourBy);

impl Field<ColourBy> for ColourKey<'_> {
    fn read(self, reader: &mut Reader<'_>, name: &str, help: &'static str) -> ColourBy {
        let Self(rule, default) = self;
        let attributes: Vec<_> = rule.attributes().iter().map(|attribute| interned(&attribute.name)).collect();
        // An attribute hides a built-in choice of the same name.
        let is_offered = |choice: &&ColourBy| **choice != ColourBy::Attribute && !attributes.contains(&choice.name());
        let built_in = ColourBy::ALL.iter().filter(is_offered);
        let names = built_in.clone().map(|choice| choice.name()).chain(attributes.iter().copied()).collect();
        let chosen = reader.read(name, help.into(), one_of(names, default.name()));
        let is_given = reader.look_ahead::<String>(name).is_some();
        let found = built_in.copied().find(|choice| choice.name() == chosen);
        found.unwrap_or(if is_given { ColourBy::Attribute } else { default })
    }
}

fn named_attribute(keys: &mut Reader<'_>, rule: &RuleSettings) -> Option<Attribute> {
    let name = keys.look_ahead::<String>("colour")?;
    rule.attributes().into_iter().find(|attribute| attribute.name.eq_ignore_ascii_case(&name))
}

/// Whether the particles are a material, and not animals that face somewhere.
fn is_liquid(rule: &RuleSettings) -> bool {
    matches!(rule.kind(), RuleKind::Fluid | RuleKind::Lenia)
}

fn default_colour(rule: &RuleSettings, has_emitters: bool) -> ColourBy {
    if rule.kind() == RuleKind::Life || rule.species().is_some_and(|types| types > 1) {
        ColourBy::Type
    } else if has_emitters {
        ColourBy::Hue
    } else if is_liquid(rule) {
        ColourBy::Speed
    } else {
        ColourBy::Heading
    }
}

fn default_top_speed(world: &World, motion: &Motion, rule: &RuleSettings) -> f64 {
    let fastest = motion.max_speed * motion.friction;
    if fastest.is_normal() {
        return fastest;
    }
    // With no speed limit, a particle that moves a fiftieth of the rule's radius in a step counts as fast.
    rule.radius().unwrap_or(world.size[0] / 8.0) / 50.0 / motion.dt
}
