//! Plots of the statistics, for the scene's particles and any beside them.

use egui::{Align, Color32, Layout, RichText, ScrollArea, Ui};
use egui_plot::{Line, Plot, PlotPoints};

use super::profiler::still;
use super::widgets::digits;
use crate::analysis::STATISTICS;
use crate::viewer::meters::Series;
use crate::viewer::{Action, Viewer};

/// For the scene's own particles, and those beside them.
pub(super) const COLOURS: [Color32; 2] = [Color32::from_rgb(0x56, 0xb4, 0xe9), Color32::from_rgb(0xe6, 0x9f, 0x00)];

impl Viewer {
    pub(super) fn analysis(&mut self, ui: &mut Ui) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let (flocks, now) = (self.simulation.engines().len(), self.meters.now);
            if self.simulation.student().is_some() {
                ui.horizontal(|ui| self.student_buttons(ui));
                let help = "The learned rule's error on its own flock, over the written rule's force. Predicting zero scores 1.";
                plot(ui, ("force error", help), &[(COLOURS[1], &self.gauges.force_error)], now);
                let lines = [(COLOURS[0], &self.meters.step), (COLOURS[1], &self.meters.passes[6])];
                plot(ui, ("GPU ms a step", "Hash, sort, ranges and force together."), &lines, now);
            }
            let setup = self.simulation.engine().setup();
            for (index, &(name, help, _)) in STATISTICS.iter().enumerate() {
                let is_idle = match name {
                    "particles" => !setup.layout().has_lifetime,
                    "neighbours" => setup.rule.radius().is_none(),
                    "segregation" => setup.rule.species().is_none() || setup.rule.radius().is_none(),
                    _ => false,
                };
                if !is_idle {
                    let lines: Vec<_> = (0..flocks).map(|flock| (COLOURS[flock], &self.gauges.series[flock][index])).collect();
                    plot(ui, (&name.replace('_', " "), help), &lines, now);
                }
            }
        });
    }

    /// What can be done about the learned flock.
    pub(super) fn student_buttons(&mut self, ui: &mut Ui) {
        let values = &self.simulation.settings().values;
        let (by_error, is_trained_here) =
            (values.text("view.colour") == "error", values.get("beside.weights").is_none());
        let looks = [("view.colour", "error"), ("view.palette", "ember")].map(|(key, value)| {
            let usual = self.home.get(key).filter(|_| self.home.text("view.colour") != "error").cloned();
            (
                key.to_owned(),
                if by_error {
                    usual.unwrap_or(if key == "view.colour" { "heading" } else { "aurora" }.into())
                } else {
                    value.into()
                },
            )
        });
        if is_trained_here {
            self.button(ui, "Retrain", self.training.waiting().is_some(), Action::set("beside.kind", "learned"));
        }
        self.button(ui, "Colour by error", by_error, Action::Set(looks.into()));
    }
}

fn plot(ui: &mut Ui, (name, help): (&str, &str), lines: &[(Color32, &Series)], now: f64) {
    ui.horizontal(|ui| {
        ui.label(RichText::new(name).color(Color32::WHITE)).on_hover_text(help);
        ui.with_layout(Layout::right_to_left(Align::Center), |ui| {
            for (colour, series) in lines.iter().rev() {
                let latest = series.0.back().map(|&[_, value]| value).filter(|value| value.is_finite());
                ui.colored_label(*colour, RichText::new(latest.map_or("-".to_owned(), digits)).monospace());
            }
        });
    });
    let plot = Plot::new(name).height(52.0).include_x(-5.0).include_x(0.0).include_y(0.0).grid_spacing(14.0..=60.0);
    still(plot).show_axes(false).show(ui, |plot| {
        for &(colour, series) in lines {
            let points: PlotPoints<'_> = series
                .0
                .iter()
                .filter(|[_, value]| value.is_finite())
                .map(|&[time, value]| [time - now, value])
                .collect();
            plot.line(Line::new(name, points).color(colour).width(1.4));
        }
    });
}
