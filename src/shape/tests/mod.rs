//! The tests build their shapes inline, or from text in the bundled font.

mod artwork;
mod image;
mod landing;
mod pairing;
mod svg;
mod text;

use std::fmt::Debug;

use glam::Vec2;
use proptest::prelude::*;
use proptest::sample::Index;

use super::*;
use crate::random::Mulberry32;

fn text(text: &str) -> Shape {
    Shape::text(text, None).unwrap()
}

fn page(body: &str) -> String {
    let spaces = r#"xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink""#;
    format!(r#"<svg {spaces} viewBox="0 0 100 100">{body}</svg>"#)
}

fn svg(body: &str) -> Result<Shape> {
    Shape::svg("art.svg", page(body).as_bytes())
}

/// A shape that is only a line, as the edge between two colours is. `path` is SVG path data, with y up.
fn line(path: &str) -> Shape {
    let drawing = draw::Drawing::line(kurbo::BezPath::from_svg(path).unwrap());
    Shape::from_drawings("art.svg".to_owned(), &[drawing], None).unwrap()
}

fn outlines(shape: &Shape) -> Vec<&Contour> {
    let Geometry::Figures(figures) = &shape.geometry else { panic!("a cloud has no outline") };
    contours(figures).collect()
}

/// The box around each contour.
fn boxes(shape: &Shape) -> Vec<(Vec2, Vec2)> {
    outlines(shape).iter().map(|contour| bounds(contour.0.iter().copied())).collect()
}

fn filled() -> Sampling {
    Sampling { fill: true, pairs: 3000, ..Sampling::default() }
}

fn scattered(count: usize, random: &mut Mulberry32) -> Vec<Vec2> {
    (0..count).map(|_| Vec2::new(random.unit(), random.unit()) * 2.0 - 1.0).collect()
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &[&str]) {
    let error = result.unwrap_err();
    assert!(error.is_bad_input() && words.iter().all(|word| error.to_string().contains(word)), "{error}");
}

#[track_caller]
fn assert_near(actual: Vec2, expected: [f32; 2], tolerance: f32) {
    assert!(actual.abs_diff_eq(expected.into(), tolerance), "{actual} is not {expected:?}");
}

/// Generates positions in a file, each with a byte to write there.
fn damage(bytes: impl Strategy<Value = u8>, max_count: usize) -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec((any::<Index>(), bytes), 1..max_count)
}

fn corrupt(bytes: &mut [u8], damage: &[(Index, u8)]) {
    damage.iter().for_each(|(place, byte)| *place.get_mut(bytes) = *byte);
}

/// Asserts that damaged input either is rejected as bad input or gives a usable shape.
fn assert_refused_or_usable(shape: Result<Shape>) {
    let Ok(shape) = shape.inspect_err(|error| assert!(error.is_bad_input())) else { return };
    for fill in [false, true] {
        let Ok(pairing) = shape.pair(&Sampling { pairs: 200, fill, ..Sampling::default() }) else { continue };
        assert!(pairing.pairs.iter().all(|pair| pair.source.is_finite() && pair.target.is_finite()));
        assert!(shape.landing(&[pairing.pairs[0].target], fill).mean < 1.0);
    }
}

#[test]
fn a_cloud_is_centred_and_scaled() {
    let size = |points: &[[f32; 2]]| {
        let shape = Shape::points("cloud", points).unwrap();
        assert_eq!(bounds(shape.outline_points(2)), (-shape.half_size(), shape.half_size()));
        shape.half_size()
    };
    assert_near(size(&[[10.0, 10.0], [50.0, 20.0]]), [2.0, 0.5], 1e-6);
    assert_near(size(&[[1.0, 0.0], [1.0, 1e-3]]), [0.0, 4.0], 1e-6);
    assert_near(size(&[[f32::MIN; 2], [f32::MAX; 2]]), [1.0, 1.0], 1e-6);
}

#[test]
fn a_cloud_without_a_size_is_refused() {
    assert_refused(Shape::points("a.csv", &[]), &["a.csv", "no points"]);
    assert_refused(Shape::points("a.csv", &[[1.0; 2]; 3]), &["same place"]);
    assert_refused(Shape::points("a.csv", &[[1.0; 2], [f32::NAN; 2]]), &["point 2", "finite"]);
}
