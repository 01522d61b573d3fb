//! The Particle Life editor: the three matrices, the force curve of one pair of types, and the settings of each type.

use egui::{Color32, DragValue, Sense, TextEdit, Ui, vec2};
use egui_plot::{HLine, Line, Plot, PlotPoints};

use super::profiler::read_only;
use super::{ACCENT, matrix, widgets};
use crate::viewer::pointer::Tool;
use crate::viewer::{Action, Viewer};
use flockfield::Scene;
use flockfield::render::Palette;
use flockfield::rule::{ForceProfile, Generator, Life, Matrix, RuleSettings};

/// Each tab's label, and the key of its matrix.
const TABS: [(&str, &str); 4] =
    [("Attraction", "rule.matrix"), ("Radius", "rule.radii"), ("Core", "rule.cores"), ("Repulsion", "rule.repulsions")];

#[derive(Default)]
pub(in crate::viewer) struct Editor {
    tab: usize,
    /// The row and the column whose force is plotted.
    pair: [usize; 2],
    /// The matrix as text, while that is being edited.
    text: Option<String>,
    /// The seed of the last random matrix.
    seed: u32,
}

impl Editor {
    /// The key of the matrix that is shown.
    pub(in crate::viewer) fn key(&self) -> &'static str {
        TABS[self.tab].1
    }
}

fn life_of(scene: &Scene) -> Option<&Life> {
    if let RuleSettings::Life(life) = &scene.settings().rule { Some(life) } else { None }
}

/// The greatest size of a number that each pair of types has, or 1 if that is more.
fn largest(life: &Life, number: impl Fn([usize; 2]) -> f64) -> f64 {
    let types = life.types as usize;
    (0..types * types).map(|index| number([index / types, index % types]).abs()).fold(1.0, f64::max)
}

/// The linear profile's attractions are accelerations, and may be far above the usual limit of 1.
fn attraction_scale(life: &Life) -> f64 {
    if life.profile == ForceProfile::Linear {
        largest(life, |pair| life.matrix.get(pair).unwrap_or_default())
    } else {
        1.0
    }
}

impl Viewer {
    pub(super) fn life_editor(&mut self, ui: &mut Ui) {
        let Some(life) = life_of(self.simulation.current()).cloned() else { return };
        // Only the tabs that the profile reads are shown.
        let tabs = match life.profile {
            ForceProfile::Constant => 2,
            ForceProfile::Linear => 4,
            _ => 3,
        };
        self.panels.life.tab = self.panels.life.tab.min(tabs - 1);
        ui.horizontal(|ui| {
            for (index, (label, _)) in TABS.into_iter().enumerate().take(tabs) {
                ui.selectable_value(&mut self.panels.life.tab, index, label);
            }
        });
        let key = self.panels.life.key();
        let types = life.types as usize;
        let original = life_of(&self.original).unwrap_or(&life);
        let original_radius = original.radius;
        let attraction_scale = attraction_scale(original);
        let repulsion_scale = largest(original, |pair| original.repulsion(pair));
        // The tab's matrix if it is set, the single value that applies otherwise, and the range of the entries.
        let (explicit, uniform_value, range) = match self.panels.life.tab {
            0 => (Some(&life.matrix), 0.0, [-attraction_scale, attraction_scale]),
            1 => (life.radii.as_ref(), life.radius, [0.1 * original_radius, 2.0 * original_radius]),
            2 => (life.cores.as_ref(), life.core, [0.02, 0.98]),
            _ => (life.repulsions.as_ref(), life.repulsion([0, 0]), [0.0, 2.0 * repulsion_scale]),
        };
        let shown = explicit.cloned().unwrap_or_else(|| Matrix::filled(types, uniform_value));
        let pair = &mut self.panels.life.pair;
        *pair = pair.map(|index| index.min(types - 1));
        let changed = matrix::show(ui, &shown, range, &Palette::of(&self.simulation.settings().view), pair);
        if let Some(matrix) = changed {
            self.actions.push(Action::set(key, matrix));
        }
        self.force_curve(ui, &life);
        self.matrix_buttons(ui, &life.matrix, &shown);
        egui::CollapsingHeader::new("Each type").show_unindented(ui, |ui| self.each_type(ui, types));
    }

