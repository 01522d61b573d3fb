//! The flags for a live performance, which the viewer and `run` share.

use std::path::PathBuf;

use flockfield::Result;
use flockfield::osc::OscListener;

#[derive(Debug, clap::Args)]
pub(super) struct Live {
    /// Let OSC messages such as /rule/cohesion 40 set numeric keys; give 0.0.0.0:PORT to hear other machines too
    #[arg(long, value_name = "PORT")]
    osc: Option<String>,

    /// At the end, write the scene with those changes as cues, so that it gives the same run again
    #[arg(long, value_name = "FILE.toml", requires = "osc")]
    pub(super) cues_out: Option<PathBuf>,
}

impl Live {
    pub(super) fn listen(&self) -> Result<Option<OscListener>> {
        let listener = self.osc.as_deref().map(OscListener::bind).transpose()?;
        Ok(listener.inspect(|listener| log::info!("listening for OSC on {}", listener.address())))
    }
}
