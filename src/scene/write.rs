//! Writes a scene as the TOML that reads back to it.

use std::fmt;

use super::{FORMAT, Scene};
use crate::param::{Kind, Value};

const TABLES: [&str; 8] = ["world", "particles", "rule", "motion", "containment", "driver", "grid", "view"];

impl fmt::Display for Scene {
    /// Writes the keys that were given, and the cues. Defaults are left out.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "format = {FORMAT}")?;
        let mut params = self.keys.params();
        let table =
            |key: &str| TABLES.iter().position(|table| key.split_once('.').is_some_and(|(own, _)| own == *table));
        params.sort_by_key(|param| table(&param.key));
        let mut open = None;
        for param in params {
            // The rule is always named, so that no scene's text is empty.
            let values = if param.key == "rule.kind" { &self.keys.values } else { &self.keys.given };
            let Some(value) = values.get(&param.key) else { continue };
            if let Some(index) = table(&param.key).filter(|&index| open.replace(index) != Some(index)) {
                writeln!(f, "\n[{}]", TABLES[index])?;
            }
            match (&param.kind, value) {
                (Kind::Matrix(_), Value::List(rows)) => {
                    writeln!(f, "{} = [", param.name())?;
                    rows.iter().try_for_each(|row| writeln!(f, "    {row},"))?;
                    writeln!(f, "]")?;
                }
                _ => writeln!(f, "{} = {value}", param.name())?,
            }
        }
        for cue in &self.cues {
            writeln!(f, "\n[[cue]]\nstep = {}", cue.step)?;
            if cue.over > 0 {
                writeln!(f, "over = {}\nease = \"{}\"", cue.over, cue.ease)?;
            }
            let set: Vec<_> = cue.set.iter().map(|(key, value)| format!("\"{key}\" = {value}")).collect();
            writeln!(f, "set = {{ {} }}", set.join(", "))?;
        }
        Ok(())
    }
}
