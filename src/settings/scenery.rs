//! The tables `[target]` and `[[obstacle]]`.

use std::path::{Path, PathBuf};

use super::{Motion, World};
use crate::keys::{
    ANY, KeyKind, NON_NEGATIVE, Reader, SettingsError, choice, choices, flag, key, number, path, point, settings, text,
};
use crate::rule::RuleKind;
use crate::shape::Ground;

/// The maximum number of obstacles in a scene.
pub const MAX_OBSTACLES: usize = 16;

/// What a target or an obstacle is a picture of.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum PictureSource<'a> {
    Image(&'a Path),
    Svg(&'a Path),
    Text { text: &'a str, font: &'a str },
    Points(&'a Path),
    Weights(&'a Path),
}

choices! {
    /// Which colours the particles have when they land.
    pub enum TargetColours {
        /// Each takes the colour of its place in the picture.
        Source = "source",
        /// They keep the colours that `view.colour` gives them.
        View = "view",
    }
}

settings! {
    /// A picture that the particles are pulled into, beside any rule.
    pub struct Target(keys, world: &World) {
        /// A PNG, JPEG, WebP, GIF or SVG file.
        pub image: Option<PathBuf> = path().excludes("svg").excludes("text").excludes("points").excludes("weights"),
        /// An SVG file.
        pub svg: Option<PathBuf> = path().excludes("text").excludes("points").excludes("weights").unlisted(),
        /// Text, in place of a file.
        pub text: Option<String> = text().excludes("points").excludes("weights"),
        /// An installed font's name, or a font file. By default, DejaVu Sans.
        pub font: String = key(KeyKind::Font).or(String::new()),
        /// A CSV with the columns x and y, or an npy of (points, 2).
        pub points: Option<PathBuf> = path().excludes("weights").unlisted(),
        /// The weights of a trained field. The target is the shape that it forms.
        pub weights: Option<PathBuf> = path().unlisted(),
        /// At 0 the rule acts alone, and at 1 every particle lands.
        pub pull: f64 = number([0.0, 1.0]).or(0.0),
        /// Fill the picture, in place of tracing its edges.
        pub fill: bool = flag(true),
        /// Whether particles take the picture's colours as they land, or keep those of the view.
        pub colours: TargetColours = choice(TargetColours::Source),
        /// Multiplies the picture's colours. Text and points are white, so this is their colour.
        pub tint: [u8; 3] = key(KeyKind::Colour).or([255; 3]),
        /// As they land, particles grow to cover the picture and lose their glow, so that its colours are exact.
        pub solid: bool = flag(true),
        /// Whether particles cover the plain ground of an opaque picture too.
        pub ground: Ground = choice(Ground::Auto),
        /// Scales the speed at which particles fly to the picture. At 1 most land within two seconds.
        pub speed: f64 = number([0.01, 10.0]).or(1.0).slider_range(0.1, 4.0),
        /// The centre of the picture. By default, the centre of the world.
        pub centre: [f64; 3] = point(ANY).or(world.centre()).extent(),
        /// The picture is as large as fits in a box of this size. By default, four fifths of the world.
        pub size: [f64; 3] = point(NON_NEGATIVE).or(world.far_corner().map(|side| 0.8 * side)).extent(),
    }
}

impl Target {
    /// Whether the scene has a target.
    pub fn is_present(&self) -> bool {
        self.source().is_some()
    }

    pub(crate) fn source(&self) -> Option<PictureSource<'_>> {
        self.sources().next().map(|(_, source)| source)
    }

    fn sources(&self) -> impl Iterator<Item = (&'static str, PictureSource<'_>)> {
        let points = self.points.as_deref().map(|path| ("points", PictureSource::Points(path)));
        let weights = self.weights.as_deref().map(|path| ("weights", PictureSource::Weights(path)));
        drawn_sources(&self.image, &self.svg, &self.text, &self.font).chain(points).chain(weights)
    }

    pub(super) fn check(&self) -> Result<(), SettingsError> {
        if self.pull > 0.0 && !self.is_present() {
            let cause = "is above 0, but the target has no `image`, `svg`, `text`, `points` or `weights`";
            return Err(SettingsError::new("target.pull", cause));
        }
        check_single("target", self.sources())
    }
}

// The order of these choices gives their numbers in `wgsl/engine/obstacle_shapes.wgsl`.
choices! {
    /// The shape of an obstacle.
    pub enum ObstacleShape {
        /// A circle, or in 3D a sphere.
        Circle = "circle",
        /// A box whose sides are along the axes.
        Box = "box",
        /// The letters of `text`.
        Text = "text",
        /// The artwork of `svg`.
        Svg = "svg",
        /// The subject of `image`.
        Image = "image",
    }
}

settings! {
    /// A solid object that particles stay out of.
    pub struct Obstacle(keys, world: &World, rule: RuleKind, motion: &Motion) {
        /// The obstacle's shape. By default, it follows from the other keys.
        pub shape: ObstacleShape = choice(implied_shape(keys)),
        /// The obstacle's centre. By default, the centre of the world.
        pub centre: [f64; 3] = point(ANY).or(world.centre()).extent(),
        /// A circle's radius. By default, an eighth of the world's shortest side.
        pub radius: f64 = number(NON_NEGATIVE).or(world.shortest_side() / 8.0).extent().slider_range(0.0, 0.3),
        /// The sides of a box, or of the box that text or a picture is fitted into. By default, half the world.
        pub size: [f64; 3] = point(NON_NEGATIVE).or(world.centre()).extent(),
        /// The text whose letters are the obstacle.
        pub text: Option<String> = text().excludes("svg").excludes("image"),
        /// An installed font's name, or a font file. By default, DejaVu Sans.
        pub font: String = key(KeyKind::Font).or(String::new()),
        /// An SVG file.
        pub svg: Option<PathBuf> = path().excludes("image"),
        /// A PNG, JPEG, WebP or GIF file.
        pub image: Option<PathBuf> = path(),
        /// Particles start to steer round this many steps before they would hit. By default 45 in a flock, and else 0.
        pub look_ahead: f64 = number([0.0, 1e4]).or(if is_flock(rule, motion) { 45.0 } else { 0.0 }).slider_range(0.0, 120.0),
        /// At 0 a particle that hits slides along, and at 1 it rebounds at full speed. By default 1 in a flock, and else 0.5.
        pub bounce: f64 = number([0.0, 1.0]).or(if is_flock(rule, motion) { 1.0 } else { 0.5 }),
        /// Follow the pointer. Without one, follow the driver if that wanders.
        pub follow: bool = flag(false),
        /// How opaque it is drawn, in a flat world. At 0 it only shows as a gap among the particles.
        pub opacity: f64 = number([0.0, 1.0]).or(0.0),
        /// The colour that it is drawn in.
        pub colour: [u8; 3] = key(KeyKind::Colour).or([0x30, 0x36, 0x4a]),
    }
}

fn is_flock(rule: RuleKind, motion: &Motion) -> bool {
    matches!(rule, RuleKind::Boids | RuleKind::Vicsek | RuleKind::Learned) || motion.min_speed > 0.0
}

fn implied_shape(keys: &mut Reader<'_>) -> ObstacleShape {
    let pictures = [ObstacleShape::Text, ObstacleShape::Svg, ObstacleShape::Image];
    let picture = pictures.into_iter().find(|shape| keys.look_ahead::<String>(shape.name()).is_some());
    let has_size = keys.look_ahead::<Vec<f64>>("size").is_some();
    picture.unwrap_or(if has_size { ObstacleShape::Box } else { ObstacleShape::Circle })
}

impl Obstacle {
    /// What it is the outline of, unless it is a circle or a box.
    pub(crate) fn source(&self) -> Option<PictureSource<'_>> {
        self.sources().next().map(|(_, source)| source).filter(|_| self.is_outline())
    }

    /// Whether its shape comes from text or a picture.
    pub fn is_outline(&self) -> bool {
        !matches!(self.shape, ObstacleShape::Circle | ObstacleShape::Box)
    }

    fn sources(&self) -> impl Iterator<Item = (&'static str, PictureSource<'_>)> {
        drawn_sources(&self.image, &self.svg, &self.text, &self.font)
    }

    /// `number` counts the scene's obstacles from 1.
    pub(super) fn check(&self, number: usize) -> Result<(), SettingsError> {
        let table = format!("obstacle.{number}");
        let shape = self.shape.name();
        let cause = match self.sources().next() {
            None if self.is_outline() => format!("is `{shape}`, so the obstacle must have the key `{shape}`"),
            Some((name, _)) if !self.is_outline() => format!("is `{shape}`, which cannot be given with `{name}`"),
            _ => return check_single(&table, self.sources()),
        };
        Err(SettingsError::new(&format!("{table}.shape"), cause))
    }
}

/// The sources that a target and an obstacle both can have, each with the name of its key.
fn drawn_sources<'a>(
    image: &'a Option<PathBuf>,
    svg: &'a Option<PathBuf>,
    text: &'a Option<String>,
    font: &'a str,
) -> impl Iterator<Item = (&'static str, PictureSource<'a>)> {
    let image = image.as_deref().map(|path| ("image", PictureSource::Image(path)));
    let svg = svg.as_deref().map(|path| ("svg", PictureSource::Svg(path)));
    let text = text.as_deref().map(|text| ("text", PictureSource::Text { text, font }));
    [image, svg, text].into_iter().flatten()
}

fn check_single<'a>(
    table: &str,
    mut sources: impl Iterator<Item = (&'static str, PictureSource<'a>)>,
) -> Result<(), SettingsError> {
    let Some(((first, _), (second, _))) = sources.next().zip(sources.next()) else { return Ok(()) };
    Err(SettingsError::new(&format!("{table}.{second}"), format!("cannot be given with `{table}.{first}`")))
}
