//! The interior of a shape: the union of its filled figures, each under its own fill rule. It is found with
//! scanlines.

use glam::Vec2;

use super::bounds;
use super::contour::{Figure, FillRule, Segment, Walk};
use super::sets::DisjointSets;
use crate::random::Mulberry32;

/// The maximum number of horizontal scanlines. A piece that is thinner than their spacing may be missed.
const ROWS: usize = 2048;
/// A complex shape gets fewer scanlines, to keep the total number of edge crossings near this limit.
const MAX_CROSSINGS: f32 = 4e6;
const ROWS_PER_BAND: usize = 4;

struct Edge {
    ends: Segment,
    figure: usize,
    contour: usize,
    rule: FillRule,
}

impl Edge {
    /// Returns the x at which the scanline at `y` crosses this edge, and the change in the winding number there.
    fn crossing(&self, y: f32) -> Option<(f32, i32)> {
        let [from, to] = self.ends;
        let x = || from.x + (y - from.y) / (to.y - from.y) * (to.x - from.x);
        ((from.y <= y) != (to.y <= y)).then(|| (x(), if from.y <= y { 1 } else { -1 }))
    }
}

/// The edges of the filled figures, indexed by horizontal band.
pub(super) struct Interior {
    edges: Vec<Edge>,
    /// For each band of rows, the indices of the edges that overlap it. They ascend, so each figure's edges are
    /// adjacent.
    bands: Vec<Vec<u32>>,
    bottom: f32,
    row_height: f32,
    contours: usize,
}

impl Interior {
    pub(super) fn new(figures: &[Figure]) -> Self {
        let mut edges = Vec::new();
        let mut contours = 0;
        for (figure, Figure { contours: members, fill, .. }) in figures.iter().enumerate() {
            let Some(rule) = *fill else { continue };
            for member in members {
                edges.extend(member.boundary().map(|ends| Edge { ends, figure, contour: contours, rule }));
                contours += 1;
            }
        }
        let (low, high) = bounds(edges.iter().flat_map(|edge| edge.ends));
        let height = (high.y - low.y).max(1e-6);
        let crossings_per_row = edges.iter().map(|edge| (edge.ends[1].y - edge.ends[0].y).abs()).sum::<f32>() / height;
        let rows = ((MAX_CROSSINGS / crossings_per_row.max(1.0)) as usize).min(ROWS);
        let bands = rows.div_ceil(ROWS_PER_BAND).max(1);
        let row_height = height / (bands * ROWS_PER_BAND) as f32;
        let mut interior =
            Self { edges: Vec::new(), bands: vec![Vec::new(); bands], bottom: low.y, row_height, contours };
        for (index, edge) in edges.iter().enumerate() {
            let [a, b] = edge.ends.map(|end| interior.band(end.y));
            interior.bands[a.min(b)..=a.max(b)].iter_mut().for_each(|band| band.push(index as u32));
        }
        Self { edges, ..interior }
    }

    fn band(&self, y: f32) -> usize {
        (((y - self.bottom) / self.row_height) as usize / ROWS_PER_BAND).min(self.bands.len() - 1)
    }

    fn crossings(&self, y: f32) -> impl Iterator<Item = (f32, i32, &Edge)> {
        let edges = self.bands[self.band(y)].iter().map(|&index| &self.edges[index as usize]);
        edges.filter_map(move |edge| edge.crossing(y).map(|(x, winding_change)| (x, winding_change, edge)))
    }

    pub(super) fn contains(&self, point: Vec2) -> bool {
        let mut figure = 0;
        let mut winding = 0;
        let mut inside = false;
        for (_, winding_change, edge) in self.crossings(point.y).filter(|&(x, ..)| x <= point.x) {
            if edge.figure != figure {
                if inside {
                    break;
                }
                figure = edge.figure;
                winding = 0;
            }
            winding += winding_change;
            inside = edge.rule.is_inside(winding);
        }
        inside
    }

    /// Returns each connected piece as a list of scanline spans. Their total length is proportional to the piece's
    /// area.
    ///
    /// A piece is an outer contour minus its holes. Overlapping contours form one piece, because fonts often build
    /// a letter from overlapping strokes.
    pub(super) fn pieces(&self) -> Vec<Vec<Segment>> {
        let mut touching = DisjointSets::new(self.contours);
        let mut spans = Vec::new();
        // Every row ends outside every figure, so these are back at zero for the next.
        let mut windings = vec![0; self.edges.last().map_or(0, |edge| edge.figure + 1)];
        for row in 0..self.bands.len() * ROWS_PER_BAND {
            let y = self.bottom + (row as f32 + 0.5) * self.row_height;
            let mut crossings: Vec<_> = self.crossings(y).collect();
            crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
            // The number of figures that the scanline is inside.
            let mut depth = 0;
            let mut start = 0.0;
            let mut owner = 0;
            for (x, winding_change, edge) in crossings {
                if depth == 0 {
                    start = x;
                    owner = edge.contour;
                }
                touching.join(owner, edge.contour);
                let winding = &mut windings[edge.figure];
                depth += i32::from(edge.rule.is_inside(*winding + winding_change))
                    - i32::from(edge.rule.is_inside(*winding));
                *winding += winding_change;
                if depth == 0 && x - start > 1e-5 {
                    spans.push((owner, [Vec2::new(start, y), Vec2::new(x, y)]));
                }
            }
        }
        touching.group(spans)
    }

    /// Samples `count` points uniformly from the area of `spans`. The sampling is stratified, which leaves fewer
    /// clumps than independent samples would.
    pub(super) fn scatter(&self, spans: &Walk, count: usize, random: &mut Mulberry32) -> Vec<Vec2> {
        let draw = |index| {
            let on_row = spans.at((index as f64 + f64::from(random.unit())) / count as f64);
            // Jitter the point off its scanline, unless that would move it outside the shape.
            let jittered = on_row + Vec2::Y * (random.unit() - 0.5) * self.row_height;
            if self.contains(jittered) { jittered } else { on_row }
        };
        (0..count).map(draw).collect()
    }
}
