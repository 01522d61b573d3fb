mod forms;

use std::path::Path;

use proptest::prelude::*;

use super::snapshot::Snapshot;
use super::state::{self, Expected};
use crate::engine::Progress;
use crate::io::Output;
use crate::io::decode;
use crate::particle::{Layout, ParticleTable};
use crate::{Particle, Result};

static LAYOUT_2D: Layout = Layout::plain(2);
const EXPECTED_2D: Expected<'_> = Expected { layout: &LAYOUT_2D, species: 3 };

fn read_csv(bytes: impl AsRef<[u8]>) -> Result<Vec<Particle>> {
    let path = Path::new("f.csv");
    state::read_csv(path, &decode(path, bytes.as_ref())?, EXPECTED_2D, "type").map(ParticleTable::into_particles)
}

fn two_particles() -> Vec<Particle> {
    let second = Particle { species: 2, velocity: [-0.125, 0.0, 0.0], ..Particle::new(7, [3.0, 4.0, 0.0]) };
    vec![Particle::new(0, [0.5, 1.25, 0.0]), second]
}

fn read_npy(header: &str, data: &[u8]) -> Result<Vec<Particle>> {
    let header = format!("{header:117}\n");
    state::read_npy(Path::new("f.npy"), &[b"\x93NUMPY\x01\0\x76\0", header.as_bytes(), data].concat(), EXPECTED_2D)
        .map(ParticleTable::into_particles)
}

#[test]
fn every_form_of_a_table_gives_the_same_particles() {
    let clean = "id,x,y,vx,vy,type\n0,0.5,1.25,0,0,0\n7,3,4,-0.125,0,2\n";
    let utf16 =
        |to_bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    let texts = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        clean.replace(',', "\t"),
        clean.replace(',', "   "),
        clean.replace(',', " , "),
        clean.replace(',', ";").replace('.', ","),
        format!("sep=,\nStart of x and y\n\n{}\n,,,\n# the end", clean.to_uppercase()),
        format!("# {clean}"),
        clean.replace("id,x,y", "id,x (m),Y [m]"),
        clean.replace("type\n", "type\n,m,m,m/s,m/s,\n"),
        "id,x,y,vx,vy,type\n0,0.5,1.25,0,,0\n7,3,4,-0.125,,2".to_owned(),
        "Note,TYPE,y,x,vx,Id\n\"a, b\",2.0,4,3,\u{2212}1.25e-1,7\n\n,0,\"1.25\",.5,0,0".to_owned(),
    ];
    let latin = [b"caf\xe9\n", clean.as_bytes()].concat();
    for bytes in
        texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes), latin])
    {
        assert_eq!(read_csv(&bytes).unwrap(), two_particles(), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_cause() {
    for (text, message) in [
        ("", "f.csv: no header names the columns x, y; the file is empty"),
        ("1,2\n3,4", "the file begins `1,2`"),
        ("x,y\n1,2\n\n\n3,four", "f.csv:5: `y` is `four`, which is not a number"),
        ("title\nx,y\n1", "f.csv:3: `y` is empty"),
        ("x,y\n1,5,2,5", "f.csv:2: this row has 4 values, but the header has 2 columns"),
        ("x,y\n1,nan", "`y` is NaN, which is not a finite"),
        ("x,y\n1,1e60", "not a finite 32-bit float"),
        ("x,y,X\n1,2,3", "f.csv:1: two columns are called `x`"),
        ("x,y,id\n1,2,5\n1,2,5", "f.csv:3: id 5 is on line 2 too"),
        ("x,y,type\n1,2,3", "`type` is 3, but must be a whole number from 0 to 2"),
        ("x,y,z\n1,2,3", "the world has 2 axes"),
        ("x;y\n1,234;2", "f.csv:2: the comma in `1,234` may mark decimals or thousands"),
        ("x;y\n1,5;2.500", "may mark decimals or thousands"),
        ("\0\0\0\0", "not a text file"),
    ] {
        let error = read_csv(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?} gave {error:?}");
    }
}

#[test]
fn npy_is_read_in_either_width_byte_order_and_memory_order() {
    let expected =
        [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]].into_iter().zip(0..).map(|([x, y], id)| Particle::new(id, [x, y, 0.0]));
    let rows = [1_u8, 2, 3, 4, 5, 6];
    let columns = [1_u8, 3, 5, 2, 4, 6];
    for (kind, fortran, data) in [
        ("<f4", "False", rows.map(|n| f32::from(n).to_le_bytes()).concat()),
        (">f8", "False", rows.map(|n| f64::from(n).to_be_bytes()).concat()),
        (">f4", "True", columns.map(|n| f32::from(n).to_be_bytes()).concat()),
        ("<i8", "True", columns.map(|n| i64::from(n).to_le_bytes()).concat()),
    ] {
        let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran}, 'shape': (3, 2), }}");
        assert_eq!(read_npy(&header, &data).unwrap(), expected.clone().collect::<Vec<_>>(), "{header}");
    }
}

