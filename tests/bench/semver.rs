//! `impact` on the test crates of cargo-semver-checks, against what its own lints expect of them.

use std::{collections::BTreeSet, fs, path::Path};

use anyhow::{Context, Result};

use crate::support::{Repo, files_below};

/// A lint is about a removal or a signature if its name has one of these.
const WANTED: &[&str] = &[
    "_missing",
    "_removed_associated",
    "no_longer_exported",
    "parameter_count",
    "receiver",
    "_unit",
    "return_value",
    "unsafe_added",
    "const_removed",
    "generic",
    "changed_kind",
    "changed_type",
    "to_plain_struct",
    "changed_abi",
];
/// These are about a minor change, or about symbols and documentation.
const UNWANTED: &[&str] = &["exported_function", "pub_api_sealed", "discriminant"];

/// One result of a lint: its crate, and the names on the way to its item.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Expected {
    krate: String,
    lint: String,
    names: Vec<String>,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let source = Path::new(arguments.first().context("name a checkout of cargo-semver-checks")?);
    let major = expected(source)?;
    let reported = impact(&source.join("test_crates"))?;

    let is_about = |expected: &Expected, (krate, path, _): &(String, Vec<String>, String)| {
        // A change to a type stands for one to its members, and the other way round.
        *krate == expected.krate && path.iter().zip(&expected.names).all(|(a, b)| a == b)
    };
    let is_wanted = |it: &&Expected| {
        WANTED.iter().any(|part| it.lint.contains(part))
            && !UNWANTED.iter().any(|part| it.lint.contains(part))
    };
    let wanted: Vec<_> = major.iter().filter(is_wanted).collect();
    let missed: Vec<_> =
        wanted.iter().filter(|it| !reported.iter().any(|other| is_about(it, other))).collect();
    let extra: Vec<_> =
        reported.iter().filter(|it| !major.iter().any(|other| is_about(other, it))).collect();
    println!(
        "removals and signature changes found: {} of {}",
        wanted.len() - missed.len(),
        wanted.len()
    );
    println!(
        "reported, where no lint asks for a major version: {} of {}",
        extra.len(),
        reported.len()
    );
    if arguments.iter().any(|it| it == "--list") {
        missed
            .iter()
            .for_each(|it| println!("missed: {} {} {}", it.lint, it.krate, it.names.join("::")));
        extra.iter().for_each(|(.., text)| println!("extra: {text}"));
    }
    Ok(())
}

/// Each change's crate, its path within the crate, and its message.
fn impact(crates: &Path) -> Result<Vec<(String, Vec<String>, String)>> {
    let repo = Repo::new("//- Cargo.toml\n[workspace]\nresolver = \"2\"\n");
    let mut folders: Vec<_> =
        fs::read_dir(crates)?.map(|it| Ok(it?.path())).collect::<Result<_>>()?;
    folders
        .retain(|it| ["old", "new"].iter().all(|side| it.join(side).join("Cargo.toml").exists()));
    for side in ["old", "new"] {
        repo.commit("Before");
        repo.git("rm --quiet -r .");
        for folder in &folders {
            let name = folder.file_name().unwrap_or_default().display();
            for file in files_below(&folder.join(side)) {
                repo.write(
                    &format!("{name}/{}", file.strip_prefix(folder.join(side))?.display()),
                    fs::read(&file)?,
                );
            }
        }
    }
    let describe = |finding: &keelson_model::Finding| {
        let krate = finding.locations[0].path.split('/').next()?.to_owned();
        let mut quoted = finding.message.split('`').skip(1).step_by(2);
        let (first, path) = (quoted.clone().next()?, quoted.find(|it| it.contains("::")));
        let path = path.map_or(vec![first.to_owned()], |it| {
            it.split("::").skip(1).map(str::to_owned).collect()
        });
        Some((krate, path, finding.full_message().replace('\n', " | ")))
    };
    Ok(repo.findings("impact").iter().filter_map(describe).collect())
}

/// The results of the lints that ask for a major version.
fn expected(source: &Path) -> Result<BTreeSet<Expected>> {
    let mut all = BTreeSet::new();
    for snapshot in files_below(&source.join("test_outputs/query_execution")) {
        let lint = snapshot.file_stem().unwrap_or_default().display().to_string();
        if !fs::read_to_string(source.join(format!("src/lints/{lint}.ron")))?
            .contains("required_update: Major")
        {
            continue;
        }
        for section in fs::read_to_string(&snapshot)?.split("\"./test_crates/").skip(1) {
            let (krate, results) = section.split_once('/').context("a snapshot names no crate")?;
            let results = results.split("\n    {\n").skip(1);
            all.extend(results.map(|it| Expected {
                krate: krate.to_owned(),
                lint: lint.clone(),
                names: names(it),
            }));
        }
    }
    Ok(all)
}

fn names(result: &str) -> Vec<String> {
    let value = |key: &str| {
        Some(result.split_once(&format!("\"{key}\": String(\""))?.1.split('"').next()?.to_owned())
    };
    let path = result.split_once("\"path\": List([").and_then(|(_, rest)| rest.split("])").next());
    let mut names: Vec<_> =
        path.unwrap_or_default().split('"').skip(3).step_by(2).map(str::to_owned).collect();
    if names.is_empty() {
        names.extend(["name", "macro_name", "feature_name"].into_iter().find_map(value));
    }
    let members =
        ["variant_name", "field_name", "method_name", "associated_constant", "associated_type"];
    names.extend(members.into_iter().filter_map(value));
    names
}
