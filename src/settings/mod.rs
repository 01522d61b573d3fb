//! A scene's keys as typed fields, with every default filled in.
//!
//! ```
//! let scene = flockfield::Scene::parse("motion.max_speed = 0.25")?;
//! assert_eq!(scene.settings().motion.max_speed, 0.25);
//! assert_eq!(scene.settings().world.axes(), 2);
//! # Ok::<(), flockfield::Error>(())
//! ```
//!
//! Settings are read-only. Change a key with [`Scene::set`](crate::Scene::set) or
//! [`Simulation::set`](crate::Simulation::set), which check it against the others.

mod emitter;
mod forces;
mod motion;
mod observers;
mod palette;
mod scenery;
mod view;
mod world;

pub use emitter::{Emitter, EmitterShape, Follow, MAX_EMITTERS};
pub use forces::{Attractor, Containment, Driver, Forces, MAX_ATTRACTORS};
pub use motion::{Motion, Rebirth};
pub use observers::{Analysis, Beside, BesideKind, LearnedForm};
pub use palette::PaletteChoice;
pub(crate) use scenery::PictureSource;
pub use scenery::{MAX_OBSTACLES, Obstacle, ObstacleShape, Target, TargetColours};
pub use view::{Blend, ColourBy, ParticleShape, View, ZOOM_RANGE};
pub(crate) use world::ORGANISM_PLOT;
pub use world::{Boundary, GridSettings, MAX_PARTICLES, Particles, Pattern, SortMethod, World};

use crate::keys::{Reader, SettingsError, choice, settings, text, whole};
use crate::particle::Attribute;
use crate::rule::{RuleContext, RuleKind, RuleSettings};

/// Every key of a scene. Each table of a scene file is one field.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The scene's title.
    pub name: Option<String>,
    /// A one-sentence description of the scene.
    pub about: Option<String>,
    /// The seed of the initial state and of all random numbers.
    pub seed: u32,
    /// `[world]`
    pub world: World,
    /// `[particles]`
    pub particles: Particles,
    /// `[rule]`
    pub rule: RuleSettings,
    /// `[motion]`
    pub motion: Motion,
    /// `[rebirth]`
    pub rebirth: Rebirth,
    /// `[containment]`
    pub containment: Containment,
    /// `[driver]`
    pub driver: Driver,
    /// `[forces]`
    pub forces: Forces,
    /// Each `[[emitter]]`.
    pub emitters: Vec<Emitter>,
    /// Each `[[attractor]]`.
    pub attractors: Vec<Attractor>,
    /// Each `[[obstacle]]`.
    pub obstacles: Vec<Obstacle>,
    /// `[target]`
    pub target: Target,
    /// `[beside]`
    pub beside: Beside,
    /// `[grid]`
    pub grid: GridSettings,
    /// `[analysis]`
    pub analysis: Analysis,
    /// `[view]`
    pub view: View,
}

settings! {
    /// The keys that are outside any table.
    struct TopLevel(keys) {
        /// The scene's title.
        name: Option<String> = text(),
        /// A one-sentence description of the scene.
        about: Option<String> = text(),
        /// The seed of the initial state and of all random numbers.
        seed: u32 = whole([0, u32::MAX]).or(1).needs_restart(),
    }
}

settings! {
    /// The key of `[rule]` that decides which other keys that table has.
    struct RuleChoice(keys) {
        /// How particles act on their neighbours.
        kind: RuleKind = choice(RuleKind::Boids),
    }
}

impl Settings {
    /// Reads every table. A table comes after those that its defaults depend on.
    pub(crate) fn read(keys: &mut Reader<'_>) -> Self {
        let TopLevel { name, about, seed } = TopLevel::read(keys);
        let RuleChoice { kind } = keys.table("rule", RuleChoice::read);
        let world = keys.table("world", |keys| World::read(keys, kind));
        keys.set_axes(world.axes());

        let emitters = keys.numbered("emitter", MAX_EMITTERS, |keys| Emitter::read(keys, &world));
        let has_emitters = !emitters.is_empty();
        let particles = keys.table("particles", |keys| Particles::read(keys, &world, has_emitters, kind));
        let motion = keys.table("motion", Motion::read);
        let listed_types = particles.counts.as_ref().map(Vec::len).or(motion.frictions.as_ref().map(Vec::len));
        let context = RuleContext { seed, axes: world.axes(), has_emitters, listed_types };
        let rule = keys.table("rule", |keys| RuleSettings::read(keys, kind, &context));

        let target = keys.table("target", |keys| Target::read(keys, &world));
        let sets_colours = Attribute::COLOUR.iter().all(|channel| rule.attributes().contains(channel));
        let has_own_colours = sets_colours || (target.is_present() && target.colours == TargetColours::Source);

        let settings = Self {
            rebirth: keys.table("rebirth", Rebirth::read),
            containment: keys.table("containment", |keys| Containment::read(keys, &world)),
            driver: keys.table("driver", |keys| Driver::read(keys, &world)),
            forces: keys.table("forces", |keys| Forces::read(keys, &world)),
            attractors: keys.numbered("attractor", MAX_ATTRACTORS, |keys| Attractor::read(keys, &world)),
            obstacles: keys.numbered("obstacle", MAX_OBSTACLES, |keys| Obstacle::read(keys, &world, kind, &motion)),
            beside: keys.table("beside", Beside::read),
            grid: keys.table("grid", GridSettings::read),
            analysis: keys.table("analysis", Analysis::read),
            view: keys.table("view", |keys| View::read(keys, &world, &motion, &rule, has_emitters, has_own_colours)),
            target,
            name,
            about,
            seed,
            world,
            particles,
            rule,
            motion,
            emitters,
        };
        keys.note_conflict(settings.check(&context));
        settings
    }

    /// Checks the keys against each other.
    fn check(&self, context: &RuleContext) -> Result<(), SettingsError> {
        self.particles.check(context.has_emitters)?;
        self.beside.check(&self.rule, context.has_emitters)?;
        self.motion.check()?;
        self.target.check()?;
        self.obstacles.iter().zip(1..).try_for_each(|(obstacle, number)| obstacle.check(number))?;
        self.rule.check(context)?;
        // A learned rule's types are in its weights, so they are checked when those are loaded.
        if self.rule.kind() != RuleKind::Learned {
            self.check_types(self.rule.species())?;
        }
        Ok(())
    }

    /// Checks that `particles.counts` and `motion.frictions` have one number for each of the rule's types.
    pub(crate) fn check_types(&self, species: Option<u32>) -> Result<(), SettingsError> {
        let types = species.unwrap_or(1);
        let lists = [
            ("particles.counts", self.particles.counts.as_ref().map(Vec::len)),
            ("motion.frictions", self.motion.frictions.as_ref().map(Vec::len)),
        ];
        for (key, length) in lists {
            if let Some(length) = length.filter(|&length| length != types as usize) {
                let cause = format!("has {length} numbers, but the rule has {}", crate::text::counted(types, "type"));
                return Err(SettingsError::new(key, cause));
            }
        }
        Ok(())
    }
}

/// Converts a point to the `f32` precision that shaders use.
pub(crate) fn to_vec3(point: [f64; 3]) -> glam::Vec3 {
    glam::DVec3::from(point).as_vec3()
}
