//! The profiler panel, which plots GPU and frame times.

use egui::{Color32, Grid, RichText, ScrollArea, Ui};
use egui_plot::{Line, Plot, PlotPoints};

use crate::viewer::timings::{HISTORY_SECONDS, PASSES, Series};
use crate::viewer::{Action, Viewer};

/// A colour for each of [`PASSES`], from the Okabe-Ito palette.
const COLOURS: [Color32; PASSES.len()] = [
    Color32::from_rgb(0xf0, 0xe4, 0x42),
    Color32::from_rgb(0x56, 0xb4, 0xe9),
    Color32::from_rgb(0x00, 0x9e, 0x73),
    Color32::from_rgb(0xe6, 0x9f, 0x00),
    Color32::from_rgb(0xd5, 0x5e, 0x00),
    Color32::from_rgb(0xcc, 0x79, 0xa7),
    Color32::WHITE,
];

/// The colours of a rule's own passes.
const OTHER_COLOURS: [Color32; 3] =
    [Color32::from_rgb(0x9a, 0x8c, 0xff), Color32::from_rgb(0xa6, 0xe2, 0x8e), Color32::from_rgb(0xb0, 0xb0, 0xb0)];

/// A name, a colour and the milliseconds to show.
type Row<'a> = (&'a str, Color32, &'a Series);

impl Viewer {
    pub(super) fn profiler(&mut self, ui: &mut Ui) {
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            let timings = &self.timings;
            ui.label(RichText::new("GPU time").color(Color32::WHITE)).on_hover_text(
                "Hash, sort, ranges and force are for one step; analysis and render for each time they run. \
                 Hash is 0 while the force pass does its work.",
            );
            ui.weak(self.gpu.name());
            if timings.profiler.is_some() {
                // The last pass only exists when a second simulation runs beside the scene.
                let has_second_pane = crate::viewer::pane_count(&self.simulation) == 2;
                let pass_count = if has_second_pane { PASSES.len() } else { PASSES.len() - 1 };
                let mut rows: Vec<_> =
                    (0..pass_count).map(|pass| (PASSES[pass], COLOURS[pass], &timings.passes[pass])).collect();
                let others = timings.other_passes.iter().zip(OTHER_COLOURS.into_iter().cycle());
                rows.splice(3..3, others.map(|((name, series), colour)| (*name, colour, series)));
                chart(ui, "gpu", &rows, timings.now, 160.0);
            } else {
                ui.label("This adapter has no timestamps, so its passes cannot be timed.");
            }
            ui.separator();
            ui.label(RichText::new("Frames").color(Color32::WHITE));
            let rows = [("frame", Color32::WHITE, &timings.frame_ms), ("CPU", COLOURS[1], &timings.cpu_ms)];
            chart(ui, "cpu", &rows, timings.now, 80.0);
            ui.separator();
            self.summary_table(ui);
            if self.timings.profiler.is_some() {
                ui.separator();
                self.button(ui, "Export a Chrome trace", false, Action::ExportTrace);
            }
        });
    }

    fn summary_table(&self, ui: &mut Ui) {
        let summary = self.statistics.summary.unwrap_or_default();
        let rows = [
            ("Frame rate", format!("{:.0} fps", self.timings.frame_rate()), "Over the last second."),
            ("Neighbours", format!("{:.1} each", summary.neighbours), "The mean number within the rule's radius."),
            ("Polarisation", format!("{:.3}", summary.polarisation), "1 if all particles move the same way."),
            (
                "Device memory",
                format!("{:.1} MB", self.gpu.memory() as f64 / 1e6),
                "The buffers of the step, the analysis and the picture.",
            ),
            ("Simulated time", format!("{:.1} s", self.simulation.elapsed()), "The total time of all steps so far."),
            (
                "Dropped time",
                format!("{:.1} s", self.dropped + self.clock.dropped()),
                "Time that frames were too slow to simulate.",
            ),
        ];
        Grid::new("figures").min_col_width(140.0).show(ui, |ui| {
            for (name, value, help) in rows {
                ui.label(name).on_hover_text(help);
                ui.monospace(value);
                ui.end_row();
            }
        });
    }
}

/// Turns off a plot's dragging and zooming, and keeps only the y axis.
pub(super) fn read_only(plot: Plot<'_>) -> Plot<'_> {
    let plot = plot.show_axes([false, true]).show_grid([false, true]).y_axis_min_width(30.0);
    plot.sense(egui::Sense::hover()).allow_scroll(false).allow_zoom(false).show_x(false).show_y(false)
}

/// Shows a plot of the recent timings, and below it a table of medians and 99th percentiles.
fn chart(ui: &mut Ui, id: &str, rows: &[Row<'_>], now: f64, height: f32) {
    let percentiles: Vec<_> = rows.iter().map(|(.., series)| series.percentiles()).collect();
    // Cap the y axis at four times the median, so that one stall does not flatten the rest of the plot.
    let top = percentiles.iter().flatten().map(|&[median, p99]| p99.min(4.0 * median)).fold(1e-3, f64::max) * 1.15;
    read_only(Plot::new(id).height(height)).show(ui, |plot| {
        plot.set_plot_bounds(egui_plot::PlotBounds::from_min_max([-HISTORY_SECONDS, 0.0], [0.0, top]));
        for &(name, colour, series) in rows {
            let points: PlotPoints<'_> = series.0.iter().map(|&[time, ms]| [time - now, ms]).collect();
            plot.line(Line::new(name, points).color(colour).width(1.2));
        }
    });
    Grid::new((id, "table")).min_col_width(88.0).spacing([6.0, 1.0]).show(ui, |ui| {
        for heading in ["ms", "   median", "      p99"] {
            ui.label(RichText::new(heading).monospace().weak());
        }
        ui.end_row();
        for (&(name, colour, _), percentiles) in rows.iter().zip(percentiles) {
            ui.colored_label(colour, name);
            for column in 0..2 {
                ui.monospace(percentiles.map_or(format!("{:>9}", "-"), |ms| format!("{:9.3}", ms[column])));
            }
            ui.end_row();
        }
    });
}
