//! The training panel, which plots the loss during training and reports on the networks in use.

use egui::{ProgressBar, Ui};
use egui_plot::{Line, Plot, PlotPoints};

use super::ACCENT;
use crate::viewer::Viewer;
use crate::viewer::training::Curve;

/// The maximum number of points in the plot. Each is the mean loss over consecutive steps.
const MAX_POINTS: usize = 200;

impl Viewer {
    pub(super) fn shows_training(&self) -> bool {
        self.training.waiting().is_some() || self.growing.is_some() || !self.simulation.training_notes().is_empty()
    }

    pub(super) fn training_panel(&self, ui: &mut Ui) {
        let notes = self.simulation.training_notes();
        let is_running = self.training.waiting().is_some() || self.growing.is_some();
        if let Some(curve) = &self.training.curve {
            plot(ui, curve);
            if is_running {
                let fraction = curve.losses.len() as f32 / curve.steps.max(1) as f32;
                ui.add(ProgressBar::new(fraction).text(format!("Training {}", curve.subject)));
            }
        }
        for note in notes.iter().filter(|_| !is_running) {
            ui.weak(note);
        }
    }
}

fn plot(ui: &mut Ui, curve: &Curve) {
    let steps_per_point = (curve.steps as usize).div_ceil(MAX_POINTS).max(1);
    let point = |(index, losses): (usize, &[f32])| {
        let mean = losses.iter().sum::<f32>() / losses.len() as f32;
        [(index * steps_per_point) as f64, f64::from(mean).max(1e-12).log10()]
    };
    let points: PlotPoints<'_> = curve.losses.chunks(steps_per_point).enumerate().map(point).collect();
    let plot = Plot::new("loss").height(80.0).include_x(0.0).include_x(curve.steps).y_axis_label("loss");
    let power_of_ten = |exponent: f64| if exponent.fract() == 0.0 { format!("1e{exponent}") } else { String::new() };
    let plot = plot.y_axis_formatter(move |mark, _| power_of_ten(mark.value));
    let plot = plot.y_grid_spacer(egui_plot::uniform_grid_spacer(|_| [2.0, 2.0, 2.0])).grid_spacing(4.0..=20.0);
    super::profiler::read_only(plot).show(ui, |plot| plot.line(Line::new("loss", points).color(ACCENT).width(1.4)));
}
