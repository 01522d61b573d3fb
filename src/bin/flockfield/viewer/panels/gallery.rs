//! The gallery, which shows the built-in scenes as clickable thumbnails.

use egui::{Align2, Color32, FontId, Rect, Sense, Stroke, StrokeKind, Ui, vec2};

use super::ACCENT;
use crate::viewer::Action;
use flockfield::Scene;

const COLUMNS: usize = 4;

struct Card {
    name: &'static str,
    title: String,
    about: String,
    picture: Option<egui::TextureHandle>,
}

/// The gallery's state. Its cards are created when it is first shown.
#[derive(Default)]
pub(super) struct Gallery {
    groups: Vec<(&'static str, Vec<Card>)>,
    /// The index of the group that is shown.
    open: usize,
    /// The scene that was running in the last frame.
    current: String,
}

impl Gallery {
    /// `current` is the name of the scene that is running.
    pub(super) fn show(&mut self, ui: &mut Ui, current: &str) -> Option<Action> {
        if self.groups.is_empty() {
            for (title, names) in Scene::gallery() {
                let cards = names.into_iter().filter_map(|name| Card::new(ui.ctx(), name)).collect();
                self.groups.push((title, cards));
            }
        }
        // When the scene changes, show the group that contains it.
        if self.current != current {
            current.clone_into(&mut self.current);
            let group = self.groups.iter().position(|(_, cards)| cards.iter().any(|card| card.name == current));
            self.open = group.unwrap_or(self.open);
        }
        ui.horizontal_wrapped(|ui| {
            for (index, (title, _)) in self.groups.iter().enumerate() {
                ui.selectable_value(&mut self.open, index, *title);
            }
        });
        let width = (ui.available_width() - ui.spacing().item_spacing.x * (COLUMNS - 1) as f32) / COLUMNS as f32;
        let mut chosen = None;
        for row in self.groups[self.open].1.chunks(COLUMNS) {
            ui.horizontal(|ui| {
                for card in row {
                    if card.show(ui, width.floor(), card.name == current).clicked() {
                        chosen = Some(Action::OpenBuiltIn(card.name));
                    }
                }
            });
        }
        chosen
    }
}

impl Card {
    fn new(context: &egui::Context, name: &'static str) -> Option<Self> {
        let scene = Scene::built_in(name).ok()?;
        let picture =
            Scene::thumbnail(name).and_then(decode).map(|image| context.load_texture(name, image, Default::default()));
        Some(Self {
            name,
            title: scene.title().to_owned(),
            about: scene.settings().about.clone().unwrap_or_default(),
            picture,
        })
    }

    fn show(&self, ui: &mut Ui, width: f32, is_current: bool) -> egui::Response {
        let (area, response) = ui.allocate_exact_size(vec2(width, width * 9.0 / 16.0 + 17.0), Sense::click());
        response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, &self.title));
        let frame = Rect::from_min_size(area.min, vec2(width, width * 9.0 / 16.0));
        if let Some(picture) = &self.picture {
            egui::Image::new(picture).corner_radius(4).paint_at(ui, frame);
        }
        let (border_colour, text_colour) = match (is_current, response.hovered() || response.has_focus()) {
            (true, _) => (ACCENT, ACCENT),
            (_, true) => (Color32::WHITE, Color32::WHITE),
            _ => (ui.visuals().window_stroke.color, ui.visuals().text_color()),
        };
        ui.painter().rect_stroke(frame, 4, Stroke::new(1.0, border_colour), StrokeKind::Inside);
        ui.painter().text(
            area.center_bottom(),
            Align2::CENTER_BOTTOM,
            &self.title,
            FontId::proportional(if self.title.len() > 14 { 9.5 } else { 11.5 }),
            text_colour,
        );
        response.on_hover_text(&self.about)
    }
}

fn decode(png: &[u8]) -> Option<egui::ColorImage> {
    let mut reader = png::Decoder::new(std::io::Cursor::new(png)).read_info().ok()?;
    let mut bytes = vec![0; reader.output_buffer_size()?];
    let frame = reader.next_frame(&mut bytes).ok().filter(|frame| frame.color_type == png::ColorType::Rgb)?;
    Some(egui::ColorImage::from_rgb([frame.width, frame.height].map(|side| side as usize), &bytes))
}
