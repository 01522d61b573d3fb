use std::f32::consts::TAU;

use glam::Mat2;

use super::*;
use crate::shape::transport::match_exactly;

/// A source and its target.
type Endpoints = [Vec2; 2];

fn best(sources: &[Vec2], targets: &[Vec2]) -> Vec<Endpoints> {
    sources.iter().zip(match_exactly(sources, targets)).map(|(&source, index)| [source, targets[index]]).collect()
}

fn endpoints(pairing: &Pairing) -> Vec<Endpoints> {
    pairing.pairs.iter().map(|pair| [pair.source, pair.target]).collect()
}

fn cost(endpoints: &[Endpoints]) -> f32 {
    endpoints.iter().map(|[source, target]| source.distance_squared(*target)).sum::<f32>() / endpoints.len() as f32
}

#[test]
fn sources_and_shares_match_the_ellipses() {
    let cloud = Shape::points("cloud", bytemuck::cast_slice(&scattered(50, &mut Mulberry32::new(1)))).unwrap();
    for (shape, fill) in [(text("Bi."), false), (text("Bi."), true), (cloud, true)] {
        let sampling = Sampling { fill, ..filled() };
        let pairing = shape.pair(&sampling).unwrap();
        assert_eq!(pairing.pairs.len(), 3000);
        for pair in &pairing.pairs {
            let Ellipse { centre, axes, filled, .. } = pairing.ellipses[pair.part as usize];
            let source = centre + axes * (pair.radius * Vec2::new(pair.angle.cos(), pair.angle.sin()));
            assert_near(pair.source, source.into(), 1e-6);
            assert!((0.0..TAU).contains(&pair.angle) && filled == fill && (filled || pair.radius == 1.0));
        }
        for (part, ellipse) in pairing.ellipses.iter().enumerate() {
            let count = pairing.pairs.iter().filter(|pair| pair.part as usize == part).count();
            assert!(count >= 48 && ellipse.share == count as f32 / 3000.0);
        }
        assert_eq!(shape.pair(&sampling).unwrap(), pairing);
        assert_ne!(shape.pair(&Sampling { seed: 1, ..sampling }).unwrap(), pairing);
    }
}

