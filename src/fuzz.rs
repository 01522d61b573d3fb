//! Fuzzes every file reader with mutated copies of valid samples. A reader must never panic, and whatever it accepts
//! must be usable. By default, each test runs a few seeded cases. `FUZZ_SECONDS=600 cargo test fuzz -- --test-threads
//! 12` runs each one for ten minutes.

use std::io::{Cursor, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::experiment::{Experiment, Results, Search, Sweep};
use crate::formats::snapshot::Snapshot;
use crate::formats::{state, table, tracks, weights};
use crate::nn::RuleModel;
use crate::particle::Layout;
use crate::random::Mulberry32;
use crate::rule::life::Matrix;
use crate::shape::Shape;
use crate::{Result, Scene, Simulation};

const MIN_CASES: u32 = 300;
/// The maximum number of inputs that are kept for further mutation.
const MAX_SAMPLES: usize = 200;
/// Byte strings that readers often treat specially. The first eight are numbers.
const TOKENS: [&[u8]; 24] = [
    b"0",
    b"-1",
    b"1e99",
    b"nan",
    b"inf",
    b"4294967295",
    b"18446744073709551615",
    b"1e-45",
    b"\n",
    b",",
    b";",
    b"\t",
    b"\"",
    b"[",
    b"]",
    b"[]",
    b"{}",
    b"=",
    b".",
    b"\xff\xff\xff\xff",
    b"\0\0\0\0",
    b"\0\0\x80\x7f",
    "é".as_bytes(),
    b"\xef\xbb\xbf",
];

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)).unwrap()
}

/// Makes one random change to `bytes`. The change may insert a piece of `donor`.
fn mutate(bytes: &mut Vec<u8>, donor: &[u8], random: &mut Mulberry32) {
    // Half of the changes go near the start, where the headers are.
    let reach = if random.unit() < 0.5 { bytes.len().min(600) } else { bytes.len() };
    let at = random.index(reach + 1);
    let token = TOKENS[random.index(TOKENS.len())];
    let end = (at + 1 + random.index(12)).min(bytes.len());
    let from = random.index(donor.len());
    let number = bytes[at..].iter().position(u8::is_ascii_digit).map(|skipped| at + skipped);
    match (random.index(8), number) {
        (0, _) if at < end => bytes[at] ^= 1 << random.index(8),
        (1, _) => drop(bytes.drain(at..end)),
        (2, _) => drop(bytes.splice(at..at, token.iter().copied())),
        (3, _) => bytes[at..].iter_mut().zip(token).for_each(|(byte, new)| *byte = *new),
        (4, _) => drop(bytes.splice(at..at, donor[from..].iter().copied().take(random.index(40)))),
        (5, Some(first)) => bytes[first] = b'0' + random.index(10) as u8,
        (6, Some(first)) => {
            let digits = bytes[first..].iter().take_while(|byte| b"0123456789.".contains(byte)).count();
            bytes.splice(first..first + digits, TOKENS[random.index(8)].iter().copied());
        }
        _ if random.unit() < 0.2 => bytes.truncate(at),
        _ => {}
    }
}

/// Calls `read` with mutated samples. Inputs that it accepts become samples too, so that mutations accumulate.
fn fuzz(mut samples: Vec<Vec<u8>>, read: impl Fn(&[u8]) -> Result<()>) {
    samples.iter().for_each(|sample| read(sample).unwrap());
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(seconds);
    let mut random = Mulberry32::new(seconds as u32);
    let originals = samples.len();
    let mut cases = 0;
    let mut accepted = 0;
    while cases < MIN_CASES || Instant::now() < end {
        // Every second case starts from an original sample.
        let candidates = if cases % 2 == 0 { originals } else { samples.len() };
        let mut bytes = samples[random.index(candidates)].clone();
        for _ in 0..=random.index(3) {
            let donor = &samples[random.index(originals)];
            mutate(&mut bytes, donor, &mut random);
        }
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| read(&bytes)));
        match outcome.unwrap_or_else(|_| panic!("case {cases}: {}", bytes[..bytes.len().min(3000)].escape_ascii())) {
            Err(error) => assert!(error.is_bad_input(), "{error} for {}", bytes.escape_ascii()),
            Ok(()) => {
                accepted += 1;
                if samples.len() < MAX_SAMPLES {
                    samples.push(bytes);
                } else {
                    samples[originals + random.index(MAX_SAMPLES - originals)] = bytes;
                }
            }
        }
        cases += 1;
    }
    println!("{}: {cases} cases, {accepted} accepted", std::thread::current().name().unwrap_or_default());
}

/// Appends a valid checksum, so that a mutated input gets past that check and reaches the parser.
fn checksummed(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

fn path() -> &'static Path {
    Path::new("fuzz")
}

#[test]
fn scenes() {
    let built_in = ["universe", "titles", "halos"].map(|name| Scene::built_in(name).unwrap().to_string().into_bytes());
    let samples =
        [sample("scene-1.toml"), sample("picture-1.png"), include_bytes!("../examples/rules/couzin.toml").to_vec()];
    fuzz([built_in, samples].concat(), |bytes| {
        let scene = Scene::from_bytes(path(), bytes)?;
        assert_eq!(Scene::parse(&scene.to_string()).unwrap(), scene);
        scene.scaled_down(10).map(drop)
    });
}

#[test]
fn changes_on_the_command_line() {
    let scene = Scene::built_in("halos").unwrap();
    let samples = [
        "rule.types=4",
        "world.size=1,2",
        "motion.dt=1/60",
        "rule.matrix=[[1,0],[0.5,1]]",
        "view.palette=\"#fff\",\"#000\"",
        "emitter.1.life=1,2",
        "particles.counts=1,2,3",
    ];
    fuzz(samples.map(Vec::from).into(), |bytes| {
        let changes = Vec::from_iter(Scene::parse_change(&String::from_utf8_lossy(bytes)));
        scene.changed(&changes).map(drop).map_err(|error| scene.error(error))
    });
}

