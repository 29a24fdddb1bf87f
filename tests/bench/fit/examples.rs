//! Has the server measure every labelled pair, and some that nobody labelled.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, bail};
use keelson_model::request::{Likeness, Pair};

use crate::{
    labels::sheet::{Row, Sheet, compare},
    support::{Checkout, Client, project_root},
};

/// `held-out` is not among them.
const FOLDERS: [&str; 4] = ["classes", "pairs", "groups", "maintainer"];
/// Of each repository, so many lines that declare an item are drawn to give unlabelled pairs.
const DRAWN: usize = 300;

#[derive(Default)]
pub(super) struct Examples {
    /// For the score.
    pub(super) pairs: Vec<Example>,
    /// For the worth: the closest pair of each.
    pub(super) groups: Vec<Example>,
}

pub(super) struct Example {
    pub(super) repository: String,
    pub(super) label: String,
    pub(super) truth: f64,
    pub(super) weight: f64,
    pub(super) pair: Pair,
}

impl Examples {
    pub(super) fn collect(clones: &Path) -> Result<Examples> {
        let mut sheets = BTreeMap::<String, Vec<_>>::new();
        for folder in FOLDERS {
            for entry in fs::read_dir(project_root().join("tests/labels").join(folder))? {
                let path = entry?.path();
                let name = path.file_stem().context("a file has a name")?.to_string_lossy();
                sheets.entry(name.into()).or_default().push((folder, Sheet::read(&path)?));
            }
        }
        let mut examples = Examples::default();
        for (repository, sheets) in sheets {
            eprintln!("measuring {repository}");
            let mut measured = Vec::new();
            sheets[0].1.with_clone(&clones.join(&repository), |clone| {
                let mut editor = clone.lsp();
                for (folder, sheet) in &sheets {
                    let closest =
                        |row: &Row| Some((*folder, row.label.clone(), closest(&mut editor, row)?));
                    measured.extend(sheet.rows.iter().filter_map(closest));
                }
                let drawn = unlabelled(clone, &mut editor).into_iter();
                measured.extend(drawn.map(|pair| ("", "unlabelled".to_owned(), pair)));
                editor.shutdown();
            })?;
            for (folder, label, pair) in measured {
                let (truth, weight) = truth_and_weight(folder, &label)?;
                let list = match folder {
                    "groups" | "maintainer" => &mut examples.groups,
                    _ => &mut examples.pairs,
                };
                list.push(Example { repository: repository.clone(), label, truth, weight, pair });
            }
        }
        Ok(examples)
    }
}

fn truth_and_weight(folder: &str, label: &str) -> Result<(f64, f64)> {
    Ok(match (folder, label) {
        ("classes", "distinct") => (0.0, 2.0),
        ("classes", _) => (1.0, 1.0),
        // These verdicts mix whether two items do one job with whether that matters.
        ("pairs", "3") => (1.0, 0.1),
        ("pairs", "2") => (0.9, 0.1),
        ("pairs", "1") => (0.5, 0.1),
        ("pairs", "0") => (0.0, 0.1),
        ("groups", "3") => (1.0, 0.5),
        ("groups", "2") => (0.6, 0.5),
        ("groups", "1" | "0") => (0.0, 0.5),
        ("maintainer", "worth") => (1.0, 1.0),
        ("maintainer", "useless" | "wrong") => (0.0, 1.0),
        (_, "unlabelled") => (0.0, 0.009),
        _ => bail!("`{label}` is no label for `{folder}`"),
    })
}

fn closest(editor: &mut Client, row: &Row) -> Option<Pair> {
    let mut pairs = Vec::new();
    for (at, first) in row.places.iter().enumerate() {
        pairs.extend(row.places[..at].iter().flat_map(|it| compare(editor, it, Some(first))));
    }
    let mut closest = pairs.into_iter().max_by(|a, b| a.score.total_cmp(&b.score))?;
    // `compare` knows of no group.
    for measure in closest.measures.iter_mut().filter(|it| it.name == "more_twins") {
        measure.value = f32::from(row.places.len() > 2);
    }
    Some(closest)
}

/// Pairs that a scan compares, nearly all of which do different jobs. Without them, the fit would
/// know only the look-alikes that a labeller found hard.
fn unlabelled(clone: &Checkout, editor: &mut Client) -> Vec<Pair> {
    let found = clone.git(r"grep -nE '^ *(pub[^ ]* )?(async )?(fn|struct|enum) ' -- '*.rs'");
    let mut lines: Vec<_> = found.lines().collect();
    fastrand::Rng::with_seed(1).shuffle(&mut lines);
    let place = |line: &str| line.splitn(3, ':').take(2).collect::<Vec<_>>().join(":");
    let pairs = lines.into_iter().take(DRAWN).flat_map(|it| compare(editor, &place(it), None));
    pairs.filter(|it| it.verdict != Likeness::Twins).collect()
}
