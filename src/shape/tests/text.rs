use super::*;
use crate::shape::font::Font;
use crate::shape::installed::Installed;

#[test]
fn letters_have_a_contour_for_each_loop() {
    assert_eq!(["Fi", "B", "O", "FIELD"].map(|word| outlines(&text(word)).len()), [3, 3, 2, 6]);
    assert!(outlines(&text("B8&g@")).iter().all(|contour| contour.is_closed()));
}

#[test]
fn a_capital_is_one_unit_high_centred_and_upright() {
    let shape = text("L");
    let (low, high) = boxes(&shape)[0];
    assert_near(high, [shape.half_size().x, 0.5], 1e-6);
    assert_near(low + high, [0.0; 2], 1e-6);
    assert!(shape.outline_points(100).iter().sum::<Vec2>().cmplt(Vec2::ZERO).all());
}

#[test]
fn kerning_ligatures_and_accents_are_applied() {
    let width = |word| text(word).half_size().x;
    assert!(width("AVA") < width("AAA") - 0.05);
    assert_eq!(boxes(&text("fi")), boxes(&text("\u{fb01}")));
    assert_eq!(boxes(&text("e\u{301}")), boxes(&text("é")));
    // No font has this as one glyph, so the accent has to be placed.
    let [letter, accent] = boxes(&text("X\u{302}"))[..] else { panic!("expected two contours") };
    assert!(accent.0.y > letter.1.y && (accent.0.x + accent.1.x).abs() < 0.1);
}

#[test]
fn lines_are_stacked_and_centred() {
    let lines = boxes(&text("H\nHHH"));
    assert!(lines[0].0.y > lines[2].1.y && (lines[0].0.x - lines[2].0.x).abs() < 1e-5);
    assert_eq!(boxes(&text("H \r\nHHH\n")), lines);
}

#[test]
fn hebrew_runs_from_the_right_within_latin() {
    let heights = |word| boxes(&text(word)).iter().map(|(low, high)| (100.0 * (high.y - low.y)) as i32).collect();
    let apart: Vec<Vec<_>> = ["H", "ל", "י", "x"].map(heights).into();
    assert_eq!(heights("H יל x"), apart.concat());
}

#[test]
fn arabic_letters_join() {
    assert_eq!(boxes(&text("سلم")), boxes(&text("\u{feb3}\u{fee0}\u{fee2}")));
}

#[test]
fn text_that_cannot_be_set_is_refused() {
    let alone = |words| Shape::set(words, &Font::bundled().unwrap(), &Installed::only(&[]));
    assert_refused(alone("a漢"), &["'漢'", "U+6F22", "DejaVu Sans"]);
    assert_refused(alone("a\u{1ab0}"), &["U+1AB0"]);
    for blank in ["", " \n\t", "\u{200b}"] {
        assert_refused(Shape::text(blank, None), &["nothing visible"]);
    }
    assert_refused(Shape::text(&"é".repeat(201), None), &["201", "200"]);
    assert_eq!(outlines(&text(&"é".repeat(200))).len(), 600);
}

#[test]
fn a_font_is_found_by_its_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("face.ttf");
    assert_refused(Shape::text("B", path.to_str()), &["face.ttf", "cannot be read"]);
    std::fs::write(&path, "not a font").unwrap();
    assert_refused(Shape::text("B", path.to_str()), &["face.ttf", "font"]);
    std::fs::write(&path, dejavu::sans::regular()).unwrap();
    assert_eq!(boxes(&Shape::text("B", path.to_str()).unwrap()), boxes(&text("B")));
}

#[test]
fn a_family_is_found_in_any_case_or_the_nearest_is_suggested() {
    assert_eq!(Installed::only(&[]).by_name("dejavu sans").unwrap().name, "DejaVu Sans");
    let installed = Installed::only(&[dejavu::serif::regular()]);
    let serif = installed.by_name("dejavu SERIF").unwrap();
    assert!(Shape::set("I", &serif, &installed).unwrap().half_size().x > 2.0 * text("I").half_size().x);
    assert_refused(installed.by_name("dejavu serf").map(drop), &["dejavu serf", "`DejaVu Serif`"]);
}

/// Controls, accents, both directions, joiners and direction marks.
const ODD_TEXT: &str = "[a-c1( \\x00-\\x1f\u{300}-\u{303}א-דا-ث\u{200b}-\u{200f}\u{2028}-\u{202e}]{0,8}";

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_damaged_font_never_panics(head in damage(any::<u8>(), 4), body in damage(any::<u8>(), 4000)) {
        let mut bytes = dejavu::sans::regular().to_vec();
        corrupt(&mut bytes[..400], &head);
        corrupt(&mut bytes, &body);
        assert_refused_or_usable(Font::parse("a.ttf", bytes, 0).and_then(|font| Shape::set("Bfi é\nسلم", &font, &Installed::only(&[]))));
    }

    #[test]
    fn odd_text_never_panics(words in ODD_TEXT) {
        assert_refused_or_usable(Shape::text(&words, None));
    }
}

#[test]
fn truetype_opentype_collections_and_variable_fonts_give_the_same_letter() {
    for name in ["bar.ttf", "bar.otf", "bar.ttc", "bar-variable.ttf"] {
        let shape = Shape::text("I", Some(&format!("{}/tests/formats/{name}", env!("CARGO_MANIFEST_DIR")))).unwrap();
        assert_near(shape.half_size(), [0.25, 0.5], 1e-5);
    }
}
