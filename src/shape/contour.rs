//! Outlines made of straight segments, and their parameterisation by arc length.

use glam::Vec2;

/// A straight piece of outline. A lone point is a segment with both ends the same.
pub(super) type Segment = [Vec2; 2];

/// Decides which winding numbers count as inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FillRule {
    NonZero,
    EvenOdd,
}

impl FillRule {
    pub(super) fn is_inside(self, winding: i32) -> bool {
        match self {
            Self::NonZero => winding != 0,
            Self::EvenOdd => winding % 2 != 0,
        }
    }
}

/// Contours that are filled together, so that one can be a hole in another: a glyph, or an SVG path.
#[derive(Clone, Debug)]
pub(super) struct Figure {
    pub(super) contours: Vec<Contour>,
    /// `None` if the contours are only lines.
    pub(super) fill: Option<FillRule>,
    /// Whether the contours are part of the shape's outline. If not, they only bound its fill.
    pub(super) is_traced: bool,
}

/// One subpath, of two points or more. A closed one ends on its first point.
#[derive(Clone, Debug)]
pub(super) struct Contour(pub(super) Vec<Vec2>);

impl Contour {
    pub(super) fn is_closed(&self) -> bool {
        self.0.first() == self.0.last()
    }

    pub(super) fn segments(&self) -> impl DoubleEndedIterator<Item = Segment> {
        self.0.windows(2).map(|ends| [ends[0], ends[1]])
    }

    /// The segments, and the one that a fill adds to close an open path.
    pub(super) fn boundary(&self) -> impl Iterator<Item = Segment> {
        self.segments().chain((!self.is_closed()).then(|| [self.0[self.0.len() - 1], self.0[0]]))
    }

    /// Returns one full loop around the contour. An open path is followed to its end and back, because its source
    /// is a closed ellipse, which a flow cannot cut.
    pub(super) fn round_trip(&self) -> Walk {
        let back = self.segments().rev().map(|[from, to]| [to, from]).take_while(|_| !self.is_closed());
        Walk::new(self.segments().chain(back))
    }
}

/// A non-empty sequence of segments, parameterised by arc length.
pub(super) struct Walk {
    segments: Vec<Segment>,
    /// The arc length at the start of each segment, followed by the total length.
    arc_lengths: Vec<f64>,
}

impl Walk {
    pub(super) fn new(segments: impl Iterator<Item = Segment>) -> Self {
        let segments: Vec<_> = segments.collect();
        let mut arc_lengths = vec![0.0];
        for (index, [from, to]) in segments.iter().enumerate() {
            arc_lengths.push(arc_lengths[index] + from.as_dvec2().distance(to.as_dvec2()));
        }
        Self { segments, arc_lengths }
    }

    pub(super) fn length(&self) -> f64 {
        self.arc_lengths[self.segments.len()]
    }

    /// Returns the point at the fraction `share` of the total length.
    pub(super) fn at(&self, share: f64) -> Vec2 {
        let distance = share * self.length();
        let index = self.arc_lengths[1..self.segments.len()].partition_point(|&mark| mark <= distance);
        let start = self.arc_lengths[index];
        let end = self.arc_lengths[index + 1];
        let [from, to] = self.segments[index];
        from + (to - from) * ((distance - start) / (end - start).max(f64::MIN_POSITIVE)) as f32
    }
}