#[test]
fn a_bad_npy_is_refused_with_its_cause() {
    for (kind, shape, message) in [
        ("|O", "(3,)", "pickled"),
        ("<f4", "(9, 2)", "cut short"),
        ("<f4", "(99999999999, 99999999999)", "f.npy: "),
        ("<f4", "(2, 3)", "its shape is [2, 3], but a state in 2D"),
        ("<c8", "(1, 2)", "not float32 or float64"),
    ] {
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': {shape}, }}");
        let error = read_npy(&header, &[0; 24]).unwrap_err().to_string();
        assert!(error.contains(message), "{header} gave {error:?}");
    }
}

#[test]
fn any_damage_to_a_snapshot_is_detected() {
    let progress = Progress { steps: 3, elapsed: 0.05, id_gap: 6, ..Progress::default() };
    let snapshot = Snapshot {
        origin: "f".to_owned(),
        rebirth_steps: vec![vec![0, 7]],
        scene: "seed = 1".into(),
        keys: "seed = 2".into(),
        progress,
        pool: crate::engine::Pool { next_id: 9, dropped: [1, 2].into(), ..Default::default() },
        states: vec![ParticleTable::new(EXPECTED_2D.layout, two_particles())],
        assets: vec![(*b"WGHT", vec![1, 2])],
    };
    let bytes = snapshot.encode_with(&snapshot.scene, &snapshot.keys);
    let path = Path::new("f");
    assert_eq!(Snapshot::from_bytes(path, &bytes).unwrap(), snapshot);
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 4;
        assert!(
            Snapshot::from_bytes(path, &flipped).is_err() && Snapshot::from_bytes(path, &bytes[..at]).is_err(),
            "{at}"
        );
    }
}

#[test]
fn an_unfinished_output_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept");
    Output::create(&path).unwrap().finish_with(b"old").unwrap();
    Output::create(&path).unwrap().write(|file| std::io::Write::write_all(file, &[0; 99_999])).unwrap();
    assert_eq!((std::fs::read(&path).unwrap(), folder.path().read_dir().unwrap().count()), (b"old".to_vec(), 1));
}

proptest! {
    #![proptest_config(crate::testing::seeded(100))]

    #[test]
    fn states_read_back_to_the_same_bits(rows in prop::collection::vec((any::<[f32; 6]>(), 0..256_u32), 0..20)) {
        let particle = |(([x, y, z, vx, vy, vz], species), id): (([f32; 6], u32), u32)| Particle { species, velocity: [vx, vy, vz], ..Particle::new(id, [x, y, z]) };
        let particles: Vec<_> = rows.into_iter().zip(0..).map(particle).collect();
        let folder = tempfile::tempdir().unwrap();
        for path in ["s.csv", "s.npy"].map(|name| folder.path().join(name)) {
            state::write(Output::create(&path).unwrap(), &ParticleTable::new(&Layout::plain(3), particles.clone())).unwrap();
            let read = state::read(&path, Expected { layout: &Layout::plain(3), species: 256 }).unwrap().into_particles();
            prop_assert_eq!(format!("{read:?}"), format!("{particles:?}"));
        }
    }

    #[test]
    fn junk_in_a_table_never_panics(body in "[-0-9xy.,;\"# \n\r\té]{0,40}") {
        let read = read_csv(format!("x,y\n{body}"));
        prop_assert!(read.map_or_else(|error| error.is_bad_input(), |all| all.iter().all(Particle::is_alive)));
    }
}
