//! A live performance: changes that come from a controller, and are kept as cues.

use flockfield::io::Output;
use flockfield::osc::OscListener;

use super::Viewer;
use flockfield::Result;

#[derive(Debug, Default)]
pub(crate) struct Performance {
    pub(crate) controller: Option<OscListener>,
    /// The file that gets the scene and its cues when the viewer closes.
    pub(crate) cues_out: Option<Output>,
    /// The port that is typed in the settings panel.
    pub(crate) port: String,
}

impl Viewer {
    /// Starts to listen on the port that is typed, or stops.
    pub(super) fn toggle_controller(&mut self) -> Result<()> {
        if self.performance.controller.take().is_none() {
            let port = self.performance.port.trim();
            self.performance.controller = Some(OscListener::bind(if port.is_empty() { "9000" } else { port })?);
        }
        Ok(())
    }

    /// Messages wait in the socket until the first scene is ready.
    pub(super) fn follow_controller(&mut self) {
        if let Some(controller) = self.performance.controller.as_mut().filter(|_| !self.is_placeholder) {
            controller.apply(&mut self.simulation).into_iter().for_each(|refusal| self.notices.report(Err(refusal)));
        }
    }
}
