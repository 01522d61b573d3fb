//! The pictures that the studies end in.

use glam::{dvec2, vec2};

use super::compare::{Comparison, Flock, PORTRAIT, Student};
use super::discover::Find;
use super::figure::{Chart, FAINT, Figure, INK, LEFT, Line, RIGHT, SERIES};
use super::sweep::{Point, Sweep};
use crate::render::Picture;

const MARGIN: u32 = 24;

pub(crate) fn contact_sheet(finds: &[Find]) -> Picture {
    let [width, height] = finds.first().map_or([1, 1], |find| find.picture.size());
    let (columns, cell) = (finds.len().clamp(1, 4) as u32, [width + MARGIN / 2, height + 46]);
    let mut figure =
        Figure::new(columns * cell[0] + MARGIN / 2, (finds.len() as u32).div_ceil(columns) * cell[1] + MARGIN / 2);
    for (find, index) in finds.iter().zip(0..) {
        let corner = [index % columns * cell[0], index / columns * cell[1]].map(|start| start + MARGIN / 2);
        figure.picture(corner, &find.picture);
        let baseline = vec2(corner[0] as f32, (corner[1] + height + 24) as f32);
        figure.text(baseline, LEFT, 17.0, INK, find.scene.title());
        figure.text(baseline + vec2(width as f32, 0.0), RIGHT, 15.0, FAINT, &format!("score {:.2}", find.score));
    }
    figure.finish()
}

pub(crate) fn sweep_plot(sweep: &Sweep, points: &[Point]) -> Picture {
    let (columns, size) = (sweep.statistics.len().clamp(1, 2), vec2(860.0, 540.0));
    let [width, height] =
        (size * vec2(columns as f32, sweep.statistics.len().div_ceil(columns) as f32)).as_uvec2().to_array();
    let mut figure = Figure::new(width + 2 * MARGIN, height + 2 * MARGIN);
    for (index, (name, ..)) in sweep.statistics.iter().enumerate() {
        let line = Line {
            name: format!("mean of {}, with its standard error", crate::text::counted(sweep.seeds, "seed")),
            colour: SERIES[0],
            dashed: false,
            points: points.iter().map(|point| dvec2(point.value, point.figures[index][0])).collect(),
            errors: points.iter().map(|point| point.figures[index][1]).collect(),
        };
        let corner = size * vec2((index % columns) as f32, (index / columns) as f32) + MARGIN as f32;
        figure.chart(corner, size, &Chart { title: name, across: &sweep.key, lines: vec![line] });
    }
    figure.finish()
}

/// The flocks along the top; below them, the force against distance, and a table.
pub(crate) fn comparison_plot(comparison: &Comparison) -> Picture {
    let (written, students) = (&comparison.written, &comparison.students);
    let table_left = 840.0;
    let width = (MARGIN + (1 + students.len() as u32) * (PORTRAIT + MARGIN))
        .max(table_left as u32 + 400 + 150 * (1 + students.len() as u32));
    let mut figure = Figure::new(width, PORTRAIT + 760);
    let named = |(index, student): (usize, &'_ Student)| (student.name.clone(), SERIES[index % SERIES.len()]);
    let labels: Vec<_> =
        [("written".to_owned(), INK)].into_iter().chain(students.iter().enumerate().map(named)).collect();
    let flocks: Vec<_> = [written].into_iter().chain(students.iter().map(|student| &student.flock)).collect();

    for (((name, colour), flock), index) in labels.iter().zip(&flocks).zip(0..) {
        let left = (width + MARGIN - flocks.len() as u32 * (PORTRAIT + MARGIN)) / 2 + index * (PORTRAIT + MARGIN);
        figure.text(vec2(left as f32, 40.0), LEFT, 20.0, *colour, name);
        figure.picture([left, 54], &flock.picture);
    }
    let top = (PORTRAIT + 90) as f32;
    let line = |(((name, colour), flock), index): ((&(String, u32), &&Flock), usize)| Line {
        name: name.clone(),
        colour: *colour,
        dashed: index > 0,
        points: comparison.distances.iter().zip(&flock.pull).map(|(&distance, &pull)| dvec2(distance, pull)).collect(),
        errors: Vec::new(),
    };
    let lines = labels.iter().zip(&flocks).zip(0..).map(line).collect();
    figure.chart(
        vec2(MARGIN as f32, top),
        vec2(770.0, 640.0),
        &Chart { title: "Pull toward one neighbour", across: "distance, in radii", lines },
    );

    let column = |index: usize| table_left + 510.0 + 150.0 * index as f32;
    for (index, (name, colour)) in labels.iter().enumerate() {
        figure.text(vec2(column(index), top + 20.0), RIGHT, 16.0, *colour, name);
    }
    for (index, (label, cells)) in comparison.table().into_iter().enumerate() {
        let y = top + 56.0 + 35.0 * index as f32;
        figure.rule(vec2(table_left, y - 24.0), vec2(column(students.len()), y - 24.0));
        figure.text(vec2(table_left, y), LEFT, 16.0, FAINT, &label);
        cells
            .iter()
            .enumerate()
            .for_each(|(index, cell)| _ = figure.text(vec2(column(index), y), RIGHT, 16.0, INK, cell));
    }
    figure.finish()
}
