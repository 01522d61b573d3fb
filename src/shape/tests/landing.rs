use kurbo::{Line, ParamCurveNearest, Point};

use super::*;

fn percentile(mut distances: Vec<f32>) -> f32 {
    distances.sort_by(f32::total_cmp);
    100.0 * distances[(distances.len() * 95).div_ceil(100) - 1]
}

#[test]
fn scores_match_a_brute_force_search() {
    let shape = text("g&");
    let mut points = scattered(400, &mut Mulberry32::new(5));
    points[0] = Vec2::new(300.0, -200.0);
    let wide = |point: Vec2| Point::new(point.x.into(), point.y.into());
    let miss = |point: &Vec2| {
        let segments = outlines(&shape).into_iter().flat_map(Contour::segments);
        let squares = segments.map(|[from, to]| Line::new(wide(from), wide(to)).nearest(wide(*point), 0.0).distance_sq);
        squares.fold(f64::INFINITY, f64::min).sqrt() as f32
    };
    let gap = |probe: &Vec2| points.iter().map(|point| point.distance(*probe)).fold(f32::INFINITY, f32::min);
    let misses: Vec<_> = points.iter().map(miss).collect();
    let landing = shape.landing(&points, false);
    assert!((landing.mean - misses.iter().sum::<f32>() / 4.0).abs() < 0.01);
    assert!((landing.p95 - percentile(misses)).abs() < 0.01);
    assert!((landing.coverage - percentile(shape.outline_points(20_000).iter().map(gap).collect())).abs() < 0.1);
}

#[test]
fn curves_are_flattened_within_a_ten_thousandth() {
    let parabola = line("M-1 1Q0 -3 1 1");
    let points: Vec<_> = (-500..=500).map(|x| x as f32 / 500.0).map(|x| Vec2::new(x, 2.0 * x * x - 1.0)).collect();
    assert!(parabola.landing(&points, false).p95 < 0.01);
}

#[test]
fn a_fill_counts_its_inside_but_not_its_holes() {
    let frame = svg(r#"<path d="M0 0H40V40H0z M10 10V30H30V10z"/>"#).unwrap();
    let mean = |x, fill| frame.landing(&[Vec2::new(x, 0.0)], fill).mean;
    assert_eq!([mean(0.75, true), mean(0.75, false), mean(0.0, true), mean(2.0, true)], [0.0, 25.0, 50.0, 100.0]);
    let targets: Vec<_> = frame.pair(&filled()).unwrap().pairs.iter().map(|pair| pair.target).collect();
    let landing = frame.landing(&targets, true);
    assert!(landing.mean < 1e-4 && landing.coverage < 3.5, "{landing:?}");
    assert!(frame.landing(&frame.outline_points(3000), true).coverage > 20.0);
}

#[test]
fn a_cloud_is_scored_by_its_points() {
    let cloud = Shape::points("cloud", &[[-1.0, 0.0], [1.0, 0.0]]).unwrap();
    assert_eq!(cloud.landing(&[Vec2::new(3.0, 0.0)], false), Landing { mean: 100.0, p95: 100.0, coverage: 700.0 });
}

#[test]
fn non_finite_points_are_infinitely_far() {
    let shape = text("O");
    let lost = [Vec2::NAN, Vec2::new(f32::INFINITY, 0.0), Vec2::new(f32::NAN, 0.0), Vec2::MAX];
    let worst = Landing { mean: f32::INFINITY, p95: f32::INFINITY, coverage: f32::INFINITY };
    for fill in [false, true] {
        assert_eq!([shape.landing(&[], fill), shape.landing(&lost, fill)], [worst; 2]);
        let landing = shape.landing(&[&shape.outline_points(1000), &lost[..]].concat(), fill);
        assert!(landing.mean == f32::INFINITY && landing.p95 < 1e-3 && landing.coverage < 10.0);
    }
}
