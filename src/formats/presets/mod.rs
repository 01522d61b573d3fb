//! Reads the presets of other Particle Life apps, as the keys of a scene in that app's own units.
//!
//! A preset is recognised by its contents. `docs/formats.md` gives each app's force law.

mod hunar;
mod json;
mod lisyarus;
mod sandbox;

use std::path::Path;

use crate::keys::{Value, Values};
use crate::rule::RuleKind;
use crate::{Error, Result};

/// These apps all take 60 steps in a second, which is also the default of `motion.dt`.
const STEPS_PER_SECOND: f64 = 60.0;
/// A pair of types with a radius of zero has no force, but the radius in a scene must be positive.
const MIN_RADIUS: f64 = 1e-6;

/// A preset as a scene.
struct Preset {
    app: &'static str,
    keys: Values,
    /// What the scene does differently from the app, and what the file did not say.
    differences: Vec<String>,
}

/// The keys of the preset in `text`. Returns `None` if the text is not JSON or a list of numbers, and so may be TOML.
pub(crate) fn keys(path: &Path, text: &str) -> Result<Option<Values>> {
    let refuse = |cause: String| Error::input(path.display(), cause);
    let json = serde_json::from_str::<serde_json::Value>;
    let is_json = text.trim_start().starts_with('{') || crate::io::extension(path) == "json" && json(text).is_ok();
    let preset = if let Some(numbers) = hunar::numbers(text) {
        hunar::preset(&numbers).map_err(refuse)?
    } else if is_json {
        let json = json(text).map_err(|error| refuse(format!("this is not valid JSON: {error}")))?;
        let root = json::Field::root(&json);
        match (root.get("matrices"), root.get("species")) {
            (matrices, _) if matrices.is_given() => sandbox::preset(&root).map_err(refuse)?,
            (_, species) if species.is_given() => lisyarus::preset(&root).map_err(refuse)?,
            _ => {
                let cause = "this JSON has neither `species`, as on lisyarus's Particle Life page, nor `matrices`, as in \
                    a preset of Sandbox Science";
                return Err(refuse(cause.to_owned()));
            }
        }
    } else {
        return Ok(None);
    };

    let Preset { app, mut keys, differences } = preset;
    let mut about = format!("A preset of {app}.");
    for difference in differences {
        log::info!("{}: {difference}", path.display());
        about += &format!(" {}{}.", difference[..1].to_uppercase(), &difference[1..]);
    }
    keys.set("about", about);
    keys.set("rule.kind", RuleKind::Life);
    // These apps draw solid dots.
    keys.set("view.blend", "ink");
    keys.set("view.tile", false);
    Ok(Some(keys))
}

/// One of the numbers that each pair of types has, as a matrix.
fn matrix<Pair>(pairs: &[Vec<Pair>], number: impl Fn(&Pair) -> f64) -> Value {
    pairs.iter().map(|row| row.iter().map(&number).collect::<Vec<_>>()).collect::<Vec<_>>().into()
}
