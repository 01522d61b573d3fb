//! The loss of a training as it runs, and how well the networks in use were trained.

use egui::{ProgressBar, Ui};
use egui_plot::{Line, Plot, PlotPoints};

use super::ACCENT;
use crate::viewer::Viewer;
use crate::viewer::training::Curve;

/// The most points in the plot. Each is the mean of a run of steps.
const POINTS: usize = 200;

impl Viewer {
    pub(super) fn shows_training(&self) -> bool {
        self.training.waiting().is_some() || !self.simulation.training_notes().is_empty()
    }

    pub(super) fn training_panel(&self, ui: &mut Ui) {
        let (notes, is_running) = (self.simulation.training_notes(), self.training.waiting().is_some());
        if let Some(curve) = &self.training.curve {
            plot(ui, curve);
            if is_running {
                let share = curve.losses.len() as f32 / curve.steps.max(1) as f32;
                ui.add(ProgressBar::new(share).text(format!("Training {}", curve.subject)));
            }
        }
        for note in notes.iter().filter(|_| !is_running) {
            ui.weak(note);
        }
    }
}

fn plot(ui: &mut Ui, curve: &Curve) {
    let run = (curve.steps as usize).div_ceil(POINTS).max(1);
    let point = |(index, losses): (usize, &[f32])| {
        [(index * run) as f64, f64::from(losses.iter().sum::<f32>() / losses.len() as f32).max(1e-12).log10()]
    };
    let points: PlotPoints<'_> = curve.losses.chunks(run).enumerate().map(point).collect();
    let plot = Plot::new("loss").height(80.0).include_x(0.0).include_x(curve.steps).y_axis_label("loss");
    let plot =
        plot.y_axis_formatter(
            |mark, _| if mark.value.fract() == 0.0 { format!("1e{}", mark.value) } else { String::new() },
        );
    let plot = plot.y_grid_spacer(egui_plot::uniform_grid_spacer(|_| [2.0, 2.0, 2.0])).grid_spacing(4.0..=20.0);
    super::profiler::still(plot).show(ui, |plot| plot.line(Line::new("loss", points).color(ACCENT).width(1.4)));
}
