//! The analysis panel, which plots the statistics of the scene and of any simulation beside it.

use egui::{Align, Color32, DragValue, Image, Layout, RichText, ScrollArea, Ui};
use egui_plot::{Line, Plot, PlotPoints};
use flockfield::rule::RuleKind;
use flockfield::settings::{BesideKind, ColourBy};

use super::profiler::read_only;
use super::widgets::four_digits;
use crate::viewer::timings::Series;
use crate::viewer::{Action, Viewer};
use flockfield::analysis::Statistic;

/// The colours for the primary simulation and for the one beside it.
pub(super) const COLOURS: [Color32; 2] = [Color32::from_rgb(0x56, 0xb4, 0xe9), Color32::from_rgb(0xe6, 0x9f, 0x00)];

impl Viewer {
    pub(super) fn analysis(&mut self, ui: &mut Ui) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let flocks = crate::viewer::pane_count(&self.simulation);
            let now = self.timings.now;
            if self.simulation.settings().beside.kind == BesideKind::Learned {
                ui.horizontal(|ui| self.learned_rule_buttons(ui));
                let help = "The learned rule's error on its own flock, relative to the written rule's force. \
                    Predicting zero gives an error of 1.";
                plot(ui, ("force error", help), &[(COLOURS[1], &self.statistics.force_error)], now);
                let lines = [(COLOURS[0], &self.timings.step), (COLOURS[1], &self.timings.passes[6])];
                plot(ui, ("GPU ms a step", "Hash, sort, ranges and force together."), &lines, now);
            }
            let has_neighbours = self.simulation.radius().is_some();
            if has_neighbours {
                let settings = self.simulation.settings();
                let is_learned =
                    settings.beside.kind == BesideKind::Learned || settings.rule.kind() == RuleKind::Learned;
                super::settings::section(ui, "Force from one neighbour", is_learned, |ui| self.force_map(ui));
            }
            for (name, series) in &self.statistics.attributes {
                plot(
                    ui,
                    (&format!("mean {name}"), "The mean of one of the rule's attributes."),
                    &[(COLOURS[0], series)],
                    now,
                );
            }
            for (index, statistic) in Statistic::ALL.iter().enumerate() {
                let name = statistic.name();
                let is_irrelevant = match name {
                    "particles" => !self.simulation.has_pool(),
                    "neighbours" => !has_neighbours,
                    "segregation" => self.simulation.species().is_none() || !has_neighbours,
                    _ => false,
                };
                if !is_irrelevant {
                    let line = |flock: usize| (COLOURS[flock], &self.statistics.series[flock][index]);
                    let lines: Vec<_> = (0..flocks).map(line).collect();
                    plot(ui, (&name.replace('_', " "), statistic.help()), &lines, now);
                }
            }
        });
    }

    fn force_map(&mut self, ui: &mut Ui) {
        let maps = &mut self.force_maps;
        maps.encounter.speed = self.statistics.summary.map_or(0.0, |summary| summary.mean_speed as f32);
        self.notices.report(maps.update(ui.ctx(), &self.simulation, self.timings.now));
        let help = "The force on a particle in the middle that moves up, by where its one neighbour is. Blue pulls \
            toward the neighbour, and orange pushes. A learned rule beside the scene is on the right.";
        if let Some(texture) = &maps.texture {
            let image = Image::new(texture).fit_to_exact_size(egui::Vec2::splat(ui.available_width()));
            ui.add(image.alt_text("force map")).on_hover_text(help);
        }
        ui.horizontal(|ui| {
            let label =
                ui.label("Its heading").on_hover_text("The angle from the particle's heading to the neighbour's.");
            ui.drag_angle(&mut maps.encounter.turn).labelled_by(label.id);
            if let Some(types) = self.simulation.species() {
                let label = ui.label("Types").on_hover_text("The particle's type, and the neighbour's.");
                for species in &mut maps.encounter.types {
                    ui.add(DragValue::new(species).speed(0.05).range(0..=types - 1)).labelled_by(label.id);
                }
            }
        });
    }

    /// Shows the buttons for the learned flock.
    pub(super) fn learned_rule_buttons(&mut self, ui: &mut Ui) {
        let settings = self.simulation.settings();
        let by_error = settings.view.colour == ColourBy::Error;
        let is_trained_here = settings.beside.weights.is_none();
        let opened_by_error = self.original.settings().view.colour == ColourBy::Error;
        // Turning the error colours off restores the scene's original colours, unless those showed the error too.
        let toggle = |key: &str, error_value: &str, fallback: &str| {
            let original = self.original.get(key).filter(|_| !opened_by_error).cloned();
            let value = if by_error { original.unwrap_or(fallback.into()) } else { error_value.into() };
            (key.to_owned(), value)
        };
        let changes = vec![toggle("view.colour", "error", "heading"), toggle("view.palette", "ember", "aurora")];
        if is_trained_here {
            self.button(ui, "Retrain", self.training.waiting().is_some(), Action::set("beside.kind", "learned"));
        }
        self.button(ui, "Colour by error", by_error, Action::Set(changes));
    }
}

fn plot(ui: &mut Ui, (name, help): (&str, &str), lines: &[(Color32, &Series)], now: f64) {
    ui.horizontal(|ui| {
        ui.label(RichText::new(name).color(Color32::WHITE)).on_hover_text(help);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            for (colour, series) in lines.iter().rev() {
                let latest = series.0.back().map(|&[_, value]| value).filter(|value| value.is_finite());
                ui.colored_label(*colour, RichText::new(latest.map_or("-".to_owned(), four_digits)).monospace());
            }
        });
    });
    let plot = Plot::new(name).height(52.0).include_x(-5.0).include_x(0.0).include_y(0.0).grid_spacing(14.0..=60.0);
    read_only(plot).show_axes(false).show(ui, |plot| {
        for &(colour, series) in lines {
            let finite = series.0.iter().filter(|[_, value]| value.is_finite());
            let points: PlotPoints<'_> = finite.map(|&[time, value]| [time - now, value]).collect();
            plot.line(Line::new(name, points).color(colour).width(1.4));
        }
    });
}
