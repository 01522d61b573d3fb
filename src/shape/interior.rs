//! What is inside a shape: the union of its filled figures, each by its own fill rule.

use glam::Vec2;

use super::bounds;
use super::contour::{Figure, FillRule, Segment, Walk};
use super::sets::Sets;
use crate::random::Mulberry32;

/// The interior is measured along this many level lines. A piece thinner than their spacing may be missed.
const ROWS: usize = 2048;
/// An intricate shape gets fewer rows, so that they cross its outline no more often than this.
const MAX_CROSSINGS: f32 = 4e6;
const ROWS_PER_BAND: usize = 4;

struct Edge {
    ends: Segment,
    figure: usize,
    contour: usize,
    rule: FillRule,
}

impl Edge {
    /// Where the level line at `y` meets it, and what that adds to the winding.
    fn crossing(&self, y: f32) -> Option<(f32, i32)> {
        let [from, to] = self.ends;
        let x = || from.x + (y - from.y) / (to.y - from.y) * (to.x - from.x);
        ((from.y <= y) != (to.y <= y)).then(|| (x(), if from.y <= y { 1 } else { -1 }))
    }
}

/// The edges of the filled figures, listed by height.
pub(super) struct Interior {
    edges: Vec<Edge>,
    /// The edges that reach into each band of rows, in order, so that a figure's are together.
    bands: Vec<Vec<u32>>,
    bottom: f32,
    row_height: f32,
    contours: usize,
}

impl Interior {
    pub(super) fn new(figures: &[Figure]) -> Self {
        let (mut edges, mut contours) = (Vec::new(), 0);
        for (figure, Figure { contours: members, fill }) in figures.iter().enumerate() {
            let Some(rule) = *fill else { continue };
            for member in members {
                edges.extend(member.boundary().map(|ends| Edge { ends, figure, contour: contours, rule }));
                contours += 1;
            }
        }
        let (low, high) = bounds(edges.iter().flat_map(|edge| edge.ends));
        let height = (high.y - low.y).max(1e-6);
        let crossings_per_row = edges.iter().map(|edge| (edge.ends[1].y - edge.ends[0].y).abs()).sum::<f32>() / height;
        let bands = ((MAX_CROSSINGS / crossings_per_row.max(1.0)) as usize).min(ROWS).div_ceil(ROWS_PER_BAND).max(1);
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
        edges.filter_map(move |edge| edge.crossing(y).map(|(x, turn)| (x, turn, edge)))
    }

    pub(super) fn contains(&self, point: Vec2) -> bool {
        let (mut figure, mut winding, mut inside) = (0, 0, false);
        for (_, turn, edge) in self.crossings(point.y).filter(|&(x, ..)| x <= point.x) {
            if edge.figure != figure {
                if inside {
                    break;
                }
                (figure, winding) = (edge.figure, 0);
            }
            winding += turn;
            inside = edge.rule.holds(winding);
        }
        inside
    }

    /// Each separate piece, as the stretches of the rows that lie in it, so that length stands for area.
    ///
    /// A piece is an outer contour less its holes. Contours that overlap make one piece, since fonts often
    /// build a letter from overlapping strokes.
    pub(super) fn pieces(&self) -> Vec<Vec<Segment>> {
        let (mut touching, mut spans) = (Sets::new(self.contours), Vec::new());
        // Every row ends outside every figure, so these are back at zero for the next.
        let mut windings = vec![0; self.edges.last().map_or(0, |edge| edge.figure + 1)];
        for row in 0..self.bands.len() * ROWS_PER_BAND {
            let y = self.bottom + (row as f32 + 0.5) * self.row_height;
            let mut crossings: Vec<_> = self.crossings(y).collect();
            crossings.sort_by(|a, b| a.0.total_cmp(&b.0));
            let (mut depth, mut start, mut owner) = (0, 0.0, 0);
            for (x, turn, edge) in crossings {
                if depth == 0 {
                    (start, owner) = (x, edge.contour);
                }
                touching.join(owner, edge.contour);
                let winding = &mut windings[edge.figure];
                depth += i32::from(edge.rule.holds(*winding + turn)) - i32::from(edge.rule.holds(*winding));
                *winding += turn;
                if depth == 0 && x - start > 1e-5 {
                    spans.push((owner, [Vec2::new(start, y), Vec2::new(x, y)]));
                }
            }
        }
        touching.group(spans)
    }

    /// `count` points spread uniformly over `spans`. Each is drawn from a stretch of its own, which
    /// leaves fewer clumps than free draws would.
    pub(super) fn scatter(&self, spans: &Walk, count: usize, random: &mut Mulberry32) -> Vec<Vec2> {
        let draw = |index| {
            let on_row = spans.at((index as f64 + f64::from(random.unit())) / count as f64);
            let between = on_row + Vec2::Y * (random.unit() - 0.5) * self.row_height;
            if self.contains(between) { between } else { on_row }
        };
        (0..count).map(draw).collect()
    }
}
