//! Runs the manual's commands and scenes, made small.

use crate::common::{Folder, own};

/// Each flag that sets a size, and the size that it gets here.
const SMALL: [(&str, &str); 10] = [
    ("--frames", "2"),
    ("--steps", "2"),
    ("--burn-in", "2"),
    ("--every", "1"),
    ("--seeds", "2"),
    ("--candidates", "3"),
    ("--keep", "1"),
    ("--particles", "256"),
    ("--size", "32x18"),
    ("--values", "1,2"),
];
const COMMANDS: [&str; 11] =
    ["run", "record-viewer", "train", "compare", "discover", "sweep", "share", "new", "bench", "info", "completions"];

/// The command's words, with small sizes. One that would open a window is run without it.
fn shrunk(line: &str) -> Vec<String> {
    let pieces =
        line.split(" #").next().unwrap().split(" >").next().unwrap().split('"').zip([false, true].into_iter().cycle());
    let mut words: Vec<_> = pieces
        .flat_map(|(piece, is_quoted)| if is_quoted { vec![piece] } else { piece.split_whitespace().collect() })
        .skip(1)
        .map(str::to_owned)
        .collect();
    if !words.first().is_some_and(|first| COMMANDS.contains(&&**first)) {
        words.splice(..0, ["run", "boids"][..1 + usize::from(words.is_empty())].iter().map(|word| word.to_string()));
    }
    let also = match (&*words[0], words.get(1).map(String::as_str)) {
        ("run", _) => &["--steps", "--size"][..],
        ("record-viewer", _) => &["--frames", "--size"],
        ("train", _) => &["--steps"],
        ("bench" | "compare", _) => &["--steps", "--particles"],
        ("discover", _) => &["--steps", "--particles", "--keep"],
        _ => &[],
    };
    for (flag, size) in SMALL {
        match words.iter().position(|word| word == flag) {
            Some(place) => words[place + 1] = size.to_owned(),
            None if also.contains(&flag) => words.extend([flag, size].map(str::to_owned)),
            None => {}
        }
    }
    words
}

/// A block of TOML or WGSL whose first line is a comment with its name is a file. Gives how many
/// commands there were.
fn follow(page: &str) -> usize {
    let (folder, mut commands) = (Folder::with(&[]).and(&["tests/formats/mohr.zip"]), 0);
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        let name = text.lines().next().unwrap_or_default().trim_start_matches(['#', '/', ' ']);
        if name.ends_with(&format!(".{language}")) {
            std::fs::write(folder.path(name), text).unwrap();
        }
        if language == "toml" {
            flockfield::Scene::parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        }
        for line in text.replace("\\\n", "").lines().filter(|line| language == "sh" && line.starts_with("flockfield")) {
            let output = folder.command("").args(shrunk(line)).output().unwrap();
            assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
            commands += 1;
        }
    }
    commands
}

fn pages() -> Vec<(std::path::PathBuf, String)> {
    let paths = own("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([own("README.md")]);
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn its_commands_and_scenes_run() {
    assert!(pages().iter().map(|(_, page)| follow(page)).sum::<usize>() > 30);
}

#[test]
fn its_links_lead_somewhere_and_it_names_every_key_and_scene() {
    let pages = pages();
    for (path, page) in &pages {
        let targets = page
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
            .filter(|target| !target.contains("://"));
        targets.for_each(|target| assert!(path.with_file_name(target).exists(), "{target} in {}", path.display()));
    }
    let all: String = pages.into_iter().map(|(_, page)| page).collect();
    let folder = Folder::with(&[]);
    for name in flockfield::Scene::built_in_names() {
        assert!(all.contains(&format!("`{name}`")), "{name}");
        for key in folder.json(&format!("info {name}")).as_object().unwrap().keys() {
            assert!(
                [key, key.rsplit('.').next().unwrap()].iter().any(|name| all.contains(&format!("`{name}`"))),
                "{key}"
            );
        }
    }
}
