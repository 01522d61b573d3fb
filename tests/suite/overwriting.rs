//! No output replaces an input or another output, and what people pass on holds none of their paths.

use crate::common::{Folder, parse_csv};

const SCENE: &str = "particles.count = 20\nrule.kind = 'boids'";
const READS: &str = "the command reads this file";

fn folder() -> Folder {
    let beside = "particles.from = 'start.csv'\nbeside = { kind = 'tracks', tracks = 'clean-tracks.csv' }";
    let files = [
        ("c.toml", SCENE),
        ("scene", SCENE),
        ("beside.toml", beside),
        ("start.csv", "x,y\n1,1"),
        ("o/runs.csv", "x,y\n1,1"),
    ];
    Folder::with_files(&files).copy_from_repo(&["tests/inputs/clean-tracks.csv", "tests/formats/rule-1.safetensors"])
}

#[test]
fn every_command_refuses_to_replace_its_inputs() {
    let folder = folder();
    folder.run("run beside.toml --steps 0 --save a.flock --size 8x8 --png f-00001.png");
    std::fs::write(folder.path("o/find-01.toml"), "rule.kind = 'life'").unwrap();
    let contents = || {
        ["c.toml", "scene", "clean-tracks.csv", "o/runs.csv", "rule-1.safetensors", "f-00001.png"]
            .map(|name| folder.read(name))
    };
    let before = contents();
    for command in [
        "compare c.toml --weights rule-1.safetensors --png c.toml",
        "compare c.toml --weights rule-1.safetensors --png o/../rule-1.safetensors",
        "run scene --png scene",
        "run scene --trace ./scene",
        "run beside.toml --state-out clean-tracks.csv",
        "run beside.toml --stats-out start.csv",
        "run --resume a.flock --state-out clean-tracks.csv",
        "run --resume a.flock --trace a.flock",
        "run f-00001.png --video f.png",
        "sweep c.toml --set particles.from=o/runs.csv --key rule.cohesion --values 1,2 -o o",
        "discover o/find-01.toml --candidates 2 -o o",
        "train rule --scene c.toml --set rule.kind=learned --set rule.weights=rule-1.safetensors -o rule-1.safetensors",
        "train field --points start.csv -o o/../start.csv",
    ] {
        let output = folder.command(command).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(2) && (stderr.contains(READS) || stderr.contains("of another")),
            "{command}: {stderr}"
        );
    }
    assert!(contents() == before);
    folder.run("run beside.toml --steps 1 --state-out o/../start.csv");
    assert_eq!(parse_csv(&folder.read("start.csv")).0, "id,x,y,vx,vy,type");
}

#[test]
fn two_outputs_cannot_reach_one_file_by_different_paths() {
    let folder = folder();
    for outputs in ["--state-out x.csv --stats-out o/../x.csv", "--video f.png --png o/../f-00003.png"] {
        folder.assert_fails(&format!("run c.toml {outputs}"), 2, "two outputs cannot go to one file");
    }
}

#[test]
fn a_percent_sign_in_a_name_is_not_a_frame_number() {
    let folder = Folder::with_files(&[("c.toml", SCENE)]);
    for name in ["50%done.png", "9%_%03dx.png", "n%d.png"] {
        folder.run(&format!("run c.toml --steps 1 --size 8x8 --video {name}"));
    }
    assert_eq!(folder.file_names(), ["50%done-00000.png", "9%_000x.png", "c.toml", "n0.png"]);
}

#[cfg(unix)]
#[test]
fn outputs_go_through_links_and_pipes() {
    let folder = folder();
    let link = |target: &str, name: &str| std::os::unix::fs::symlink(target, folder.path(name)).unwrap();
    link("o/new.csv", "dangling.csv");
    link("gone/new.csv", "nowhere.csv");
    link("loop.csv", "loop.csv");
    link("clean-tracks.csv", "alias.csv");
    folder.assert_fails("run c.toml --state-out dangling.csv --stats-out o/new.csv", 2, "two outputs");
    folder.assert_fails("run c.toml --state-out nowhere.csv", 2, "its folder does not exist");
    folder.assert_fails("run c.toml --state-out loop.csv", 2, "form a loop");
    folder.assert_fails("run beside.toml --state-out alias.csv", 2, READS);
    folder.run("run c.toml --steps 1 --state-out dangling.csv");
    assert!(["dangling.csv", "nowhere.csv", "loop.csv"].iter().all(|name| folder.path(name).is_symlink()));

    assert!(std::process::Command::new("mkfifo").arg(folder.path("pipe")).status().unwrap().success());
    link("pipe", "piped.csv");
    let pipe = folder.path("pipe");
    let reader = std::thread::spawn(move || std::fs::read(pipe).unwrap());
    folder.run("run c.toml --steps 1 --state-out piped.csv");
    assert_eq!(reader.join().unwrap(), folder.read("o/new.csv"));
}

#[test]
fn pictures_and_snapshots_have_relative_paths_and_move_with_their_files() {
    let scene = "particles.count = 20\nrule = { kind = 'learned', weights = 'rule-1.safetensors' }
        cue = [{ step = 2, set.rule.weights = 'rule-1.safetensors' }]";
    let folder = Folder::with_files(&[("a/in/s.toml", scene), ("a/out/keep", "")])
        .copy_from_repo(&["tests/formats/rule-1.safetensors"]);
    std::fs::rename(folder.path("rule-1.safetensors"), folder.path("a/in/rule-1.safetensors")).unwrap();
    let mut run = folder.command("run --steps 1 --size 8x8 --png a/out/a.png --save a/out/a.flock --video a/out/f.png");
    assert!(run.arg(folder.path("a/in/s.toml")).status().unwrap().success());
    let private = folder.path("").file_name().unwrap().to_string_lossy().into_owned();
    for name in ["a.png", "a.flock", "f-00000.png"] {
        let text = String::from_utf8_lossy(&folder.read(&format!("a/out/{name}"))).into_owned();
        assert!(text.contains("\"../in/rule-1.safetensors\"") && !text.contains(&private), "{name}");
    }
    std::fs::rename(folder.path("a"), folder.path("b")).unwrap();
    folder.run("run b/out/a.png --steps 1");
    let resumed = folder.run("run --resume b/out/a.flock --steps 3");
    assert!(!String::from_utf8_lossy(&resumed.stderr).contains("cannot be read"));
}