    fn force_curve(&self, ui: &mut Ui, life: &Life) {
        let pair @ [row, column] = self.panels.life.pair;
        let unit = if life.profile == ForceProfile::Mohr { life.radius } else { attraction_scale(life) };
        let points: PlotPoints<'_> = (0..=100)
            .map(|step| f64::from(step) / 100.0)
            .map(|fraction| [fraction, life.force(pair, fraction * life.radius) / unit])
            .collect();
        ui.weak(format!("The pull of type {column} on type {row}, against distance"));
        let plot = Plot::new("force").height(64.0).include_y(-1.0).include_y(1.0);
        read_only(plot).show_axes(false).show_grid(false).show(ui, |plot| {
            plot.hline(HLine::new("", 0.0).color(Color32::from_gray(70)));
            plot.line(Line::new("force", points).color(ACCENT).width(1.6).fill(0.0));
        });
    }

    fn matrix_buttons(&mut self, ui: &mut Ui, attraction: &Matrix, shown: &Matrix) {
        ui.horizontal_wrapped(|ui| {
            ui.spacing_mut().button_padding.x = 5.0;
            for generator in Generator::ALL.iter().copied().map(Some).chain([None]) {
                if ui.button(generator.map_or("mutate", Generator::name)).clicked() {
                    let seed = crate::viewer::fresh_seed(self.panels.life.seed, &self.simulation);
                    self.panels.life.seed = seed;
                    // New matrices run from -1 to 1, so they are made at that scale and then multiplied back.
                    let scale = life_of(&self.original).map_or(1.0, attraction_scale);
                    let matrix = match generator {
                        Some(generator) => Matrix::random(generator, shown.types(), seed),
                        None => attraction.scaled(scale.recip()).varied(0.15, seed),
                    };
                    let mut changes = vec![("rule.matrix".to_owned(), matrix.scaled(scale).rounded().into())];
                    changes.extend(self.simulation.current().rebirth_for_random_world());
                    self.actions.push(Action::Edit(changes));
                }
            }
        });
        ui.horizontal(|ui| {
            if ui.button("Copy").on_hover_text("Copies the matrix as plain numbers. Ctrl+V pastes a matrix.").clicked()
            {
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

    /// Shows a row for each type, with a swatch that selects it for painting, its count and its friction.
    fn each_type(&mut self, ui: &mut Ui, types: usize) {
        let settings = self.simulation.settings();
        let palette = Palette::of(&self.simulation.settings().view);
        let even_counts = || vec![self.simulation.slot_count() / types as u32; types];
        let mut counts = settings.particles.counts.clone().unwrap_or_else(even_counts);
        let mut frictions = settings.motion.frictions.clone().unwrap_or_else(|| vec![settings.motion.friction; types]);
        let can_edit_counts = settings.particles.from.is_none() && settings.emitters.is_empty();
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
                    widgets::colour(palette.type_colour(index as u32, types as u32)),
                );
                if swatch.on_hover_text("Paint with this type").clicked() {
                    self.pointer.tool = Tool::Paint;
                    self.pointer.species = index as u32;
                }
                let speed = (f64::from(counts[index]) / 100.0).max(1.0);
                let count = DragValue::new(&mut counts[index])
                    .range(0..=100_000_000)
                    .speed(speed)
                    .max_decimals(0)
                    .update_while_editing(false);
                if ui.add_enabled(can_edit_counts, count.suffix(" particles")).changed() {
                    changes.push(Action::set("particles.counts", counts.clone()));
                }
                let friction = DragValue::new(&mut frictions[index]).range(0.0..=1.0).speed(0.002).prefix("friction ");
                if ui.add(friction).changed() {
                    changes.push(Action::set("motion.frictions", frictions.clone()));
                }
            });
        }
        self.actions.extend(changes);
    }
}
