//! The editor of Particle Life: its three matrices, the force of one pair, and each type's own numbers.

use egui::{Color32, DragValue, Sense, TextEdit, Ui, vec2};
use egui_plot::{HLine, Line, Plot, PlotPoints};

use super::profiler::still;
use super::{ACCENT, matrix, widgets};
use crate::Value;
use crate::engine::Rebirth;
use crate::random::Mulberry32;
use crate::render::Reading;
use crate::rule::life::{GENERATORS, Life, Matrix};
use crate::viewer::pointer::Tool;
use crate::viewer::{Action, Viewer};

/// Each tab's label, its matrix, and the key that stands for all of that matrix's entries.
const TABS: [(&str, &str, &str); 3] =
    [("Attraction", "rule.matrix", ""), ("Radius", "rule.radii", "rule.radius"), ("Core", "rule.cores", "rule.core")];

#[derive(Default)]
pub(in crate::viewer) struct Editor {
    tab: usize,
    /// The row and the column whose force is plotted.
    pair: [usize; 2],
    /// The matrix as text, while that is being edited.
    text: Option<String>,
    draws: u32,
}

impl Editor {
    /// The key of the matrix that is shown.
    pub(in crate::viewer) fn key(&self) -> &'static str {
        TABS[self.tab].1
    }
}

impl Viewer {
    pub(super) fn life_editor(&mut self, ui: &mut Ui) {
        ui.horizontal(|ui| {
            for (index, (label, ..)) in TABS.into_iter().enumerate() {
                ui.selectable_value(&mut self.panels.life.tab, index, label);
            }
        });
        let (values, (_, key, plain)) = (&self.simulation.settings().values, TABS[self.panels.life.tab]);
        let types = values.number("rule.types") as usize;
        let shown = values
            .get(key)
            .map_or_else(|| Matrix { types, entries: vec![values.number(plain); types * types] }, Matrix::of);
        let range = match key {
            "rule.matrix" => [-1.0, 1.0],
            "rule.radii" => [0.1, 2.0].map(|share| {
                share * Some(self.home.number(plain)).filter(|&home| home > 0.0).unwrap_or(values.number(plain))
            }),
            _ => [0.02, 0.98],
        };
        let pair = &mut self.panels.life.pair;
        *pair = pair.map(|index| index.min(types - 1));
        let drag = matrix::show(ui, &shown, range, &self.simulation.look().palette, pair);
        // A key that is still one number for all must be a matrix before it can be put back.
        let spread = (drag.began && values.get(key).is_none()).then(|| Action::set(key, shown.clone()));
        let remember = drag.began.then(|| Action::Remember(key.to_owned()));
        self.actions
            .extend([spread, remember, drag.changed.map(|matrix| Action::set(key, matrix))].into_iter().flatten());
        self.force_curve(ui);
        self.matrix_buttons(ui, &shown);
        egui::CollapsingHeader::new("Each type").show_unindented(ui, |ui| self.each_type(ui, types));
    }

    fn force_curve(&self, ui: &mut Ui) {
        let (values, pair @ [row, column]) = (&self.simulation.settings().values, self.panels.life.pair);
        let radius = values.number("rule.radius");
        let points: PlotPoints<'_> = (0..=100)
            .map(|step| f64::from(step) / 100.0)
            .map(|q| [q, Life::pull(values, pair, q * radius) / radius])
            .collect();
        ui.weak(format!("The pull of type {column} on type {row}, against distance"));
        still(Plot::new("force").height(64.0).include_y(-1.0).include_y(1.0)).show_axes(false).show_grid(false).show(
            ui,
            |plot| {
                plot.hline(HLine::new("", 0.0).color(Color32::from_gray(70)));
                plot.line(Line::new("force", points).color(ACCENT).width(1.6).fill(0.0));
            },
        );
    }

