//! Outlines as straight segments, and walking along them by length.

use glam::Vec2;

/// A straight piece of outline. A lone point is a segment with both ends the same.
pub(super) type Segment = [Vec2; 2];

/// Which windings are inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FillRule {
    NonZero,
    EvenOdd,
}

impl FillRule {
    pub(super) fn holds(self, winding: i32) -> bool {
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
    /// None if it is only stroked.
    pub(super) fill: Option<FillRule>,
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

    /// Once round. An open path goes there and back, since its source is a loop that cannot be cut.
    pub(super) fn lap(&self) -> Walk {
        let back = self.segments().rev().map(|[from, to]| [to, from]).take_while(|_| !self.is_closed());
        Walk::new(self.segments().chain(back))
    }
}

/// Segments laid end to end. There must be at least one.
pub(super) struct Walk {
    segments: Vec<Segment>,
    /// The length up to the start of each segment, and then the whole length.
    marks: Vec<f64>,
}

impl Walk {
    pub(super) fn new(segments: impl Iterator<Item = Segment>) -> Self {
        let segments: Vec<_> = segments.collect();
        let mut marks = vec![0.0];
        for (index, [from, to]) in segments.iter().enumerate() {
            marks.push(marks[index] + from.as_dvec2().distance(to.as_dvec2()));
        }
        Self { segments, marks }
    }

    pub(super) fn length(&self) -> f64 {
        self.marks[self.segments.len()]
    }

    /// The point at this share of the length.
    pub(super) fn at(&self, share: f64) -> Vec2 {
        let distance = share * self.length();
        let index = self.marks[1..self.segments.len()].partition_point(|&mark| mark <= distance);
        let (start, end) = (self.marks[index], self.marks[index + 1]);
        let [from, to] = self.segments[index];
        from + (to - from) * ((distance - start) / (end - start).max(f64::MIN_POSITIVE)) as f32
    }
}
