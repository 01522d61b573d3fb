//! Checks the source against the order of the modules in `docs/architecture.md`.

use std::path::{Path, PathBuf};

use crate::common::repo_path;

/// The files under `path`, except for tests.
fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        _ if path.file_stem().unwrap() == "tests" => Vec::new(),
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// The identifiers in `text`.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

#[test]
fn each_module_uses_only_those_listed_before_it() {
    let [page, root] =
        ["docs/architecture.md", "src/lib.rs"].map(|path| std::fs::read_to_string(repo_path(path)).unwrap());
    let table = page.split("## ").find(|section| section.starts_with("Modules")).unwrap();
    let order: Vec<_> =
        table.lines().filter_map(|line| line.strip_prefix("| `")?.split('|').next()).flat_map(words).collect();
    // A name at the crate's root is a module, or is exported from one.
    let rank = |name: &str| {
        let mut exports = root.lines().filter_map(|line| line.strip_prefix("pub use "));
        let module = exports.find(|line| words(line).any(|word| word == name)).and_then(|line| words(line).next());
        order.iter().position(|listed| *listed == module.unwrap_or(name))
    };
    let mut uses = 0;
    for path in sources(&repo_path("src")) {
        let relative = path.strip_prefix(repo_path("src")).unwrap();
        let top_level = Path::new(relative.iter().next().unwrap()).with_extension("");
        let module = top_level.to_str().unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        if ["lib", "bin", "fuzz", "testing"].contains(&module) {
            continue;
        }
        // Unit tests and comments may name any module.
        let before_tests = text.split("mod tests {").next().unwrap();
        let code: String = before_tests.lines().flat_map(|line| line.split("//").next()).collect();
        for rest in code.split("crate::").skip(1) {
            let names = rest.strip_prefix('{').map_or(words(rest).next(), |list| list.split('}').next());
            for name in words(names.unwrap()) {
                assert!(rank(name).unwrap() <= rank(module).expect(module), "{} uses {name}", path.display());
                uses += 1;
            }
        }
    }
    assert!(uses > 100);
}