    fn matrix_buttons(&mut self, ui: &mut Ui, shown: &Matrix) {
        let attraction = self.simulation.get("rule.matrix").map_or_else(|| shown.clone(), Matrix::of);
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().button_padding.x = 5.0;
            for generator in GENERATORS.into_iter().chain(["mutate"]) {
                if ui.button(generator).clicked() {
                    self.panels.life.draws += 1;
                    let mut random = Mulberry32::stream(self.panels.life.draws, self.simulation.steps() as u32, 0);
                    let matrix = if generator == "mutate" {
                        attraction.mutated(0.15, &mut random)
                    } else {
                        Matrix::generated(generator, shown.types, &mut random)
                    };
                    let mut changes = vec![("rule.matrix".to_owned(), matrix.rounded().into())];
                    changes.extend(Rebirth::for_random_world(&self.simulation.settings().given));
                    self.actions.push(Action::Edit(changes));
                }
            }
        });
        ui.horizontal(|ui| {
            for (side, (label, action)) in [("Undo", Action::Undo), ("Redo", Action::Redo)].into_iter().enumerate() {
                ui.add_enabled_ui(!self.history[side].is_empty(), |ui| self.button(ui, label, false, action));
            }
            if ui.button("Copy").on_hover_text("As plain numbers. Ctrl+V pastes a matrix.").clicked() {
                self.copied = Some(shown.to_text());
            }
            let text = &mut self.panels.life.text;
            if ui.add(egui::Button::new("As text").selected(text.is_some())).clicked() {
                *text = text.is_none().then(|| shown.to_text());
            }
        });
        if let Some(text) = &mut self.panels.life.text {
            ui.add(TextEdit::multiline(text).code_editor().desired_width(f32::INFINITY));
            self.actions.extend(ui.button("Use these numbers").clicked().then(|| Action::Paste(text.clone())));
        }
    }

    /// A row for each type: a swatch that picks it for painting, its count and its friction.
    fn each_type(&mut self, ui: &mut Ui, types: usize) {
        let (values, palette) = (&self.simulation.settings().values, self.simulation.look().palette);
        let each = |key, all: f64| Some(values.numbers(key)).filter(|own| !own.is_empty()).unwrap_or(vec![all; types]);
        let mut counts =
            each("particles.counts", (f64::from(self.simulation.engine().state().count) / types as f64).floor());
        let mut frictions = each("motion.frictions", values.number("motion.friction"));
        let can_count = values.get("particles.from").is_none() && values.tables("emitter").is_empty();
        let mut changes = Vec::new();
        for index in 0..types {
            ui.horizontal(|ui| {
                let (area, swatch) = ui.allocate_exact_size(vec2(22.0, 18.0), Sense::click());
                swatch
                    .widget_info(|| egui::WidgetInfo::labeled(egui::Role::Button, true, format!("Paint type {index}")));
                let is_chosen = self.pointer.tool == Tool::Paint && self.pointer.species as usize == index;
                ui.painter().circle_filled(
                    area.center(),
                    if is_chosen { 9.0 } else { 6.0 },
                    widgets::colour(&palette, Reading::Types(types as u32), index),
                );
                if swatch.on_hover_text("Paint with this type").clicked() {
                    (self.pointer.tool, self.pointer.species) = (Tool::Paint, index as u32);
                }
                let speed = (counts[index] / 100.0).max(1.0);
                let count = DragValue::new(&mut counts[index])
                    .range(0.0..=1e8)
                    .speed(speed)
                    .max_decimals(0)
                    .update_while_editing(false);
                if ui.add_enabled(can_count, count.suffix(" particles")).changed() {
                    changes.push(Action::set("particles.counts", Value::from(counts.clone()).map_numbers(&f64::round)));
                }
                if ui
                    .add(DragValue::new(&mut frictions[index]).range(0.0..=1.0).speed(0.002).prefix("friction "))
                    .changed()
                {
                    changes.push(Action::set("motion.frictions", frictions.clone()));
                }
            });
        }
        self.actions.extend(changes);
    }
}