#[test]
fn links() {
    let links = String::from_utf8(sample("link-1.txt")).unwrap() + &Scene::built_in("halos").unwrap().link().unwrap();
    let packed = links
        .lines()
        .map(|link| URL_SAFE_NO_PAD.decode(&link[4..]).unwrap())
        .map(|bytes| bytes[..bytes.len() - 4].to_vec());
    fuzz(packed.collect(), |bytes| {
        Scene::from_link(&format!("ff1-{}", URL_SAFE_NO_PAD.encode(checksummed(bytes)))).map(drop)
    });
}

#[test]
fn snapshots() {
    let gpu = crate::testing::noop_gpu();
    let samples = ["life", "beside", "tracks", "wgsl"].map(|kind| sample(&format!("{kind}-1.flock")));
    fuzz(samples.map(|bytes| bytes[..bytes.len() - 4].to_vec()).into(), |bytes| {
        Simulation::from_snapshot(&gpu, &Snapshot::from_bytes(path(), &checksummed(bytes))?).map(drop)
    });
}

#[test]
fn states() {
    let layout = Layout::plain(2).with(crate::particle::Attribute::LIFETIME);
    let expected = state::Expected { layout: &layout, species: 3 };
    fuzz(vec![sample("state.csv"), sample("state.npy"), b"Title\nx (m);y;life\n1,5;2;0,5\n".into()], |bytes| {
        state::column_warning(path(), bytes, expected.layout);
        state::from_bytes(path(), bytes, expected)
            .map(|all| assert!(all.particles().iter().all(|particle| particle.is_alive() && particle.species < 3)))
    });
}

#[test]
fn recordings() {
    fuzz(vec![sample("tracks.npy"), b"frame,id,x,y\n0,1,0.5,0.5\n1,1,,\n2,1,0.6,0.5\n2,4,1,1\n".into()], |bytes| {
        tracks::from_bytes(path(), bytes, &Default::default()).map(|tracks::Import { recording, .. }| {
            assert_eq!(recording.frame(recording.frames() - 1).len(), recording.particles)
        })
    });
}

#[test]
fn matrices() {
    fuzz(vec![b"[[0.5, -1], [0, 0.25]]".into(), b"\ta\tb\na\t0,5\t1\nb\t1\t2\n".into()], |bytes| {
        table::numbers(path(), &String::from_utf8_lossy(bytes))
            .map(|rows| drop(Matrix::from_rows(&rows).map(|matrix| matrix.to_text())))
    });
}

#[test]
fn tom_mohr_saves() {
    let parts = b"x\ty\tvx\tvy\tcolor\n0.5\t0.5\t0\t0\t1\n~1\t0\n0.5\t1\n~boundaries = \"clamped\"\nradius = 0.1\nfriction = 0.9\nforce = 1\n";
    fuzz(vec![sample("mohr.zip"), parts.into()], |bytes| {
        // Mutating a zip mostly breaks its checksums, so the text sample is split at `~` and zipped here.
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        let texts = bytes.split(|&byte| byte == b'~');
        for (name, text) in ["particles.tsv", "matrix.tsv", "physics.toml"].into_iter().zip(texts) {
            zip.start_file(name, options).unwrap();
            zip.write_all(text).unwrap();
        }
        let bytes = if bytes.starts_with(b"PK") { bytes.to_vec() } else { zip.finish().unwrap().into_inner() };
        Scene::from_bytes(path(), &bytes)?;
        state::from_bytes(path(), &bytes, state::Expected { layout: &Layout::plain(2), species: 2 }).map(drop)
    });
}

#[test]
fn field_weights() {
    fuzz(vec![weights::field::to_bytes(&crate::testing::small_field(1))], |bytes| {
        weights::field::from_bytes(path(), bytes)
            .map(|field| assert!(!field.velocities(&[glam::Vec4::ZERO])[0].is_nan()))
    });
}

#[test]
fn organism_weights() {
    fuzz(vec![weights::grow::to_bytes(&crate::nn::Organism::seeded(64, 1, 0))], |bytes| {
        let organism = weights::grow::from_bytes(path(), bytes);
        organism.map(|organism| assert!(organism.network.parameters.iter().all(|weight| weight.is_finite())))
    });
}

#[test]
fn rule_weights() {
    fuzz(vec![sample("rule-1.safetensors")], |bytes| {
        weights::rule::from_bytes(path(), bytes).map(|rule| match rule {
            RuleModel::Spline(rule) => assert!(rule.packed().iter().all(|group| group.is_finite())),
            RuleModel::Perceptrons(rule) => assert!(rule.parameters().iter().all(|weight| weight.is_finite())),
        })
    });
}

#[test]
fn shards() {
    fuzz(vec![sample("shard-0-of-1.json")], |bytes| {
        let results = Results::from_bytes(path(), bytes)?;
        drop(Search::from_results(&results));
        let sweep = Sweep::from_results(&results)?;
        sweep.points(&results).and(sweep.runs_csv(&results)).map(drop)
    });
}

#[test]
fn svg_drawings() {
    let svg = br#"<svg xmlns="http://www.w3.org/2000/svg"><g transform="rotate(9)"><path d="M10 50a40 40 0 0 0 80 0C1 2 3 4 5 6z"/></g><circle r="7"/></svg>"#;
    fuzz(vec![svg.into()], |bytes| {
        Shape::svg_at(path(), bytes, 2000.0).map(|shape| assert!(shape.half_size().is_finite()))
    });
}
