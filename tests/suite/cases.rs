//! Compares one step with the expected results in `tests/cases`, which were computed over all pairs in float64.

use std::path::Path;

use flockfield::Scene;

use crate::common::{Folder, parse_csv};

#[test]
fn one_step_matches_every_reference_case() {
    let cases: Vec<_> =
        Path::new("tests/cases").canonicalize().unwrap().read_dir().unwrap().map(|case| case.unwrap().path()).collect();
    assert_eq!(cases.len(), 9);
    for case in cases {
        let folder = Folder::empty();
        let scene = case.join("scene.toml");
        assert!(folder.command("run --steps 1 --state-out out.csv").arg(&scene).output().unwrap().status.success());
        let (header, found) = parse_csv(&folder.read("out.csv"));
        let (expected_header, expected) = parse_csv(&std::fs::read(case.join("expected.csv")).unwrap());
        assert_eq!(header, expected_header);
        assert_eq!(found.len(), expected.len());

        let scene = Scene::open(scene).unwrap();
        let size = scene.get("world.size").unwrap().as_list().unwrap();
        let axes = size.len();
        let width = size[0].as_number().unwrap();
        let speed = |row: &Vec<f64>| row[1 + axes..][..axes].iter().map(|v| v * v).sum::<f64>().sqrt();
        let fastest = expected.iter().map(speed).fold(0.0, f64::max);
        // The columns are the id, the position, the velocity and the type.
        let tolerances = [vec![0.0], vec![1e-5 * width; axes], vec![1e-4 * fastest; axes], vec![0.0]].concat();
        for (found, expected) in found.iter().zip(&expected) {
            let agrees = (0..found.len()).all(|column| (found[column] - expected[column]).abs() <= tolerances[column]);
            assert!(agrees, "{}: {found:?} is not {expected:?}", case.display());
        }
    }
}
