//! Targets for flow matching: text, SVG, images and point lists become outlines or clouds, which are
//! paired point for point with ellipses, and against which landed particles are scored.
//!
//! All of it runs on the CPU and gives the same result every time. It knows nothing of networks.

mod cluster;
mod contour;
mod draw;
mod ellipse;
mod font;
mod interior;
mod landing;
mod marching;
mod nearest;
mod pairing;
mod sets;
mod silhouette;
mod svg;
#[cfg(test)]
mod tests;
mod text;
mod transport;

use glam::{DVec2, Vec2};

use contour::{Contour, Figure, Walk};
pub(crate) use ellipse::Ellipse;
pub(crate) use font::is_a_font_file;
pub(crate) use landing::Landing;
pub(crate) use pairing::{Coupling, MAX_ELLIPSES, Pair, Pairing, Sampling};
pub(crate) use silhouette::IMAGE_MEBIBYTES;
pub(crate) use svg::SVG_MEBIBYTES;

use crate::{Error, Result};

/// Something for particles to land on, with y up and its bounding box centred on the origin.
///
/// The unit of text is the font's cap height. Anything else is scaled so that its bounding box has an
/// area of 4 and no side over 8, which gives its details about the size of a letter's.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// What errors call it.
    place: String,
    half_size: Vec2,
    body: Body,
}

/// Neither kind is ever empty.
#[derive(Clone, Debug)]
enum Body {
    Figures(Vec<Figure>),
    Cloud(Vec<Vec2>),
}

impl Shape {
    /// A bare cloud of points, which has no outline.
    pub(crate) fn points(place: &str, points: &[Vec2]) -> Result<Self> {
        if points.is_empty() {
            return Err(Error::input(place, "there are no points"));
        }
        if let Some(index) = points.iter().position(|point| !point.is_finite()) {
            return Err(Error::input(place, format!("point {} is not finite", index + 1)));
        }
        let (low, high) = bounds(points.iter().copied());
        if low == high {
            return Err(Error::input(place, "all the points are in the same place"));
        }
        let (size, centre) = (high.as_dvec2() - low.as_dvec2(), low.as_dvec2().midpoint(high.as_dvec2()));
        let unit = unit_for(size);
        let cloud = points.iter().map(|point| ((point.as_dvec2() - centre) / unit).as_vec2()).collect();
        Ok(Self { place: place.to_owned(), half_size: (size / unit / 2.0).as_vec2(), body: Body::Cloud(cloud) })
    }

    /// Half the width and half the height of the bounding box.
    pub(crate) fn half_size(&self) -> Vec2 {
        self.half_size
    }

    /// `count` points spread evenly along the outline, or through a cloud's list.
    fn outline_points(&self, count: usize) -> Vec<Vec2> {
        let shares = (0..count).map(|index| (index as f64 + 0.5) / count as f64);
        match &self.body {
            Body::Figures(figures) => {
                let walk = Walk::new(contours(figures).flat_map(Contour::segments));
                shares.map(|share| walk.at(share)).collect()
            }
            Body::Cloud(cloud) => shares.map(|share| cloud[(share * cloud.len() as f64) as usize]).collect(),
        }
    }
}

fn contours(figures: &[Figure]) -> impl Iterator<Item = &Contour> {
    figures.iter().flat_map(|figure| &figure.contours)
}

/// The length that becomes 1 in a target of this size that is not text.
fn unit_for(size: DVec2) -> f64 {
    ((size.x * size.y).sqrt() / 2.0).max(size.max_element() / 8.0)
}

/// The lowest and the highest corner of the box around `points`.
fn bounds(points: impl IntoIterator<Item = Vec2>) -> (Vec2, Vec2) {
    let empty = (Vec2::INFINITY, Vec2::NEG_INFINITY);
    points.into_iter().fold(empty, |(low, high), point| (low.min(point), high.max(point)))
}
