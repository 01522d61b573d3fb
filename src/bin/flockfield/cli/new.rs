//! `flockfield new`: writes a starter scene and a starter rule.

use crate::file_names::extension;
use std::path::PathBuf;

use super::print;
use flockfield::io::Output;
use flockfield::{Error, Result, Value};

#[derive(Debug, clap::Args)]
pub(super) struct New {
    /// The name for the two files, NAME.toml and NAME.wgsl
    #[arg(default_value = "my-rule")]
    name: PathBuf,
}

impl New {
    pub(super) fn run(self) -> Result<()> {
        let has_extension = ["toml", "wgsl"].contains(&&*extension(&self.name));
        let stem = if has_extension { self.name.with_extension("") } else { self.name };
        let [scene, rule] = ["toml", "wgsl"].map(|extension| stem.with_added_extension(extension));
        if let Some(taken) = [&scene, &rule].into_iter().find(|path| path.exists()) {
            return Err(Error::input(
                taken.display(),
                "this is there already, and is left as it is; give another name",
            ));
        }
        let scene_output = Output::create(&scene)?;
        let rule_output = Output::create(&rule)?;
        // Formatting the name as a `Value` quotes it for TOML.
        let rule_name = Value::from(&*rule.file_name().unwrap_or_default().to_string_lossy()).to_string();
        let scene_text =
            include_str!("../../../../examples/rules/starter.toml").replace("\"starter.wgsl\"", &rule_name);
        let rule_text = include_str!("../../../../examples/rules/starter.wgsl");
        scene_output.finish_with(scene_text.as_bytes())?;
        rule_output.finish_with(rule_text.as_bytes())?;
        let scene = scene.display();
        let rule = rule.display();
        print(format_args!(
            "Wrote {scene} and {rule}.\nRun `flockfield {scene}`, then edit {rule}: it reloads each time that you save it."
        ))
    }
}
