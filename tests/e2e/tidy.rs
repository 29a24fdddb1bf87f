//! The rules for Keelson's own source that rustfmt and Clippy do not know.

use std::{fs, path::PathBuf};

use toml::de::DeTable;

use crate::support::{files_below, project_root};

const MAX_LINES: usize = 500;

/// Each crate's folder and name. A crate depends only on those above it.
pub(crate) const LAYERS: &[(&str, &str)] = &[
    ("crates/records", "keelson-records"),
    ("macros", "keelson-macros"),
    ("crates/model", "keelson-model"),
    ("crates/coord", "keelson-coord"),
    ("crates/index", "keelson-index"),
    ("crates/merge", "keelson-merge"),
    ("analyzers", "keelson-analyzers"),
    ("crates/workspace", "keelson-workspace"),
    ("crates/exec", "keelson-exec"),
    ("crates/ledger", "keelson-ledger"),
    ("crates/engine", "keelson-engine"),
    ("crates/swarm", "keelson-swarm"),
    ("lsp-server", "keelson-lsp"),
    ("crates/cli", "keelson"),
];

/// Crates that only some may use. Front ends reach analysis and state through the engine.
const CONFINED: &[(&str, &[&str])] = &[
    ("keelson-coord", &["keelson-analyzers", "keelson-ledger", "keelson-engine", "keelson-swarm"]),
    ("keelson-index", &["keelson-merge", "keelson-analyzers", "keelson-engine"]),
    ("keelson-analyzers", &["keelson-engine"]),
    ("keelson-workspace", &["keelson-exec", "keelson-engine", "keelson-swarm"]),
    ("keelson-ledger", &["keelson-engine", "keelson-swarm"]),
    ("ra_ap_parser", &["keelson-index"]),
    ("gix", &["keelson-workspace"]),
    ("rusqlite", &["keelson-ledger"]),
    ("tokio-postgres", &["keelson-ledger"]),
    ("tower-lsp-server", &["keelson-lsp"]),
];

#[test]
fn every_module_has_a_header() {
    assert_no_source(|text| !text.starts_with("//! "), "start these with a `//!` header");
}

#[test]
fn no_file_is_too_long() {
    assert_no_source(|text| text.lines().count() > MAX_LINES, "split these long files");
}

#[test]
fn crates_keep_to_their_layers() {
    for (at, &(folder, name)) in LAYERS.iter().enumerate() {
        let text = fs::read_to_string(project_root().join(folder).join("Cargo.toml")).unwrap();
        let manifest = DeTable::parse(&text).unwrap().into_inner();
        let dependencies = manifest["dependencies"].get_ref().as_table().unwrap();
        for used in dependencies.keys().map(|key| key.get_ref().as_ref()) {
            let is_above = LAYERS[..at].iter().any(|it| it.1 == used);
            let is_confined = CONFINED.iter().any(|it| it.0 == used && !it.1.contains(&name));
            let is_allowed = !is_confined && (is_above || !used.starts_with("keelson"));
            assert!(is_allowed, "{name} may not depend on {used}: see docs/architecture.md");
        }
    }
}

#[test]
fn every_crate_has_a_layer() {
    for entry in fs::read_dir(project_root().join("crates")).unwrap() {
        let folder = entry.unwrap().path();
        assert!(LAYERS.iter().any(|it| folder.ends_with(it.0)), "{folder:?} is not in `LAYERS`");
    }
}

#[track_caller]
fn assert_no_source(is_wrong: impl Fn(&str) -> bool, advice: &str) {
    let folders = LAYERS.iter().map(|it| it.0).chain(["tests", "fuzz/readers", "fuzz/targets"]);
    let is_source = |path: &PathBuf| {
        let inside = path.strip_prefix(project_root()).unwrap();
        let is_data = inside.iter().any(|part| part == "fixtures");
        path.extension().is_some_and(|it| it == "rs") && !is_data
    };
    let sources = folders.flat_map(|it| files_below(&project_root().join(it))).filter(is_source);
    let wrong: Vec<_> = sources.filter(|it| is_wrong(&fs::read_to_string(it).unwrap())).collect();
    assert!(wrong.is_empty(), "{advice}: {wrong:#?}");
}
