//! Writes a scene as TOML that parses back to an equal scene.

use std::fmt;

use super::{Change, FORMAT, NUMBERED, Scene};
use crate::keys::{KeyKind, Value};

/// The order in which the tables are written.
const TABLES: [&str; 18] = [
    "world",
    "particles",
    "rule",
    "sliders",
    "attributes",
    "motion",
    "rebirth",
    "containment",
    "driver",
    "forces",
    "emitter",
    "attractor",
    "obstacle",
    "target",
    "beside",
    "grid",
    "analysis",
    "view",
];

impl fmt::Display for Scene {
    /// Writes the keys that were given, the cues and the buttons. Defaults are left out.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}")?;
        let mut infos: Vec<_> = self.keys().iter().collect();
        infos.sort_by_key(|info| {
            TABLES.iter().position(|table| info.key.split_once('.').is_some_and(|(prefix, _)| prefix == *table))
        });
        let mut current_table = "";
        for info in infos {
            // The rule is always named, so that no scene's text is empty.
            let values = if info.key == "rule.kind" { &self.keys.values } else { &self.keys.given };
            let Some(value) = values.get(&info.key) else { continue };
            let table = info.key.rsplit_once('.').map_or("", |(table, _)| table);
            if std::mem::replace(&mut current_table, table) != table {
                match NUMBERED.iter().find(|name| table.starts_with(**name)) {
                    Some(name) => writeln!(f, "\n[[{name}]]")?,
                    None => writeln!(f, "\n[{table}]")?,
                }
            }
            match (&info.kind, value) {
                (KeyKind::Matrix(_), Value::List(rows)) => {
                    writeln!(f, "{} = [", info.name())?;
                    rows.iter().try_for_each(|row| writeln!(f, "    {row},"))?;
                    writeln!(f, "]")?;
                }
                _ => writeln!(f, "{} = {value}", info.name())?,
            }
        }
        f.write_str(&self.script())
    }
}

impl Scene {
    /// The TOML of the cues and the buttons.
    pub(super) fn script(&self) -> String {
        let set = |changes: &[Change]| {
            let changes: Vec<_> = changes.iter().map(|(key, value)| format!("\"{key}\" = {value}")).collect();
            format!("set = {{ {} }}\n", changes.join(", "))
        };
        let cues = self.cues.iter().map(|cue| {
            let easing = if cue.over > 0 {
                format!("over = {}\nease = \"{}\"\n", cue.over, cue.ease.name())
            } else {
                String::new()
            };
            format!("\n[[cue]]\nstep = {}\n{easing}{}", cue.step, set(&cue.set))
        });
        let buttons = self
            .buttons
            .iter()
            .map(|button| format!("\n[[button]]\nname = {}\n{}", Value::from(&*button.name), set(&button.set)));
        cues.chain(buttons).collect()
    }
}
