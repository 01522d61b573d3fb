use std::io::Cursor;

use ::image::{DynamicImage, GrayAlphaImage, ImageFormat};

use super::*;

fn encode(side: u32, format: ImageFormat, pixel: impl Fn(Vec2) -> [u8; 2]) -> Vec<u8> {
    let image = GrayAlphaImage::from_fn(side, side, |x, y| pixel(Vec2::new(x as f32, y as f32)).into());
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::from(image).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// How much of a pixel is covered by a ring of radii 12 and 24, or by a speck in the corner.
fn ring(at: Vec2) -> u8 {
    let depth = 6.0 - (at.distance(Vec2::new(31.3, 32.6)) - 18.0).abs();
    if at == Vec2::splat(3.0) { 255 } else { (255.0 * (depth + 0.5)) as u8 }
}

fn read(bytes: &[u8]) -> Result<Shape> {
    Shape::image("logo.png", bytes)
}

#[test]
fn a_ring_is_traced_within_a_fifth_of_a_pixel_however_it_is_painted() {
    let files = [
        encode(64, ImageFormat::Png, |at| [ring(at), 255]),
        encode(64, ImageFormat::Png, |at| [255 - ring(at), 255]),
        encode(64, ImageFormat::Png, |at| [150 + ring(at) / 8, 254]),
        encode(64, ImageFormat::Png, |at| [(4.0 * at.x) as u8, ring(at)]),
        encode(64, ImageFormat::Jpeg, |at| [255 - ring(at), 255]),
        encode(1280, ImageFormat::Png, |at| [ring(at / 20.0), 255]),
    ];
    for bytes in files {
        let shape = read(&bytes).unwrap();
        assert_eq!(outlines(&shape).len(), 2);
        let miss = |point: &Vec2| ((point.length() - 0.75).abs() - 0.25).abs();
        assert!(shape.outline_points(400).iter().all(|point| miss(point) < 0.2 / 24.0));
        assert!(shape.pair(&filled()).unwrap().pairs.iter().all(|pair| pair.target.length() > 0.49));
    }
}

#[test]
fn a_subject_that_touches_the_edge_is_closed_and_upright() {
    let corner = encode(40, ImageFormat::Png, |at| [if at.x + at.y < 25.0 { 0 } else { 255 }, 255]);
    let shape = read(&corner).unwrap();
    assert_eq!(outlines(&shape).len(), 1);
    assert_near(shape.pair(&filled()).unwrap().ellipses[0].centre, [-1.0 / 3.0, 1.0 / 3.0], 0.04);
}

#[test]
fn blank_unreadable_and_huge_images_are_refused() {
    for pixel in [[0, 255], [90, 255], [255, 255], [90, 0]] {
        assert_refused(read(&encode(8, ImageFormat::Png, |_| pixel)), &["logo.png", "background"]);
    }
    assert_refused(read(b"hello"), &["logo.png", "PNG, JPEG, WebP or GIF"]);
    let mut huge = encode(8, ImageFormat::Jpeg, |_| [0, 255]);
    let frame = huge.windows(2).position(|marker| marker == [0xff, 0xc0]).unwrap();
    huge[frame + 5..frame + 9].copy_from_slice(&[10_000_u16.to_be_bytes(); 2].concat());
    assert_refused(read(&huge), &["10000 by 10000", "50,000,000"]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_damaged_image_never_panics(jpeg: bool, damage in damage(any::<u8>(), 4)) {
        let mut bytes = encode(64, if jpeg { ImageFormat::Jpeg } else { ImageFormat::Png }, |at| [ring(at), 255]);
        corrupt(&mut bytes, &damage);
        assert_refused_or_usable(read(&bytes));
    }

    #[test]
    fn noise_never_panics(side in 1_u32..12, shades: [u8; 31]) {
        let noise = encode(side, ImageFormat::Png, |at| [shades[(at.x + 12.0 * at.y) as usize % 31], 255]);
        assert_refused_or_usable(read(&noise));
    }
}
