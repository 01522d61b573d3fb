//! Checks that the targets lie on what a browser shows. A shape is described by its signed distance, in the file's own
//! coordinates with y down, and is negative inside.

use std::io::Cursor;

use ::image::{ImageFormat, RgbaImage};

use super::*;
use crate::shape::font::Font;
use crate::shape::installed::Installed;

fn input(name: &str) -> String {
    format!("{}/tests/inputs/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn disc(point: Vec2, centre: [f32; 2], radius: f32) -> f32 {
    point.distance(centre.into()) - radius
}

fn rectangle(point: Vec2, low: [f32; 2], high: [f32; 2]) -> f32 {
    let beyond = (Vec2::from(low) - point).max(point - Vec2::from(high));
    beyond.max(Vec2::ZERO).length() + beyond.max_element().min(0.0)
}

/// The outline must lie on the zeros of `edges`, and the fill where `area` is negative, and each must cover all of that.
/// `frame` is the artwork's bounding box, within a page of 100 by 100.
#[track_caller]
fn assert_shows(shape: &Shape, frame: [[f32; 2]; 2], edges: impl Fn(Vec2) -> f32, area: impl Fn(Vec2) -> f32) {
    let [low, high] = frame.map(Vec2::from);
    let on_page = |target: Vec2| {
        low.midpoint(high) + target * Vec2::new(1.0, -1.0) * (high.x - low.x) / (2.0 * shape.half_size().x)
    };
    let grid = || (0..200 * 200).map(|index| Vec2::new((index % 200) as f32, (index / 200) as f32) / 2.0 + 0.1);
    for fill in [false, true] {
        let pairs = shape
            .pair(&Sampling { fill, pairs: 3000, coupling: Coupling::Independent, ..Sampling::default() })
            .unwrap()
            .pairs;
        let targets: Vec<_> = pairs.iter().map(|pair| on_page(pair.target)).collect();
        let distance = |point: Vec2| if fill { area(point) } else { edges(point).abs() };
        let stray = targets.iter().find(|&&target| distance(target) > 0.7);
        assert_eq!(stray, None, "a target is off the shape, with fill = {fill}");
        let nearest = nearest::Nearest::to_points(&targets);
        let missed =
            grid().find(|&point| distance(point) < 0.1 && nearest.distance(point) > if fill { 4.0 } else { 1.5 });
        assert_eq!(missed, None, "a part has no target, with fill = {fill}");
    }
}

#[track_caller]
fn assert_is(shape: &Shape, frame: [[f32; 2]; 2], distance: impl Fn(Vec2) -> f32) {
    assert_shows(shape, frame, &distance, &distance);
}

fn open(name: &str) -> Shape {
    Shape::open_svg(input(name)).unwrap()
}

/// A picture of 200 by 200 pixels of the page.
fn painted(format: ImageFormat, colour: impl Fn(Vec2) -> [u8; 4]) -> Shape {
    let image = RgbaImage::from_fn(200, 200, |x, y| colour((Vec2::new(x as f32, y as f32) + 0.5) / 2.0).into());
    let mut bytes = Cursor::new(Vec::new());
    ::image::DynamicImage::from(image).write_to(&mut bytes, format).unwrap();
    Shape::image("logo", bytes.get_ref()).unwrap()
}

const BADGE: [[f32; 2]; 2] = [[10.0; 2], [90.0; 2]];

fn badge(point: Vec2) -> f32 {
    disc(point, [50.0; 2], 40.0)
}

fn emblem(point: Vec2) -> f32 {
    rectangle(point, [35.0; 2], [65.0; 2])
}

#[test]
fn white_inside_a_colour_is_traced_and_is_a_hole() {
    let with_hole = |point| badge(point).max(-emblem(point));
    assert_is(&open("detail-told-by-colour/badge.svg"), BADGE, with_hole);
    assert_is(&Shape::open_image(input("detail-told-by-colour/badge.png")).unwrap(), BADGE, with_hole);
    for (format, ground) in
        [(ImageFormat::Png, [0; 4]), (ImageFormat::Png, [128, 128, 128, 255]), (ImageFormat::Jpeg, [255; 4])]
    {
        let colour = |point| {
            if emblem(point) < 0.0 {
                [255; 4]
            } else if badge(point) < 0.0 {
                [20, 90, 190, 255]
            } else {
                ground
            }
        };
        assert_is(&painted(format, colour), BADGE, with_hole);
    }
}

#[test]
fn the_edge_between_two_colours_is_traced_and_both_are_filled() {
    let edges = |point| badge(point).abs().min(emblem(point).abs());
    let colours =
        r#"<circle cx="50" cy="50" r="40" fill="yellow"/><rect x="35" y="35" width="30" height="30" fill="teal"/>"#;
    assert_shows(&svg(colours).unwrap(), BADGE, edges, badge);
    assert_shows(
        &svg(&format!(r#"<rect width="100" height="100" fill="white"/>{colours}"#)).unwrap(),
        BADGE,
        edges,
        badge,
    );
    // This red and this green are the same grey, and the two halves share an edge that is no loop.
    let halves = |point: Vec2| {
        if badge(point) > 0.0 {
            [255; 4]
        } else if point.x < 50.0 {
            [255, 0, 0, 255]
        } else {
            [0, 76, 0, 255]
        }
    };
    let with_diameter = |point: Vec2| badge(point).abs().min(rectangle(point, [50.0, 10.0], [50.0, 90.0]));
    assert_shows(&painted(ImageFormat::Png, halves), BADGE, with_diameter, badge);
}

#[test]
fn a_line_of_one_pixel_is_kept_even_round_a_hole() {
    let frame = |point| rectangle(point, [10.25; 2], [89.75; 2]).abs() - 0.25;
    let shape = painted(ImageFormat::Png, |point| if frame(point) < 0.0 { [0, 0, 0, 255] } else { [255; 4] });
    assert_is(&shape, BADGE, frame);
}

#[test]
fn a_gradient_is_not_traced_and_a_white_logo_stays_a_shape() {
    let ramp = |point: Vec2| [(2.2 * point.x) as u8, (2.2 * point.x) as u8, 120, 255];
    assert_is(
        &painted(ImageFormat::Png, |point| if badge(point) < 0.0 { ramp(point) } else { [255; 4] }),
        BADGE,
        badge,
    );
    let ring = |point| badge(point).max(-disc(point, [50.0; 2], 20.0));
    assert_is(&painted(ImageFormat::Png, |point| if ring(point) < 0.0 { [255; 4] } else { ramp(point) }), BADGE, ring);
    assert_is(&painted(ImageFormat::Png, |point| if badge(point) < 0.0 { [255; 4] } else { [0; 4] }), BADGE, badge);
    let side_by_side = r#"<rect x="10" y="10" width="30" height="80" fill="url(#g)"/><rect x="60" y="10" width="30" height="80" fill="white"/>
        <linearGradient id="g"><stop stop-color="red"/><stop offset="1" stop-color="blue"/></linearGradient>"#;
    let bars = |point| rectangle(point, [10.0; 2], [40.0, 90.0]).min(rectangle(point, [60.0, 10.0], [90.0; 2]));
    assert_is(&svg(side_by_side).unwrap(), BADGE, bars);
}

#[test]
fn clips_masks_and_the_page_cut_the_artwork() {
    assert_is(&open("svg-clip-or-mask/clip.svg"), [[20.0; 2], [80.0; 2]], |point| disc(point, [50.0; 2], 30.0));
    assert_is(&open("svg-clip-or-mask/mask.svg"), BADGE, |point| {
        rectangle(point, BADGE[0], BADGE[1]).max(-disc(point, [50.0; 2], 20.0))
    });
    assert_is(&open("svg-off-the-page/leftover.svg"), BADGE, badge);
    let frame = [[0.0, 10.0], [60.0, 40.0]];
    assert_is(&svg(r#"<rect x="-50" y="10" width="110" height="30"/>"#).unwrap(), frame, |point| {
        rectangle(point, frame[0], frame[1])
    });
}

#[test]
fn a_stroke_is_an_area_of_its_own_width() {
    assert_is(&open("fill-drops-strokes/ring.svg"), BADGE, |point| disc(point, [50.0; 2], 35.0).abs() - 5.0);
    let lollipop = |point| disc(point, [50.0, 30.0], 20.0).min(rectangle(point, [46.0, 50.0], [54.0, 90.0]));
    assert_is(&open("fill-drops-strokes/lollipop.svg"), [[30.0, 10.0], [70.0, 90.0]], lollipop);
    let dashes = |point| rectangle(point, [10.0, 45.0], [40.0, 55.0]).min(rectangle(point, [60.0, 45.0], [90.0, 55.0]));
    let dashed = svg(r#"<path d="M10 50H90" stroke="red" stroke-width="10" stroke-dasharray="30 20"/>"#).unwrap();
    assert_is(&dashed, [[10.0, 45.0], [90.0, 55.0]], dashes);
}

#[test]
fn only_the_outline_of_a_union_is_traced() {
    let cross = |point| rectangle(point, [10.0, 35.0], [90.0, 65.0]).min(rectangle(point, [35.0, 10.0], [65.0, 90.0]));
    assert_is(&open("overlaps-are-traced/cross.svg"), BADGE, cross);
    let glyph = Shape::text("A", Some(&input("overlaps-are-traced/cross.ttf"))).unwrap();
    // A cross has twelve corners, and its contour ends where it began.
    assert_eq!(outlines(&glyph).iter().map(|contour| contour.0.len()).collect::<Vec<_>>(), [13]);
    let tiles =
        svg(r#"<rect x="10" y="10" width="40.1" height="80"/><rect x="50.1" y="10" width="39.9" height="80"/>"#)
            .unwrap();
    assert_is(&tiles, BADGE, |point| rectangle(point, BADGE[0], BADGE[1]));
}

#[test]
fn an_embedded_image_is_drawn() {
    use base64::Engine;
    let data =
        base64::prelude::BASE64_STANDARD.encode(std::fs::read(input("detail-told-by-colour/badge.png")).unwrap());
    let shape = svg(&format!(r#"<image width="100" height="100" href="data:image/png;base64,{data}"/>"#));
    assert_is(&shape.unwrap(), BADGE, |point| badge(point).max(-emblem(point)));
}

#[test]
fn webp_gif_and_woff_give_the_same_targets_as_png_and_ttf() {
    let image =
        |ending| Shape::open_image(input(&format!("webp-gif-and-woff/triangle.{ending}"))).unwrap().outline_points(99);
    assert_eq!([image("webp"), image("gif")], [image("png"), image("png")]);
    let letter = |ending| {
        Shape::text("A", Some(&input(&format!("webp-gif-and-woff/bars.{ending}")))).unwrap().outline_points(99)
    };
    assert_eq!([letter("woff"), letter("woff2")], [letter("ttf"), letter("ttf")]);
}

#[test]
fn a_face_is_found_by_its_full_name_or_its_postscript_name() {
    let installed = Installed::only(&[dejavu::serif::regular(), dejavu::serif::bold()]);
    let width = |name| Shape::set("I", &installed.by_name(name).unwrap(), &installed).unwrap().half_size().x;
    assert!(width("DejaVu Serif Bold") > 1.1 * width("DejaVu Serif"));
    assert_eq!([width("dejavu serif BOLD"), width("DejaVuSerif-Bold")], [width("DejaVu Serif Bold"); 2]);
    assert!(Shape::text("I", Some("DejaVu Sans Bold")).unwrap().half_size().x > 1.5 * text("I").half_size().x);
}

#[test]
fn a_missing_glyph_comes_from_another_font_at_the_same_size() {
    let bars = Font::parse("bars", std::fs::read(input("webp-gif-and-woff/bars.ttf")).unwrap(), 0).unwrap();
    let set = |words| Shape::set(words, &bars, &Installed::only(&[])).unwrap();
    let [own, mixed] = ["A", "AHA"].map(|words| boxes(&set(words)));
    assert_eq!(mixed.len(), 2 * own.len() + 1);
    let (low, high) = mixed[own.len()];
    assert!(
        (high.y - low.y - 1.0).abs() < 0.15 && low.x > mixed[own.len() - 1].1.x && high.x < mixed[own.len() + 1].0.x
    );
    assert_eq!(outlines(&set("سلم")).len(), outlines(&text("سلم")).len());
}

#[test]
fn a_colour_glyph_never_goes_missing() {
    for words in ["A", "HA"] {
        assert_refused(
            Shape::text(words, Some(&input("colour-font-message/layers.ttf"))),
            &["layers.ttf", "colour font", "'A'"],
        );
    }
}

#[test]
fn points_in_map_coordinates_keep_their_shape() {
    let points = Shape::open_points(input("far-from-origin/points.csv")).unwrap().outline_points(40);
    assert!(points.iter().all(|point| (point.length() - 1.0).abs() < 1e-3));
}
