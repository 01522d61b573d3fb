//! Runs the manual's commands at small sizes, and checks its scenes and links.

use flockfield::rule::RuleKind;

use crate::common::{Folder, repo_path};

/// Each flag that sets a size, and the small value that the tests give it.
const SMALL_SIZES: [(&str, &str); 10] = [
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

/// The arguments of a command from the manual, with small sizes. A command that would open a window becomes `run`.
fn small_arguments(line: &str) -> Vec<String> {
    let without_comment = line.split(" #").next().unwrap();
    let without_redirect = without_comment.split(" >").next().unwrap();
    // Every second piece lies between quotes, and is one argument.
    let pieces = without_redirect.split('"').zip([false, true].into_iter().cycle());
    let mut words: Vec<_> = pieces
        .flat_map(|(piece, is_quoted)| if is_quoted { vec![piece] } else { piece.split_whitespace().collect() })
        .skip(1)
        .map(str::to_owned)
        .collect();
    if !words.first().is_some_and(|first| COMMANDS.contains(&&**first)) {
        if words.is_empty() {
            words.push("boids".to_owned());
        }
        words.insert(0, "run".to_owned());
    }
    // These flags are added if they are missing, because their defaults are too large.
    let required = match &*words[0] {
        "run" => &["--steps", "--size"][..],
        "record-viewer" => &["--frames", "--size"],
        "train" => &["--steps"],
        "bench" | "compare" => &["--steps", "--particles"],
        "discover" => &["--steps", "--particles", "--keep"],
        _ => &[],
    };
    if words.starts_with(&["train", "grow"].map(str::to_owned)) {
        return words.into_iter().chain(["--steps=2", "--particles=32", "--hidden=4"].map(str::to_owned)).collect();
    }
    for (flag, size) in SMALL_SIZES {
        match words.iter().position(|word| word == flag) {
            Some(place) => words[place + 1] = size.to_owned(),
            None if required.contains(&flag) => words.extend([flag, size].map(str::to_owned)),
            None => {}
        }
    }
    words
}

/// Runs the commands of one page in order, and returns how many there were.
///
/// A TOML or WGSL block whose first line is a comment with a file name is first written to that file.
fn run_page(page: &str) -> usize {
    let folder = Folder::empty().copy_from_repo(&["tests/formats/mohr.zip"]);
    let mut commands = 0;
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        let name = text.lines().next().unwrap_or_default().trim_start_matches(['#', '/', ' ']);
        if name.ends_with(&format!(".{language}")) {
            // The recipes are for a GPU.
            std::fs::write(folder.path(name), text.replace("count = 200000", "count = 2000")).unwrap();
        }
        if language == "toml" {
            flockfield::Scene::parse(text).unwrap_or_else(|error| panic!("{error} in\n{text}"));
        }
        for line in text.replace("\\\n", "").lines().filter(|line| language == "sh" && line.starts_with("flockfield")) {
            let output = folder.command("").args(small_arguments(line)).output().unwrap();
            assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
            commands += 1;
        }
    }
    commands
}

/// The path and the text of the README and of each page in `docs/`.
fn pages() -> Vec<(std::path::PathBuf, String)> {
    let paths =
        repo_path("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()).chain([repo_path("README.md")]);
    paths.filter(|path| path.is_file()).map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_command_runs_and_every_scene_parses() {
    let commands: usize = pages().iter().map(|(_, page)| run_page(page)).sum();
    assert!(commands > 30);
}

#[test]
fn every_link_resolves_and_every_rule_key_and_scene_is_named() {
    let pages = pages();
    for (path, page) in &pages {
        let targets = page
            .split("](")
            .skip(1)
            .map(|rest| rest.split([')', '#']).next().unwrap())
            .filter(|target| !target.contains("://"));
        for target in targets {
            assert!(path.with_file_name(target).exists(), "{target} in {}", path.display());
        }
    }
    let all: String = pages.into_iter().map(|(_, page)| page).collect();
    let is_named = |name: &str| all.contains(&format!("`{name}`"));
    let folder = Folder::empty();
    let rules_page = std::fs::read_to_string(repo_path("docs/rules.md")).unwrap();
    for name in RuleKind::ALL.iter().map(|kind| kind.name()) {
        assert!(rules_page.contains(&format!("`{name}`")), "docs/rules.md does not name `{name}`");
    }
    let scenes = flockfield::Scene::built_in_names().map(|name| (name, name.to_owned()));
    // A user's rule needs its source, so only the built-in scenes cover it.
    let rules = RuleKind::ALL.iter().filter(|&&kind| kind != RuleKind::Wgsl);
    let rules = rules.map(|kind| (kind.name(), format!("flocks --set rule.kind={}", kind.name())));
    for (name, scene) in scenes.chain(rules) {
        assert!(is_named(name), "{name}");
        let keys = folder.run_json(&format!("info {scene}"));
        // A scene chooses the names of its own sliders and attributes.
        let is_own = |key: &str| match key.split_once('.') {
            Some(("rule", name)) => keys.get(format!("sliders.{name}")).is_some(),
            parts => matches!(parts, Some(("sliders" | "attributes", _))),
        };
        for key in keys.as_object().unwrap().keys().filter(|key| !is_own(key)) {
            let without_table = key.rsplit('.').next().unwrap();
            assert!(is_named(key) || is_named(without_table), "{key}");
        }
    }
}