#[test]
fn a_circle_pairs_with_itself_in_either_direction() {
    for transform in ["rotate(70)", "rotate(200) scale(1 -1)"] {
        let circle = svg(&format!(r#"<circle r="9" transform="translate(50 50) {transform}"/>"#)).unwrap();
        assert!(cost(&endpoints(&circle.pair(&Sampling::default()).unwrap())) < 1e-6);
        assert!(cost(&endpoints(&circle.pair(&filled()).unwrap())) < 4e-3);
    }
}

#[test]
fn no_phase_or_direction_gives_shorter_paths() {
    for letter in ["F", "S", "G"] {
        let pairing = text(letter).pair(&Sampling::default()).unwrap();
        let unaligned = text(letter).pair(&Sampling { align_phase: false, ..Sampling::default() }).unwrap();
        let aligned = cost(&endpoints(&pairing));
        assert!(aligned < 0.5 * cost(&endpoints(&unaligned)));
        for (phase, direction) in (0..64).flat_map(|phase| [(phase, 1.0), (phase, -1.0)]) {
            let turn = Mat2::from_scale_angle(Vec2::new(1.0, direction), TAU * phase as f32 / 64.0);
            let other = Ellipse { axes: unaligned.ellipses[0].axes * turn, ..unaligned.ellipses[0] };
            let turned: Vec<_> = pairing.pairs.iter().map(|pair| [other.point(pair.angle, 1.0), pair.target]).collect();
            assert!(aligned < 1.001 * cost(&turned));
        }
    }
}

#[test]
fn an_open_path_is_walked_there_and_back_and_has_no_interior() {
    let line = line("M0 5H80");
    let pairing = line.pair(&Sampling::default()).unwrap();
    for pair in &pairing.pairs {
        assert_near(pair.target, [4.0 - 16.0 * (pair.angle / TAU - 0.5).abs(), 0.0], 1e-4);
    }
    assert!(pairing.ellipses[0].axes.determinant().abs() > 0.01);
    assert_refused(line.pair(&filled()), &["art.svg", "no interior"]);
}

#[test]
fn counts_out_of_range_are_refused() {
    let dots = |count| {
        (0..count).map(|x| format!(r#"<circle cx="{}" cy="{}" r="0.3"/>"#, 1 + x % 64, 1 + x / 64)).collect::<String>()
    };
    assert_eq!(svg(&dots(1024)).unwrap().pair(&Sampling::default()).unwrap().ellipses.len(), 1024);
    assert_refused(svg(&dots(1025)).unwrap().pair(&Sampling::default()), &["1,025", "1,024"]);
    let pair = |pairs| text("B").pair(&Sampling { pairs, ..Sampling::default() });
    assert_eq!(pair(3).unwrap().pairs.len(), 3);
    assert_refused(pair(2), &["from 3 to 1,000,000"]);
    assert_refused(pair(usize::MAX), &["from 3 to 1,000,000"]);
}

#[test]
fn couplings_share_their_points_and_transport_is_cheaper_than_chance() {
    let [paired, independent, transport] =
        [Coupling::Paired, Coupling::Independent, Coupling::Transport].map(|coupling| {
            endpoints(&text("Fi").pair(&Sampling { coupling, pairs: 1000, ..Sampling::default() }).unwrap())
        });
    let sorted = |endpoints: &[Endpoints], end: usize| {
        let mut points: Vec<_> = endpoints.iter().map(|ends| ends[end].to_array().map(f32::to_bits)).collect();
        points.sort_unstable();
        points
    };
    for (other, end) in [(&independent, 0), (&independent, 1), (&transport, 0), (&transport, 1)] {
        assert_eq!(sorted(other, end), sorted(&paired, end));
    }
    assert!(cost(&transport) < 0.1 * cost(&independent));
}

#[test]
fn exact_matching_agrees_with_trying_every_order() {
    fn min_cost(sources: &[Vec2], targets: &mut [Vec2]) -> f32 {
        let Some((source, rest)) = sources.split_first() else { return 0.0 };
        let costs = (0..targets.len()).map(|_| {
            targets.rotate_left(1);
            source.distance_squared(targets[0]) + min_cost(rest, &mut targets[1..])
        });
        costs.fold(f32::INFINITY, f32::min)
    }
    let mut random = Mulberry32::new(3);
    for count in (1..=7).cycle().take(140) {
        let sources = scattered(count, &mut random);
        let mut targets = scattered(count, &mut random);
        targets[0] = targets[random.bits() as usize % count];
        let endpoints = best(&sources, &targets);
        assert!((cost(&endpoints) - min_cost(&sources, &mut targets) / count as f32).abs() < 1e-5);
    }
}

#[test]
fn the_matching_of_a_fill_is_nearly_optimal() {
    for letter in ["S", "B", "k"] {
        let found = endpoints(&text(letter).pair(&Sampling { pairs: 1501, ..filled() }).unwrap());
        let (sources, targets): (Vec<_>, Vec<_>) = found.iter().map(|&[source, target]| (source, target)).unzip();
        let excess = cost(&found) / cost(&best(&sources, &targets));
        assert!(excess < 1.02, "{letter}: {excess}");
    }
}

#[test]
fn a_fill_is_uniform_and_follows_its_rule() {
    let share_in_middle = |rule, inner| {
        let shape = svg(&format!(r#"<path fill-rule="{rule}" d="M0 0H40V40H0z M10 10{inner}z"/>"#)).unwrap();
        let pairing = shape.pair(&filled()).unwrap();
        assert_eq!(pairing.ellipses.len(), 1);
        pairing.pairs.iter().filter(|pair| pair.target.abs().max_element() < 0.4999).count() as f32 / 3000.0
    };
    assert_eq!(share_in_middle("evenodd", "H30V30H10"), 0.0);
    assert_eq!(share_in_middle("nonzero", "V30H30V10"), 0.0);
    assert!((share_in_middle("nonzero", "H30V30H10") - 0.25).abs() < 0.02);
}

#[test]
fn each_separate_piece_of_a_fill_has_an_ellipse_by_area() {
    let shares =
        |body| svg(body).unwrap().pair(&filled()).unwrap().ellipses.iter().map(|e| e.share).collect::<Vec<_>>();
    let island = shares(r#"<path fill-rule="evenodd" d="M0 0H50V50H0z M10 10H40V40H10z M15 15H35V35H15z"/>"#);
    assert!(island.len() == 2 && (island[1] - 0.2).abs() < 0.005, "{island:?}");
    assert_eq!(shares(r#"<circle r="9"/><circle cx="9" r="9"/>"#), [1.0]);
    assert_eq!(text("B8i").pair(&filled()).unwrap().ellipses.len(), 4);
}

#[test]
fn a_cloud_is_split_at_its_gaps_and_every_point_is_used() {
    let mut points = scattered(600, &mut Mulberry32::new(2));
    let parts = |points: &[Vec2]| {
        let shape = Shape::points("cloud", bytemuck::cast_slice(points)).unwrap();
        let pairing = shape.pair(&Sampling { fill: false, ..filled() }).unwrap();
        let mut targets: Vec<_> = pairing.pairs.iter().map(|pair| pair.target.to_array().map(f32::to_bits)).collect();
        targets.sort_unstable();
        targets.dedup();
        assert_eq!(targets.len(), points.len());
        pairing.ellipses.iter().map(|ellipse| (ellipse.share * 6.0).round() as u32).collect::<Vec<_>>()
    };
    assert_eq!(parts(&points), [6]);
    points[..200].iter_mut().for_each(|point| point.x += 4.0);
    points[0].y += 4.0;
    assert_eq!(parts(&points), [4, 2]);
    assert_eq!(parts(&points[..2]), [6]);
}
