//! Target shapes for flow matching, made from text, SVG, images or lists of points.
//!
//! A shape is a set of outlines or a point cloud. For training, its points are paired with points on source
//! ellipses. After training, the shape measures how closely the particles land on it.
//!
//! A scene's target and its obstacles use a cutout instead, which is the pixels of a picture's subject.
//!
//! Everything here runs on the CPU and is deterministic. It does not depend on the networks.

mod bitmap;
mod cluster;
mod contour;
mod cutout;
mod distance;
mod draw;
mod ellipse;
mod font;
mod goals;
mod installed;
mod interior;
mod landing;
mod marching;
mod nearest;
mod pairing;
mod regions;
mod sets;
mod silhouette;
mod svg;
mod svg_paths;
mod svg_render;
#[cfg(test)]
mod tests;
mod text;
mod trace;
mod transport;
mod union;

use std::path::Path;

use glam::{DVec2, Vec2};

use contour::{Contour, Figure, Walk};
pub(crate) use cutout::Cutout;
pub use cutout::Ground;
pub(crate) use distance::DistanceField;
pub(crate) use ellipse::Ellipse;
pub(crate) use font::is_font_file;
pub(crate) use goals::{Goals, Subject, TargetPicture};
pub use landing::Landing;
pub use pairing::Coupling;
pub(crate) use pairing::{MAX_ELLIPSES, Pair, Pairing, Sampling};
pub(crate) use text::TEXT_PLACE;

use crate::{Error, Result, io};

/// Something for particles to land on, with y up and its bounding box centred on the origin.
///
/// The unit of text is the font's cap height. Anything else is scaled so that its bounding box has an
/// area of 4 and no side over 8, which gives its details about the size of a letter's.
#[derive(Clone, Debug)]
pub struct Shape {
    /// The name that error messages use for the shape.
    place: String,
    half_size: Vec2,
    geometry: Geometry,
}

/// A shape's geometry. The list in either variant is never empty.
#[derive(Clone, Debug)]
enum Geometry {
    Figures(Vec<Figure>),
    Cloud(Vec<Vec2>),
}

impl Shape {
    /// What a browser shows of an SVG file.
    pub fn open_svg(path: impl AsRef<Path>) -> Result<Self> {
        Self::svg(&path, &io::read_within(path.as_ref(), svg::SVG_MEBIBYTES)?)
    }

    /// The subject of a PNG, JPEG, WebP or GIF file.
    pub fn open_image(path: impl AsRef<Path>) -> Result<Self> {
        Self::image(&path, &io::read_within(path.as_ref(), bitmap::IMAGE_MEBIBYTES)?)
    }

    /// A point cloud, which has no outline. `place` is its name in error messages.
    pub fn points(place: &str, points: &[[f32; 2]]) -> Result<Self> {
        Self::cloud(place, &points.iter().map(|&point| Vec2::from(point).as_dvec2()).collect::<Vec<_>>())
    }

    /// Like [`points`](Self::points). It centres the points before it rounds them to `f32`.
    pub(crate) fn cloud(place: &str, points: &[DVec2]) -> Result<Self> {
        if points.is_empty() {
            return Err(Error::input(place, "there are no points"));
        }
        if let Some(index) = points.iter().position(|point| !point.is_finite()) {
            return Err(Error::input(place, format!("point {} is not finite", index + 1)));
        }
        let low = points.iter().copied().fold(DVec2::INFINITY, DVec2::min);
        let high = points.iter().copied().fold(DVec2::NEG_INFINITY, DVec2::max);
        if low == high {
            return Err(Error::input(place, "all the points are in the same place"));
        }
        let size = high - low;
        let centre = low.midpoint(high);
        let unit = unit_for(size);
        if !unit.is_normal() || !centre.is_finite() {
            return Err(Error::input(place, "its coordinates are out of range"));
        }
        let cloud = points.iter().map(|point| ((point - centre) / unit).as_vec2()).collect();
        Ok(Self { place: place.to_owned(), half_size: (size / unit / 2.0).as_vec2(), geometry: Geometry::Cloud(cloud) })
    }

    /// Half the width and half the height of the bounding box.
    pub(crate) fn half_size(&self) -> Vec2 {
        self.half_size
    }

    /// `count` points spread evenly along the outline, or through a cloud's list.
    fn outline_points(&self, count: usize) -> Vec<Vec2> {
        let shares = (0..count).map(|index| (index as f64 + 0.5) / count as f64);
        match &self.geometry {
            Geometry::Figures(figures) => {
                let walk = Walk::new(contours(figures).flat_map(Contour::segments));
                shares.map(|share| walk.at(share)).collect()
            }
            Geometry::Cloud(cloud) => shares.map(|share| cloud[(share * cloud.len() as f64) as usize]).collect(),
        }
    }
}

/// The contours of the outline.
fn contours(figures: &[Figure]) -> impl Iterator<Item = &Contour> {
    figures.iter().filter(|figure| figure.is_traced).flat_map(|figure| &figure.contours)
}

/// Returns the length that is scaled to 1, for a shape of this size. Text uses the cap height instead.
fn unit_for(size: DVec2) -> f64 {
    ((size.x * size.y).sqrt() / 2.0).max(size.max_element() / 8.0)
}

/// Returns the minimum and maximum corners of the bounding box of `points`.
fn bounds(points: impl IntoIterator<Item = Vec2>) -> (Vec2, Vec2) {
    let empty = (Vec2::INFINITY, Vec2::NEG_INFINITY);
    points.into_iter().fold(empty, |(low, high), point| (low.min(point), high.max(point)))
}
