//! `flockfield new`.

use std::path::PathBuf;

use super::print;
use crate::io::Output;
use crate::{Error, Result, Value};

#[derive(Debug, clap::Args)]
pub(super) struct New {
    /// The two files are NAME.toml and NAME.wgsl
    #[arg(default_value = "my-rule")]
    name: PathBuf,
}

impl New {
    pub(super) fn run(self) -> Result<()> {
        let has_ending = ["toml", "wgsl"].contains(&&*crate::io::extension(&self.name));
        let stem = if has_ending { self.name.with_extension("") } else { self.name };
        let [scene, rule] = ["toml", "wgsl"].map(|ending| stem.with_added_extension(ending));
        if let Some(taken) = [&scene, &rule].into_iter().find(|path| path.exists()) {
            return Err(Error::input(
                taken.display(),
                "this is there already, and is left as it is; give another name",
            ));
        }
        let outputs = [Output::create(&scene)?, Output::create(&rule)?];
        let file = Value::from(&*rule.file_name().unwrap_or_default().to_string_lossy()).to_string();
        let texts = [
            &include_str!("../../examples/rules/starter.toml").replace("\"starter.wgsl\"", &file),
            include_str!("../../examples/rules/starter.wgsl"),
        ];
        outputs.into_iter().zip(texts).try_for_each(|(output, text)| output.finish_with(text.as_bytes()))?;
        let (scene, rule) = (scene.display(), rule.display());
        print(format_args!(
            "Wrote {scene} and {rule}.\nRun `flockfield {scene}`, then edit {rule}: it reloads each time that you save it."
        ))
    }
}
