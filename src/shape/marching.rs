//! Marching squares: traces the closed contours along which a grid of values crosses zero.

use std::collections::BTreeMap;

use glam::{IVec2, Vec2};

/// A row-major grid of values. Positive values are inside. Everything beyond the grid is outside, so every contour
/// closes.
pub(super) struct ScalarGrid {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) values: Vec<f32>,
}

/// A grid edge that a contour crosses, as the coordinates of its inside end and of its outside end.
type Crossing = [[i32; 2]; 2];

impl ScalarGrid {
    fn value(&self, [x, y]: [i32; 2]) -> Option<f32> {
        let x = usize::try_from(x).ok()?;
        let y = usize::try_from(y).ok()?;
        (x < self.width && y < self.height).then(|| self.values[y * self.width + x])
    }

    /// Returns the vertices of each contour. No contour is empty.
    pub(super) fn loops(&self) -> Vec<Vec<Vec2>> {
        let points =
            |crossings: Vec<Crossing>| crossings.into_iter().map(|crossing| self.zero_point(crossing)).collect();
        self.crossing_loops().into_iter().map(points).collect()
    }

    /// Returns the grid edges that each contour crosses, in order.
    pub(super) fn crossing_loops(&self) -> Vec<Vec<Crossing>> {
        let mut links = self.links();
        let mut loops = Vec::new();
        while let Some((first, mut crossing)) = links.pop_first() {
            let mut crossings = vec![first];
            while let Some(next) = links.remove(&crossing) {
                crossings.push(crossing);
                crossing = next;
            }
            loops.push(crossings);
        }
        loops
    }

    /// Maps each crossing to the next one along its contour.
    fn links(&self) -> BTreeMap<Crossing, Crossing> {
        let mut links = Vec::new();
        for y in -1..self.height as i32 {
            for x in -1..self.width as i32 {
                let corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
                let values = corners.map(|corner| self.value(corner).unwrap_or(0.0));
                let inside = |corner: usize| values[corner % 4] > 0.0;
                for exit in (0..4).filter(|&side| inside(side) && !inside(side + 1)) {
                    // Only a saddle has two entries. The value at its centre decides whether the two inside corners
                    // are connected.
                    let turns = if values.iter().sum::<f32>() > 0.0 { [1, 2, 3] } else { [3, 2, 1] };
                    let mut sides = turns.into_iter().map(|turn| (exit + turn) % 4);
                    if let Some(entry) = sides.find(|&side| !inside(side) && inside(side + 1)) {
                        let after = |side: usize| corners[(side + 1) % 4];
                        links.push(([corners[exit], after(exit)], [after(entry), corners[entry]]));
                    }
                }
            }
        }
        links.into_iter().collect()
    }

    /// Interpolates the point on a grid edge where the value is zero.
    fn zero_point(&self, [inner, outer]: Crossing) -> Vec2 {
        let share = self.value(inner).zip(self.value(outer)).map_or(0.5, |(inner, outer)| inner / (inner - outer));
        IVec2::from(inner).as_vec2().lerp(IVec2::from(outer).as_vec2(), share)
    }
}
