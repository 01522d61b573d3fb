//! Tests that tracks, matrices and weights are read in the many forms that people save them in.

use std::path::Path;

use half::{bf16, f16};

use crate::Particle;
use crate::formats::tracks::{self, TrackedIds, Tracks};
use crate::formats::{table, weights};
use crate::io::Output;
use crate::nn::RuleModel;
use crate::nn::interaction::{Interaction, NeighbourInput};
use crate::testing::small_field;

#[test]
fn a_matrix_is_read_however_it_is_written() {
    for text in [
        "0.5\t-1\n0\t0.25\n",
        "0.5,-1\n0,0.25",
        "0.5, -1\n\n0, .25\n",
        "0,5;-1\n0;0,25",
        "0.5,,-1\n0,,0.25",
        "0,5 -1\n0 0,25",
        "[[0.5, -1], [0, 0.25]]",
        "[\n  [ 0.5,-1.0],\n  [ 0.0, 0.25],\n]",
        "My matrix 2\n# rows are drawn to columns\n0.5 \u{2212}1\n0 2.5e-1",
        "\tred\tblue\nred\t0.5\t-1\nblue\t0\t0.25",
    ] {
        assert_eq!(
            table::numbers(Path::new("m"), text).map_err(|error| error.to_string()),
            Ok(vec![vec![0.5, -1.0], vec![0.0, 0.25]]),
            "{text:?}"
        );
    }
    for (text, message) in [
        ("1 2\n3 x", "m:2: an entry is `x`"),
        ("1 nan", "is NaN"),
        ("1,000;2\n3;4", "may mark decimals or thousands"),
        ("a 1 2\n3 4", "m:1: this row starts with a word"),
        ("O.5 1 2\n3 4 5", "m:1: this row starts with a word"),
        ("1,,2\n,3,4", "m:2: this row and the first have empty cells"),
    ] {
        assert!(table::numbers(Path::new("m"), text).unwrap_err().to_string().contains(message), "{text:?}");
    }
}

#[test]
fn a_matrix_may_number_its_rows_and_columns() {
    for text in [",0,1\n0,0,1\n1,1,2", "1 2\n0 1\n1 2", "1;0;1\n2;1;2", "0,1\n1,2"] {
        let matrix = crate::rule::life::Matrix::from_rows(&table::numbers(Path::new("m"), text).unwrap()).unwrap();
        assert_eq!(matrix.entries, [0.0, 1.0, 1.0, 2.0], "{text:?}");
    }
}

#[test]
fn a_rule_that_was_rounded_to_16_bits_gives_nearly_the_same_forces() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/rule-1.safetensors");
    let RuleModel::Spline(rule) = weights::rule::read(&path).unwrap() else { panic!("it should be a spline") };
    let roundings: [fn(f32) -> f32; 2] = [|x| half::f16::from_f32(x).to_f32(), |x| half::bf16::from_f32(x).to_f32()];
    for round in roundings {
        let rounded =
            Interaction { weights: rule.weights.iter().map(|group| group.map(round)).collect(), ..rule.clone() };
        assert!(rounded.knots().array_windows().any(|[before, after]| before == after));
        let bytes = weights::rule::to_bytes(&RuleModel::Spline(rounded));
        let Ok(RuleModel::Spline(read)) = weights::rule::from_bytes(&path, &bytes) else { panic!("it should open") };
        for q in [0.03, 0.1, 0.24, 0.26, 0.5, 0.9] {
            let other = [NeighbourInput { offset: q * glam::Vec3::X, ..Default::default() }];
            let [found, expected] = [&read, &rule].map(|rule| rule.evaluate(glam::Vec3::Y, 0, &other));
            assert!(found.distance(expected) < 0.05 * expected.length(), "{q}: {found} {expected}");
        }
    }
}

