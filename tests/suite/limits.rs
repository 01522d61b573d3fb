//! Tests of inputs that exceed the limits in `docs/limits.md`, and of large inputs that stay within them.

use std::fmt::Write as _;
use std::io::Write;

use crate::common::Folder;

#[test]
fn a_huge_file_is_refused_without_being_read() {
    let folder = Folder::empty();
    for name in ["huge.toml", "huge.wgsl", "huge.safetensors", "huge.svg", "huge.jpg", "huge.ttf"] {
        std::fs::File::create(folder.path(name)).unwrap().set_len(1 << 30).unwrap();
    }
    for (arguments, message) in [
        ("run huge.toml", "huge.toml: it is over the limit of 16 MiB"),
        ("run flocks --set rule.kind=wgsl --set rule.file=huge.wgsl", "huge.wgsl: it is over the limit of 16 MiB"),
        ("run word --set rule.weights=huge.safetensors", "huge.safetensors: it is over the limit of 16 MiB"),
        ("train field --svg huge.svg -o w", "huge.svg: it is over the limit of 32 MiB"),
        ("train field --image huge.jpg -o w", "huge.jpg: it is over the limit of 512 MiB"),
        ("train field --text a --font huge.ttf -o w", "huge.ttf: it is over the limit of 512 MiB"),
    ] {
        folder.assert_fails(arguments, 2, message);
    }
}

#[test]
fn deep_nesting_and_too_many_cues_are_refused() {
    let folder = Folder::with_files(&[
        ("deep.toml", &format!("seed = {}", "[".repeat(100_000))),
        ("cues.toml", &format!("seed = 1\n{}", "[[cue]]\nstep = 1\nset = { view.zoom = 2 }\n".repeat(33_000))),
        ("deep.wgsl", &format!("fn act(me: Particle) -> Vector {{ return {}; }}", "(".repeat(100_000))),
        (
            "deep.svg",
            &format!("<svg xmlns='http://www.w3.org/2000/svg'>{}{}</svg>", "<g>".repeat(9999), "</g>".repeat(9999)),
        ),
    ]);
    folder.assert_fails("info deep.toml", 2, "deep.toml:1:");
    folder.assert_fails("info cues.toml", 2, "cues.toml:98306:1: a scene has at most 32768 cues");
    folder.assert_fails("run flocks --set rule.kind=wgsl --set rule.file=deep.wgsl", 2, "deep.wgsl");
    folder.assert_fails("train field --svg deep.svg -o w", 2, "deep.svg");
}

#[test]
fn a_zip_that_states_a_huge_or_wrong_size_is_refused() {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("matrix.tsv", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(&[b'0'; 0x1234]).unwrap();
    let bytes = zip.finish().unwrap().into_inner();
    let folder = Folder::empty();
    for (stated, message) in [(0x7000_0000_u32, "over the limit of 1 GiB"), (9, "this zip cannot be read")] {
        // Overwrite the size of the entry wherever the zip states it.
        let mut forged = bytes.clone();
        for at in (0..bytes.len() - 4).filter(|&at| bytes[at..].starts_with(&0x1234_u32.to_le_bytes())) {
            forged[at..at + 4].copy_from_slice(&stated.to_le_bytes());
        }
        std::fs::write(folder.path("save.zip"), forged).unwrap();
        folder.assert_fails("info save.zip", 2, message);
    }
}

#[test]
fn short_lived_tracks_share_columns_and_huge_gaps_are_refused() {
    let mut table = "frame,id,x,y\n".to_owned();
    for (frame, lane) in (0..10_000).flat_map(|frame| [(frame, 0), (frame, 1)]) {
        writeln!(table, "{frame},{},{},{lane}.5", frame / 5 * 2 + lane, f64::from(frame % 5) / 4.0).unwrap();
    }
    let scene = "particles.count = 1\nbeside = { kind = 'tracks', tracks = 'tracks.csv' }";
    let folder = Folder::with_files(&[("tracks.csv", &table), ("replay.toml", scene)]);
    folder.run("run replay.toml --steps 1 --save run.flock");
    // Each frame takes four columns of two floats. A column for each id would take 320 MB in all.
    assert!((320_000..330_000).contains(&folder.read("run.flock").len()));
    std::fs::write(folder.path("tracks.csv"), "frame,id,x,y\n0,0,1,1\n1,0,1,1\n100000000,0,1,1").unwrap();
    folder.assert_fails("run replay.toml", 2, "more than the limit of 4194304 positions");
}

#[test]
fn the_most_cues_may_all_overlap_on_one_key() {
    let cue = |index| format!("[[cue]]\nstep = {index}\nover = 100000\nset.rule.cohesion = {}\n", index % 50);
    let text = "particles.count = 1\n".to_owned() + &(0..4096).map(cue).collect::<String>();
    let mut simulation = crate::common::simulation(&text);
    simulation.run(3).unwrap();
    let cohesion = simulation.get("rule.cohesion").unwrap().as_number().unwrap();
    assert!(cohesion < 16.0 && cohesion > 15.99, "{cohesion}");
}

#[test]
fn long_lists_are_refused_with_their_limits() {
    let sliders: String = (0..20_000).map(|index| format!("s{index} = [0, 1]\n")).collect();
    let folder = Folder::with_files(&[
        ("sliders.toml", &format!("rule = {{ kind = 'wgsl', source = '' }}\n[sliders]\n{sliders}")),
        ("list.toml", &format!("rule.matrix = [{}]", "1,".repeat(8_000_000))),
    ]);
    folder.assert_fails("info sliders.toml", 2, "the limit of 16000 sliders");
    folder.assert_fails("info list.toml", 2, "list.toml:1:2000013: a scene is over the limit of 1,000,000 values");
    let values = vec!["1"; 10_001].join(",");
    folder.assert_fails(
        &format!("sweep boids --key rule.cohesion -o o --values {values}"),
        2,
        "the limit of 10000 values",
    );
}

#[test]
fn a_link_with_deep_lists_is_refused_with_the_limit() {
    use base64::Engine;
    // It is not deflated, and its first key is a list in a list in a list.
    let mut bytes = vec![0, 0, 3, 1, 3, 1, 3, 1, 0];
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    let link = format!("ff1-{}", base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(bytes));
    assert!(flockfield::Scene::from_link(&link).unwrap_err().to_string().contains("the limit of 2 deep"));
}

#[cfg(unix)]
#[test]
fn a_pipe_that_never_ends_is_refused() {
    let folder = Folder::empty();
    let pipe = folder.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let writer = std::thread::spawn(move || {
        std::io::copy(&mut std::io::repeat(b'1'), &mut std::fs::File::create(pipe).unwrap())
    });
    folder.assert_fails(
        "train rule --tracks pipe --radius 1 --fps 1 -o w",
        2,
        "pipe: it is over the limit of 512 MiB for a pipe",
    );
    assert!(writer.join().unwrap().is_err());
}
