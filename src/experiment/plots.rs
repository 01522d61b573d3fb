//! Draws the results of experiments.

use glam::{Vec2, Vec3, dvec2, vec2};

use super::compare::{Comparison, LearnedReport, PICTURE_SIDE};
use super::discover::Find;
use super::figure::{BACKGROUND, Chart, Figure, GRID_COLOUR, LABEL_COLOUR, LEFT, Line, RIGHT, SERIES, TEXT_COLOUR};
use super::force_map::SIDE;
use super::sweep::{Sweep, SweepPoint};
use super::{Behaviour, ForceMap};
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

/// Draws the flocks along the top, their force maps below, and then the plot of force against distance and the table.
pub(super) fn comparison_plot(comparison: &Comparison) -> Picture {
    let written = &comparison.written;
    let learned = &comparison.learned;
    let table_left = 840.0;
    let flock_count = 1 + learned.len() as u32;
    let pictures_width = MARGIN + flock_count * (PICTURE_SIDE + MARGIN);
    let table_right = table_left as u32 + 400 + 150 * flock_count;
    let width = pictures_width.max(table_right);
    let mut figure = Figure::new(width, 2 * PICTURE_SIDE + 830);
    let named = |(index, report): (usize, &'_ LearnedReport)| (report.name.clone(), SERIES[index % SERIES.len()]);
    let labels: Vec<_> =
        [("written".to_owned(), TEXT_COLOUR)].into_iter().chain(learned.iter().enumerate().map(named)).collect();
    let flocks: Vec<_> = [written].into_iter().chain(learned.iter().map(|report| &report.flock)).collect();

    let maps: Vec<_> = flocks.iter().map(|flock| flock.force_map.clone()).collect();
    let scale = force_scale(&maps);
    for (((name, colour), flock), index) in labels.iter().zip(&flocks).zip(0..) {
        let left =
            (width + MARGIN - flocks.len() as u32 * (PICTURE_SIDE + MARGIN)) / 2 + index * (PICTURE_SIDE + MARGIN);
        figure.text(vec2(left as f32, 40.0), LEFT, 20.0, *colour, name);
        figure.picture([left, 54], &flock.picture);
        figure.picture([left, PICTURE_SIDE + 100], &force_picture(&flock.force_map, scale, PICTURE_SIDE));
        if index == 0 {
            let caption =
                "The force from one neighbour, by where it is. The particle moves up. Blue pulls, and orange pushes.";
            figure.text(vec2(left as f32, (PICTURE_SIDE + 88) as f32), LEFT, 16.0, LABEL_COLOUR, caption);
        }
    }
    let top = (2 * PICTURE_SIDE + 150) as f32;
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

/// Draws a histogram of each statistic, for a recording and for a run.
pub(super) fn behaviour_plot(recorded: &Behaviour, learned: &Behaviour) -> Picture {
    let size = vec2(760.0, 460.0);
    let mut figure = Figure::new(2 * (size.x as u32 + MARGIN), 2 * (size.y as u32 + MARGIN));
    let titles = ["Speed", "Nearest neighbour", "Local alignment", "Milling"];
    let x_labels =
        ["distance per unit of time", "distance", "mean cosine with the neighbours' headings", "of one frame"];
    for (index, (title, x_label)) in titles.into_iter().zip(x_labels).enumerate() {
        let mut all = [recorded, learned].map(|group| group.samples()[index]).concat();
        // The largest hundredth is left out, so that a few outliers do not squeeze the rest.
        let range = [quantile(&mut all, 0.0), quantile(&mut all, 0.99)];
        let line = |(name, colour, group): (&str, u32, &Behaviour)| Line {
            name: format!("{name}, mean {:.3}", group.means()[index]),
            colour,
            dashed: false,
            points: histogram(group.samples()[index], range),
            errors: Vec::new(),
        };
        let lines = [("recorded", TEXT_COLOUR, recorded), ("learned", SERIES[0], learned)].map(line).into();
        let corner = size * vec2((index % 2) as f32, (index / 2) as f32) + MARGIN as f32;
        figure.chart(corner, size - MARGIN as f32, &Chart { title, x_label, lines });
    }
    figure.finish()
}

fn quantile(values: &mut [f32], share: f32) -> f32 {
    values.sort_unstable_by(f32::total_cmp);
    values.get((share * values.len() as f32) as usize).copied().unwrap_or_default()
}

/// The outline of a histogram. Its heights are the fractions of the values that are in each bin.
fn histogram(values: &[f32], [low, high]: [f32; 2]) -> Vec<glam::DVec2> {
    const BINS: usize = 24;
    let width = (high - low).max(f32::MIN_POSITIVE) / BINS as f32;
    let mut counts = [0.0; BINS];
    for value in values.iter().filter(|&&value| value <= high) {
        counts[(((value - low) / width) as usize).min(BINS - 1)] += 1.0 / values.len() as f64;
    }
    let corner = |edge: usize, height: f64| dvec2((low + edge as f32 * width).into(), height);
    counts.into_iter().enumerate().flat_map(|(bin, height)| [corner(bin, height), corner(bin + 1, height)]).collect()
}

pub(super) fn force_plot(maps: &[ForceMap], side: u32) -> Picture {
    let scale = force_scale(maps);
    let mut figure = Figure::new(side * maps.len().max(1) as u32, side);
    for (map, index) in maps.iter().zip(0..) {
        figure.picture([index * side, 0], &force_picture(map, scale, side));
    }
    figure.finish()
}

/// The force that gets the full colour. A few places near the particle may have far more.
fn force_scale(maps: &[ForceMap]) -> f32 {
    let lengths = maps.iter().flat_map(ForceMap::forces).map(|[_, force]| Vec2::from(force).length());
    quantile(&mut lengths.filter(|&length| length > 0.0).collect::<Vec<_>>(), 0.97).max(f32::MIN_POSITIVE)
}

fn force_picture(map: &ForceMap, scale: f32, side: u32) -> Picture {
    /// There is an arrow at one place in this many, along each axis.
    const ARROW_SPACING: usize = 12;
    let forces: Vec<_> = map.forces().map(|[place, force]| [Vec2::from(place), Vec2::from(force) / scale]).collect();
    let rgb = |colour: u32| Vec3::from([16, 8, 0].map(|shift| f32::from((colour >> shift) as u8)));
    let pixel = |index: u32| {
        let [column, row] = [index % side, index / side].map(|pixels| pixels as usize * SIDE / side as usize);
        let [place, force] = forces[row * SIDE + column];
        let pull = force.dot(place.normalize_or_zero());
        let background = rgb(if place.length() < 1.0 { GRID_COLOUR } else { BACKGROUND });
        let colour = background.lerp(rgb(SERIES[usize::from(pull < 0.0)]), 0.85 * pull.abs().min(1.0).sqrt());
        colour.extend(255.0).to_array().map(|channel| channel as u8)
    };
    let mut figure = Figure::new(side, side);
    figure.picture([0, 0], &Picture::new([side; 2], (0..side * side).map(pixel).collect()));

    let to_pixels = |place: Vec2| (0.5 + place * vec2(0.5, -0.5)) * side as f32;
    let mut arrow = |middle: Vec2, half: Vec2, width: f32| {
        let tip = middle + half;
        let barbs = [0.5, -0.5].map(|angle| tip - 0.7 * Vec2::from_angle(angle).rotate(half));
        figure.stroke([middle - half, tip, barbs[0], tip, barbs[1]].map(to_pixels), TEXT_COLOUR, width, false);
    };
    let has_arrow = |index: &usize| [index % SIDE, index / SIDE].map(|place| place % ARROW_SPACING) == [0; 2];
    for [place, force] in (0..forces.len()).filter(has_arrow).map(|index| forces[index]) {
        if place.length() > 0.01 && force.length() > 0.01 {
            arrow(place, 0.08 * force.normalize() * force.length().min(1.0).sqrt(), 1.2);
        }
    }
    arrow(Vec2::ZERO, 0.05 * Vec2::Y, 3.0);
    figure.finish()
}