#[test]
fn a_table_of_tracks_may_have_gaps_and_any_order_and_errors_give_the_cause() {
    let read = |text: &str| {
        tracks::from_bytes(Path::new("t.csv"), text.as_bytes(), &Default::default()).map(|import| import.recording)
    };
    let recording =
        read("Fish\nY\tx\tID\tframe\npx\tpx\t\t-\n1\t2\t9\t7\n3\t4\t5\t5\n\t\t9\t5\n\t\t9\t6\nnan\t1\t5\t7").unwrap();
    let present: Vec<_> = recording
        .positions
        .iter()
        .enumerate()
        .filter(|(_, position)| !position.is_nan())
        .map(|(index, position)| (index, position.x))
        .collect();
    assert_eq!((recording.axes, recording.frames(), present), (2, 3, vec![(0, 4.0), (5, 2.0)]));
    for (rows, message) in [
        ("0,1,0,0\n0,1,1,1", "t.csv:3: id 1 is in frame 0 on line 2 too"),
        ("0.5,1,0,0", "`frame` is 0.5"),
        ("0,1,0,0\n1,1,0,0\n9e12,1,0,0", "more than the limit of"),
        ("0,1,0,0", "three frames"),
    ] {
        assert!(read(&format!("frame,id,x,y\n{rows}")).unwrap_err().to_string().contains(message), "{rows}");
    }
}

#[test]
fn an_empty_frame_separates_two_particles_that_share_a_column() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.npy");
    let mut written = Tracks::begin(Output::create(&path).unwrap(), 4, TrackedIds::Pool(1), 2).unwrap();
    for id in [0, 1, 1, 2] {
        written.add(&[Particle::new(id, [id as f32; 3])]).unwrap();
    }
    written.finish().unwrap();
    let recording = tracks::from_array(&path, &std::fs::read(&path).unwrap()).unwrap();
    let xs: Vec<_> = recording.positions.iter().map(|position| position.x).collect();
    assert_eq!(format!("{xs:?}"), "[0.0, NaN, NaN, 1.0, NaN, 1.0, 2.0, NaN]");
}

#[test]
fn weights_are_read_from_every_float_type() {
    use safetensors::{Dtype, SafeTensors, tensor::TensorView};

    let field = small_field(1);
    let bytes = weights::field::to_bytes(&field);
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors();
    let metadata = SafeTensors::read_metadata(&bytes).unwrap().1.metadata().clone();
    for (dtype, tolerance) in [(Dtype::F16, 3e-4), (Dtype::BF16, 2e-3), (Dtype::F64, 0.0)] {
        let convert = |float: f32| match dtype {
            Dtype::F16 => f16::from_f32(float).to_le_bytes().to_vec(),
            Dtype::BF16 => bf16::from_f32(float).to_le_bytes().to_vec(),
            _ => f64::from(float).to_le_bytes().to_vec(),
        };
        let data: Vec<Vec<_>> = tensors
            .iter()
            .map(|(_, view)| bytemuck::pod_collect_to_vec(view.data()).into_iter().flat_map(convert).collect())
            .collect();
        let views = tensors
            .iter()
            .zip(&data)
            .map(|((name, view), data)| (name, TensorView::new(dtype, view.shape().to_vec(), data).unwrap()));
        let read =
            weights::field::from_bytes(Path::new("w"), &safetensors::serialize(views, metadata.clone()).unwrap())
                .unwrap();
        assert!(
            read.network.parameters.iter().zip(&field.network.parameters).all(|(a, b)| (a - b).abs() <= tolerance),
            "{dtype:?}"
        );
    }
}

#[test]
fn a_row_that_starts_with_a_spreadsheet_error_is_not_a_comment() {
    for cell in ["#N/D", "#DIV/0!", "#NAME?", "#WERT!"] {
        let text = format!("x,y,id,frame\n#NOTE\n{cell},1,0,0\n1,1,0,1");
        let error =
            tracks::from_bytes(Path::new("t.csv"), text.as_bytes(), &Default::default()).unwrap_err().to_string();
        assert!(error.contains("t.csv:3") && error.contains(cell), "{error}");
        let error = table::numbers(Path::new("m"), &format!("{cell},1\n0,1")).unwrap_err().to_string();
        assert!(error.contains("m:1") && error.contains(cell), "{error}");
    }
}
