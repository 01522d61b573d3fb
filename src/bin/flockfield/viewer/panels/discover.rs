//! The dialog that searches for matrices, and shows what was found.

use egui::{Button, DragValue, Image, ProgressBar, ScrollArea, Sense, Ui, vec2};

use crate::viewer::discovery::THUMBNAIL_SIZE;
use crate::viewer::{Action, Viewer};
use flockfield::{Result, Scene};

const CARD_WIDTH: f32 = 216.0;
/// The particle count that Grow scales a result up to, if the adapter can show that many.
const GROWN_PARTICLES: u32 = 1_000_000;

impl Viewer {
    pub(super) fn discover(&mut self, ui: &mut Ui) -> Option<Action> {
        let id = ui.scope_id().with("candidates");
        let software = self.gpu.is_software();
        let mut candidates = ui.data(|data| data.get_temp(id)).unwrap_or(if software { 24 } else { 300 });
        let mut chosen = None;
        ui.label("Tries many Particle Life matrices at once, refines the best, and keeps twelve different ones.");
        ui.horizontal(|ui| {
            let label = ui.label("Candidates");
            ui.add(DragValue::new(&mut candidates).range(1..=100_000)).labelled_by(label.id);
            let is_running = self.discovery.is_running();
            let [done, total] = self.discovery.progress;
            if ui.add(Button::new(if is_running { "Stop searching" } else { "Search" }).selected(true)).clicked() {
                chosen = Some(Action::Discover((!is_running).then_some(candidates)));
            }
            if ui.button("Close").clicked() {
                chosen = Some(Action::Back);
            }
            if is_running {
                ui.add(ProgressBar::new(done as f32 / total.max(1) as f32).text(format!("{done} of {total}")));
            }
        });
        ui.data_mut(|data| data.insert_temp(id, candidates));

        let columns = ((ui.available_width() / (CARD_WIDTH + 6.0)) as usize).max(1);
        let mut opened = None;
        // A modal only offers its previous height, so a minimum height is needed to let it grow.
        let height = (ui.ctx().viewport_rect().height() - 180.0).max(0.0);
        ScrollArea::vertical().max_height(height).min_scrolled_height(height).show(ui, |ui| {
            for row in self.discovery.finds.chunks_mut(columns) {
                ui.horizontal(|ui| {
                    for (find, texture) in row {
                        let image = || {
                            egui::ColorImage::from_rgba_unmultiplied(
                                THUMBNAIL_SIZE.map(|side| side as usize),
                                find.picture.pixels().as_flattened(),
                            )
                        };
                        let texture =
                            texture.get_or_insert_with(|| ui.ctx().load_texture("find", image(), Default::default()));
                        ui.vertical(|ui| {
                            ui.set_width(CARD_WIDTH);
                            let picture =
                                Image::new(&*texture).fit_to_exact_size(vec2(CARD_WIDTH, CARD_WIDTH * 9.0 / 16.0));
                            let picture = picture.corner_radius(4).sense(Sense::click()).alt_text(find.scene.title());
                            let replay_help = format!("Replays this result. Its score is {:.2}.", find.score);
                            if ui.add(picture).on_hover_text(replay_help).clicked() {
                                opened = Some(Ok(Action::Begin(Box::new(find.scene.clone()), true)));
                            }
                            let grow_help = "Opens it with a million particles, or as many as this GPU can show.";
                            if ui.button("Grow").on_hover_text(grow_help).clicked() {
                                opened = Some(grown(&find.scene).map(|scene| Action::Fit(Box::new(scene))));
                            }
                        });
                    }
                });
            }
        });
        let Some(action) = opened else { return chosen };
        self.notices.report(action.map(|action| self.actions.push(action)));
        Some(Action::Back)
    }
}

/// Scales a result up to a large world, and zooms in far enough to show its structures.
fn grown(find: &Scene) -> Result<Scene> {
    let mut scene = find.scaled_to(GROWN_PARTICLES)?;
    scene.set("view.zoom", (f64::from(GROWN_PARTICLES) / 40_000.0).sqrt())?;
    Ok(scene)
}
