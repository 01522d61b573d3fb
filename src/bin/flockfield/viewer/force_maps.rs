//! The picture of the force from one neighbour. It is measured again in the background for as long as it is shown, so
//! it follows sliders and new weights.

use super::task::Task;
use flockfield::experiment::{Encounter, ForceMap};
use flockfield::render::Picture;
use flockfield::{Result, Simulation};

/// The width and height of one map, in pixels.
const SIDE: u32 = 296;
/// The time from the end of one measurement to the start of the next.
const PAUSE_SECONDS: f64 = 0.5;

#[derive(Default)]
pub(super) struct ForceMaps {
    pub(super) encounter: Encounter,
    pub(super) texture: Option<egui::TextureHandle>,
    task: Option<Task<Picture>>,
    next_time: f64,
}

impl ForceMaps {
    /// Takes a finished picture, and starts the next if that is due. Call it in every frame that shows the picture.
    pub(super) fn update(&mut self, context: &egui::Context, simulation: &Simulation, now: f64) -> Result<()> {
        if let Some(outcome) = self.task.as_mut().and_then(Task::take) {
            self.task = None;
            self.next_time = now + PAUSE_SECONDS;
            let picture = outcome?;
            let size = picture.size().map(|side| side as usize);
            let image = egui::ColorImage::from_rgba_unmultiplied(size, picture.pixels().as_flattened());
            self.texture = Some(context.load_texture("force maps", image, Default::default()));
        }
        if self.task.is_none() && now >= self.next_time {
            let last_type = simulation.species().unwrap_or(1) - 1;
            self.encounter.types = self.encounter.types.map(|species| species.min(last_type));
            let maps = ForceMap::measure(simulation, self.encounter);
            self.task = Some(Task::spawn(async move || Ok(ForceMap::picture(&maps.await?, SIDE))));
        }
        Ok(())
    }
}
