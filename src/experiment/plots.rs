//! Draws the results of experiments.

use glam::{dvec2, vec2};

use super::compare::{Comparison, LearnedReport, PICTURE_SIDE};
use super::discover::Find;
use super::figure::{Chart, Figure, LABEL_COLOUR, LEFT, Line, RIGHT, SERIES, TEXT_COLOUR};
use super::sweep::{Sweep, SweepPoint};
use crate::render::Picture;

const MARGIN: u32 = 24;

/// One picture of all the finds of a search, each with its score.
pub fn contact_sheet(finds: &[Find]) -> Picture {
    let [width, height] = finds.first().map_or([1, 1], |find| find.picture.size());
    let columns = finds.len().clamp(1, 4) as u32;
    let cell = [width + MARGIN / 2, height + 46];
    let mut figure =
        Figure::new(columns * cell[0] + MARGIN / 2, (finds.len() as u32).div_ceil(columns) * cell[1] + MARGIN / 2);
    for (find, index) in finds.iter().zip(0..) {
        let corner = [index % columns * cell[0], index / columns * cell[1]].map(|start| start + MARGIN / 2);
        figure.picture(corner, &find.picture);
        let baseline = vec2(corner[0] as f32, (corner[1] + height + 24) as f32);
        figure.text(baseline, LEFT, 17.0, TEXT_COLOUR, find.scene.title());
        figure.text(baseline + vec2(width as f32, 0.0), RIGHT, 15.0, LABEL_COLOUR, &format!("score {:.2}", find.score));
    }
    figure.finish()
}

pub(super) fn sweep_plot(sweep: &Sweep, points: &[SweepPoint]) -> Picture {
    let columns = sweep.statistics.len().clamp(1, 2);
    let rows = sweep.statistics.len().div_ceil(columns);
    let size = vec2(860.0, 540.0);
    let [width, height] = (size * vec2(columns as f32, rows as f32)).as_uvec2().to_array();
    let mut figure = Figure::new(width + 2 * MARGIN, height + 2 * MARGIN);
    for (index, statistic) in sweep.statistics.iter().enumerate() {
        let line = Line {
            name: format!("mean of {}, with its standard error", crate::text::counted(sweep.seeds, "seed")),
            colour: SERIES[0],
            dashed: false,
            points: points.iter().map(|point| dvec2(point.value, point.statistics[index][0])).collect(),
            errors: points.iter().map(|point| point.statistics[index][1]).collect(),
        };
        let corner = size * vec2((index % columns) as f32, (index / columns) as f32) + MARGIN as f32;
        figure.chart(corner, size, &Chart { title: statistic.name(), x_label: &sweep.key, lines: vec![line] });
    }
    figure.finish()
}

/// Draws the flocks along the top, with the plot of force against distance and the table below them.
pub(super) fn comparison_plot(comparison: &Comparison) -> Picture {
    let written = &comparison.written;
    let learned = &comparison.learned;
    let table_left = 840.0;
    let flock_count = 1 + learned.len() as u32;
    let pictures_width = MARGIN + flock_count * (PICTURE_SIDE + MARGIN);
    let table_right = table_left as u32 + 400 + 150 * flock_count;
    let width = pictures_width.max(table_right);
    let mut figure = Figure::new(width, PICTURE_SIDE + 760);
    let named = |(index, report): (usize, &'_ LearnedReport)| (report.name.clone(), SERIES[index % SERIES.len()]);
    let labels: Vec<_> =
        [("written".to_owned(), TEXT_COLOUR)].into_iter().chain(learned.iter().enumerate().map(named)).collect();
    let flocks: Vec<_> = [written].into_iter().chain(learned.iter().map(|report| &report.flock)).collect();

    for (((name, colour), flock), index) in labels.iter().zip(&flocks).zip(0..) {
        let left =
            (width + MARGIN - flocks.len() as u32 * (PICTURE_SIDE + MARGIN)) / 2 + index * (PICTURE_SIDE + MARGIN);
        figure.text(vec2(left as f32, 40.0), LEFT, 20.0, *colour, name);
        figure.picture([left, 54], &flock.picture);
    }
    let top = (PICTURE_SIDE + 90) as f32;
    let mut lines = Vec::new();
    for (index, ((name, colour), flock)) in labels.iter().zip(&flocks).enumerate() {
        let points = comparison.distances.iter().zip(&flock.pull).map(|(&distance, &pull)| dvec2(distance, pull));
        lines.push(Line {
            name: name.clone(),
            colour: *colour,
            dashed: index > 0,
            points: points.collect(),
            errors: Vec::new(),
        });
    }
    figure.chart(
        vec2(MARGIN as f32, top),
        vec2(770.0, 640.0),
        &Chart { title: "Pull toward one neighbour", x_label: "distance, in radii", lines },
    );

    let column = |index: usize| table_left + 510.0 + 150.0 * index as f32;
    for (index, (name, colour)) in labels.iter().enumerate() {
        figure.text(vec2(column(index), top + 20.0), RIGHT, 16.0, *colour, name);
    }
    for (index, (label, cells)) in comparison.table().into_iter().enumerate() {
        let y = top + 56.0 + 35.0 * index as f32;
        figure.grid_line(vec2(table_left, y - 24.0), vec2(column(learned.len()), y - 24.0));
        figure.text(vec2(table_left, y), LEFT, 16.0, LABEL_COLOUR, &label);
        for (index, cell) in cells.iter().enumerate() {
            figure.text(vec2(column(index), y), RIGHT, 16.0, TEXT_COLOUR, cell);
        }
    }
    figure.finish()
}
