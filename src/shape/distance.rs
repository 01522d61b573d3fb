//! The signed distance to a cutout's outline, on a grid. It uses the exact transform of Felzenszwalb and Huttenlocher
//! (2012).

use glam::UVec2;

use super::Cutout;

/// The clear cells on each side of the cutout.
const MARGIN: usize = 2;
/// Stands for an infinite squared distance, and can still be subtracted from itself.
const FAR: f64 = 1e12;

/// Distances in cells, row by row from the bottom. They are negative inside, and zero at the nearest clear pixels.
pub(crate) struct DistanceField {
    pub(crate) cells: UVec2,
    pub(crate) distances: Vec<f32>,
}

impl DistanceField {
    pub(crate) fn of(cutout: &Cutout) -> Self {
        let bitmap = &cutout.0;
        let width = bitmap.width + 2 * MARGIN;
        let height = bitmap.height + 2 * MARGIN;
        let mut is_inside = vec![false; width * height];
        for (row, pixels) in is_inside.chunks_mut(width).skip(MARGIN).zip(bitmap.pixels.chunks(bitmap.width).rev()) {
            row[MARGIN..].iter_mut().zip(pixels).for_each(|(cell, pixel)| *cell = pixel[3] > 0);
        }
        let squared_distances_to = |side: bool| {
            let seeds = is_inside.iter().map(|&cell| if cell == side { 0.0 } else { FAR });
            transform_rows(&transform_rows(&Vec::from_iter(seeds), width), height)
        };
        let signed = |(to_inside, to_outside): (f64, f64)| match to_inside > 0.0 {
            true => to_inside.sqrt() as f32 - 1.0,
            false => -to_outside.sqrt() as f32,
        };
        let distances = squared_distances_to(true).into_iter().zip(squared_distances_to(false)).map(signed).collect();
        Self { cells: UVec2::new(width as u32, height as u32), distances }
    }
}

/// Replaces each cell by the least of `(x - other)^2 + value(other)` along its row, and transposes the grid.
fn transform_rows(values: &[f64], width: usize) -> Vec<f64> {
    let height = values.len() / width;
    let mut transposed = vec![0.0; values.len()];
    // The parabolas of the lower envelope: each one's cell, and the x from which it is the lowest.
    let mut envelope: Vec<(usize, f64)> = Vec::new();
    for (y, row) in values.chunks(width).enumerate() {
        let lifted = |x: usize| row[x] + (x * x) as f64;
        let crossing = |left: usize, right: usize| (lifted(right) - lifted(left)) / (2 * (right - left)) as f64;
        envelope.clear();
        for x in 0..width {
            while envelope.pop_if(|&mut (last, from)| crossing(last, x) <= from).is_some() {}
            envelope.push((x, envelope.last().map_or(f64::NEG_INFINITY, |&(last, _)| crossing(last, x))));
        }
        let mut lowest = 0;
        for x in 0..width {
            while envelope.get(lowest + 1).is_some_and(|&(_, from)| from < x as f64) {
                lowest += 1;
            }
            let (nearest, _) = envelope[lowest];
            transposed[x * height + y] = row[nearest] + (x.abs_diff(nearest) as f64).powi(2);
        }
    }
    transposed
}
