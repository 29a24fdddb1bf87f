//! Keelson's verdict on each kind of change, against what rustc reports.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Checkout, Repo};

struct Case {
    name: &'static str,
    lines: Vec<&'static str>,
}

impl Case {
    fn all() -> Vec<Case> {
        let cases = include_str!("cases.txt").split("\n== ").skip(1).map(str::lines);
        cases
            .map(|mut lines| Case { name: lines.next().unwrap().trim(), lines: lines.collect() })
            .collect()
    }

    fn text(&self, marks: &[char]) -> String {
        self.lines
            .iter()
            .filter_map(|it| it.strip_prefix(marks))
            .flat_map(|it| [it, "\n"])
            .collect()
    }

    fn api(&self) -> String {
        format!("upstream/src/{}.rs", self.name)
    }

    /// Each is a crate of its own, so that no error hides another.
    fn user(&self) -> String {
        format!("user/examples/{}.rs", self.name)
    }
}

const CHECK: &str = "check --workspace --all-targets --keep-going";

#[test]
fn every_kind_of_change_is_judged_as_rustc_judges_it() {
    let cases = Case::all();
    let repo = Repo::new("//- upstream/src/lib.rs crate\n//- user/src/lib.rs crate deps:upstream");
    for case in &cases {
        repo.append("upstream/src/lib.rs", &format!("pub mod {};\n", case.name));
        repo.write(&case.api(), case.text(&[' ', '-']));
        repo.write(
            &case.user(),
            format!(
                "#![allow(unused)]\n{}use upstream::{} as api;\nfn main() {{}}\n",
                case.text(&['>']),
                case.name
            ),
        );
    }
    repo.commit("Add the cases");
    repo.cargo(CHECK).succeeds();
    cases.iter().for_each(|case| repo.write(&case.api(), case.text(&[' ', '+'])));

    let (errors, impact) = (error_lines(&repo), repo.findings("impact"));
    repo.keelson("break declare all --why 'Every kind at once'").succeeds();
    let due = repo.check().of("upstream-break");
    let mut disagreements = Vec::new();
    for case in &cases {
        let rejected: BTreeSet<u32> =
            errors.iter().filter(|(path, _)| *path == case.user()).map(|&(_, line)| line).collect();
        let changes: Vec<_> = impact
            .iter()
            .filter(|it| *it.locations[0].path == case.api())
            .map(|it| &it.message)
            .collect();
        let sites = || due.iter().flat_map(|it| &it.locations).filter(|it| *it.path == case.user());
        let marked: BTreeSet<u32> = sites().map(|it| it.line).collect();
        if changes.is_empty() != rejected.is_empty() || marked != rejected {
            disagreements
                .push(format!("{}: rustc {rejected:?}, marked {marked:?}, {changes:?}", case.name));
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");

    let output = repo.sharing_target().keelson(&format!("cargo {CHECK}")).exits(101).output();
    let errors = output.split("\nerror").filter(|it| it.contains("--> user/examples"));
    let unexplained: Vec<_> = errors.filter(|it| !it.contains("Every kind at once")).collect();
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
}

#[test]
fn a_removed_feature_breaks_the_manifest_that_asks_for_it() {
    let repo = Repo::new("//- upstream/src/lib.rs crate\n//- user/src/lib.rs crate deps:upstream");
    repo.append("upstream/Cargo.toml", "[features]\nfast = []\n");
    repo.replace("user/Cargo.toml", " }", ", features = [\"fast\"] }");
    repo.commit("Add a feature");
    repo.cargo("check").succeeds();

    repo.replace("upstream/Cargo.toml", "fast = []", "quick = []");
    repo.cargo("check").fails().says("fast");
    let places: Vec<_> =
        repo.findings("impact").single().locations.iter().map(ToString::to_string).collect();
    assert_eq!(places, ["upstream/Cargo.toml:1", "user/Cargo.toml:7"]);
}

#[test]
fn names_resolve_across_renamed_inherited_and_development_dependencies() {
    let repo = Repo::new(
        r#"
        //- Cargo.toml
        [workspace]
        resolver = "3"
        members = ["low-level", "facade", "renamed", "tested", "old", "stranger"]
        [workspace.dependencies]
        low-level = { path = "low-level" }
        //- low-level/src/lib.rs crate
        mod io { pub fn open() {} }
        pub use io::*;
        //- facade/src/lib.rs crate
        pub mod prelude { pub use ::low_level::open as begin; }
        //- facade/Cargo.toml
        package = { name = "facade", edition = "2024" }
        dependencies.low-level.workspace = true
        //- renamed/src/lib.rs crate
        use front::prelude::*;
        mod inner { use super::*; fn f() { begin() } }
        //- renamed/Cargo.toml
        package = { name = "renamed", edition = "2024" }
        dependencies.front = { package = "facade", path = "../facade" }
        //- tested/src/lib.rs crate
        //- tested/tests/it.rs
        #[test] fn f() { assert!(vec![low_level::open()].len() == 1) }
        //- tested/Cargo.toml
        package = { name = "tested", edition = "2024" }
        dev-dependencies.low-level.workspace = true
        //- old/src/lib.rs crate deps:low-level edition:2015
        extern crate low_level as low;
        mod inner { fn f() { ::low::open() } }
        //- stranger/src/lib.rs crate
        mod low_level { pub fn open() {} }
        fn f() { low_level::open() }
        "#,
    );
    repo.cargo(CHECK).succeeds();
    repo.replace("low-level/src/lib.rs", "open()", "open(_: u8)");
    let sites: BTreeSet<_> = repo.findings("impact").single().locations[1..]
        .iter()
        .map(|it| (it.path.to_string(), it.line))
        .collect();
    let mut expected = error_lines(&repo);
    assert_eq!(expected.len(), 3);
    expected.insert(("facade/src/lib.rs".to_owned(), 1));
    assert_eq!(sites, expected);
}

fn error_lines(repo: &Checkout) -> BTreeSet<(String, u32)> {
    let output = repo.cargo(&format!("{CHECK} --message-format=json")).stdout;
    let messages =
        output.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()["message"].take());
    let place = |message: Value| {
        let span = message["spans"].as_array()?.iter().find(|it| it["is_primary"] == true)?;
        Some((span["file_name"].as_str()?.to_owned(), span["line_start"].as_u64()? as u32))
    };
    messages.filter(|it| it["level"] == "error").filter_map(place).collect()
}
