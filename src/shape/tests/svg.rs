use std::io::Write;

use super::*;

const SQUARE: &str = r#"<rect width="10" height="10"/>"#;

#[test]
fn transforms_and_use_are_applied_with_y_up() {
    let shape = svg(r##"<defs><rect id="a" width="10" height="5"/></defs>
        <g transform="translate(3 4) scale(2)">
          <use xlink:href="#a"/><use href="#a" transform="translate(40) rotate(90)"/>
        </g>"##);
    let [flat, upright] = boxes(&shape.unwrap())[..] else { panic!("expected two contours") };
    assert_near(flat.0, [-2.0, 0.0], 1e-5);
    assert_near(flat.1, [-1.0, 0.5], 1e-5);
    assert_near(upright.0, [1.5, -0.5], 1e-5);
    assert_near(upright.1, [2.0, 0.5], 1e-5);
}

#[test]
fn arcs_are_round() {
    for body in [r#"<path d="M10 50a40 40 0 0 0 80 0a40 40 0 0 0-80 0"/>"#, r#"<circle cx="9" cy="9" r="7"/>"#] {
        let points = svg(body).unwrap().outline_points(500);
        assert!(points.iter().all(|point| (point.length() - 1.0).abs() < 1e-3));
    }
}

#[test]
fn a_fill_closes_and_a_stroke_has_an_edge_on_each_side() {
    let closed = |body| outlines(&svg(body).unwrap()).iter().map(|contour| contour.is_closed()).collect::<Vec<_>>();
    assert_eq!(closed(r#"<path d="M5 5H19V19 M40 5h9v9z" fill="none" stroke="red"/>"#), [true; 3]);
    assert_eq!(closed(r#"<path d="M0 0H9V9"/>"#), [true]);
}

#[test]
fn invisible_elements_are_skipped() {
    let unseen = r#"<circle r="50" display="none"/><circle r="50" visibility="hidden"/><circle r="50" fill="none"/>
        <g opacity="0"><circle r="50"/></g><circle r="50" fill-opacity="0"/><path d="M0 0L90 70"/>
        <path d="M90 90z" stroke="red"/><text> </text><g style="display: none"><text>old</text></g>"#;
    let backdrop = r#"<rect width="100" height="100" fill="white"/>"#;
    assert_eq!(boxes(&svg(&format!("{backdrop}{SQUARE}{unseen}")).unwrap()), [(Vec2::NEG_ONE, Vec2::ONE)]);
    assert_refused(svg(unseen), &["art.svg", "nothing visible"]);
    assert!(svg(backdrop).is_ok());
}

#[test]
fn editors_headers_and_compression_are_understood() {
    let header = "\u{feff}<?xml version=\"1.0\"?>\r\n<!DOCTYPE svg PUBLIC \"-//W3C//DTD SVG 1.1//EN\" \"svg11.dtd\" \
        [<!ENTITY side \"10\">]>";
    let file = header.to_owned() + &page(r#"<style>.a{fill:red}</style><rect class="a" width="&side;" height="10"/>"#);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(file.as_bytes()).unwrap();
    let wide = file.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [packer.finish().unwrap(), wide, file.into_bytes()] {
        assert_near(Shape::svg("art.svg", &bytes).unwrap().half_size(), [1.0; 2], 1e-6);
    }
}

#[test]
fn text_and_broken_files_are_refused() {
    assert_refused(svg(&format!("{SQUARE}\n<text><tspan>Hi</tspan></text>")), &["art.svg:2", "convert text to paths"]);
    assert_refused(svg("<g>"), &["art.svg", "not a valid SVG"]);
    assert_refused(svg(&("<g>".repeat(100_000) + &"</g>".repeat(100_000))), &["art.svg"]);
}

#[test]
fn no_other_file_is_loaded() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.svg");
    std::fs::write(&other, page(r#"<circle id="a" r="9"/>"#)).unwrap();
    let links = format!(r#"<image href="{0}" width="50" height="50"/><use href="{0}#a"/>"#, other.display());
    assert_refused(svg(&links), &["nothing visible"]);
    let tree = crate::shape::svg::parse(&other, &page(&links)).unwrap();
    assert!(!format!("{tree:?}").contains("Image"));
}

proptest! {
    #![proptest_config(crate::testing::seeded(500))]

    #[test]
    fn a_damaged_svg_never_panics(damage in damage(prop::sample::select(&b"0123456789e-. zMaC"[..]), 5)) {
        let matrix = "1.500 0.200 -0.30 1.000 10.00 5";
        let path = "M10 10C20 1111 30 0 40.5 10A15 1000 0 1 0 9 9zq9 999 3 4";
        let mut parts = [matrix, path].concat().into_bytes();
        corrupt(&mut parts, &damage);
        let (matrix, path) = str::from_utf8(&parts).unwrap().split_at(matrix.len());
        let text = page(&format!(r#"<path transform="matrix({matrix})" d="{path}" stroke="red"/>"#));
        assert_refused_or_usable(Shape::svg_at("art.svg".as_ref(), text.as_bytes(), 2000.0));
    }

    #[test]
    fn damaged_markup_never_panics(damage in damage(any::<u8>(), 3)) {
        let mut bytes = page(r##"<g id="a"><circle r="5"/></g><use href="#a" x="20"/>"##).into_bytes();
        corrupt(&mut bytes, &damage);
        assert_refused_or_usable(Shape::svg_at("art.svg".as_ref(), &bytes, 2000.0));
    }
}

#[test]
fn inkscape_illustrator_and_figma_give_the_same_shape() {
    for file in [
        r##"<?xml version="1.0" standalone="no"?><svg width="210mm" height="297mm" viewBox="0 0 210 297" inkscape:version="1.3"
            xmlns="http://www.w3.org/2000/svg" xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape"
            xmlns:sodipodi="http://sodipodi.sourceforge.net/DTD/sodipodi-0.dtd"><sodipodi:namedview pagecolor="#fff"/>
            <g inkscape:groupmode="layer" transform="translate(-3,5)"><path style="fill:#f00;stroke:none" d="m 10,10 h 40 v 10 H 10 Z"/></g>
            <g inkscape:groupmode="layer" style="display:none"><circle r="90"/></g></svg>"##,
        r##"<?xml version="1.0" encoding="utf-8"?><!-- Generator: Adobe Illustrator --><!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN"
            "svg11.dtd" [<!ENTITY ns_ai "http://ns.adobe.com/AdobeIllustrator/10.0/">]><svg xmlns="http://www.w3.org/2000/svg"
            xmlns:i="&ns_ai;" x="0px" y="0px" viewBox="0 0 99 99" xml:space="preserve"><style type="text/css">.st0{fill:#E33;}.st1{fill:none;}
            </style><switch><foreignObject requiredExtensions="&ns_ai;" width="1" height="1"><i:aipgfRef/></foreignObject><g i:extraneous="self">
            <rect class="st1" width="99" height="99"/><polygon class="st0" points="0,0 80,0 80,20 0,20 "/></g></switch></svg>"##,
        r##"<svg width="24" height="24" viewBox="0 0 24 24" fill="none" xmlns="http://www.w3.org/2000/svg"><g clip-path="url(#clip0_1_2)">
            <path fill-rule="evenodd" clip-rule="evenodd" d="M2 2H22V7H2V2Z" fill="url(#paint0_linear_1_2)"/></g><defs>
            <linearGradient id="paint0_linear_1_2"><stop stop-color="red"/><stop offset="1"/></linearGradient>
            <clipPath id="clip0_1_2"><rect width="24" height="24" fill="white"/></clipPath></defs></svg>"##,
    ] {
        let shape = Shape::svg("f.svg", file.as_bytes()).unwrap();
        assert_eq!(outlines(&shape).len(), 1);
        assert_near(shape.half_size(), [2.0, 0.5], 1e-4);
    }
}

#[test]
fn a_huge_arc_is_refused_with_its_line_number() {
    for element in ["<path d='M0 0a1e99 1e99 0 1 0 8 0'/>", "<circle r='3e38px'/>", "<path d='M0-1e99A1 1 0 1 0 8 0'/>"]
    {
        let svg = format!("<svg xmlns='http://www.w3.org/2000/svg'>\n{element}</svg>");
        let error = crate::shape::Shape::svg("a.svg", svg.as_bytes()).unwrap_err().to_string();
        assert!(error.contains("a.svg:2") && error.contains("limit of 1e12"), "{error}");
    }
}

#[test]
fn a_deep_file_is_read_from_a_thread_with_a_small_stack() {
    let groups = ["<g opacity='0.99'>".repeat(1000), "</g>".repeat(1000)];
    let text = format!("<svg xmlns='http://www.w3.org/2000/svg'>{}<circle r='9'/>{}</svg>", groups[0], groups[1]);
    let read = move || Shape::svg("deep.svg", text.as_bytes()).map(drop);
    std::thread::Builder::new().stack_size(256 << 10).spawn(read).unwrap().join().unwrap().unwrap();
}
