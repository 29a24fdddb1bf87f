//! How `duplicates`, `check` and `similar` do on the files in `tests/labels`.

pub(crate) mod sheet;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, bail};
use keelson_model::Finding;

use self::sheet::{Row, Sheet, path_and_line};
use crate::support::Checkout;

/// How many rows of each label are reported once all of the code has landed.
pub(crate) fn settled(arguments: &[String]) -> Result<()> {
    with_rows(arguments, |clone, rows| {
        for command in ["duplicates", "duplicates --include-weak"] {
            let findings = clone.findings(command);
            let largest = findings.iter().map(|it| it.locations.len()).max().unwrap_or(0);
            println!("{command}: {} findings, the largest of {largest} items", findings.len());
            tally(rows, |row| is_listed(row, &findings));
        }
    })
}

/// How many are reported to a worker who writes the last item of a row, which the base lacks.
pub(crate) fn writing(arguments: &[String]) -> Result<()> {
    with_rows(arguments, |clone, rows| {
        let mut editor = clone.lsp();
        let mut cut = |row: &Row| {
            let place = row.places.last()?;
            let item = sheet::compare(&mut editor, place, Some(place)).pop()?;
            let (path, line) = path_and_line(place);
            let text = clone.read(path);
            let lines: Vec<_> = text.lines().collect();
            let is_boundary = |it: &&str| it.trim().is_empty() || it.ends_with(['{', '}', ';']);
            let start = lines[..line - 1].iter().rposition(is_boundary).map_or(0, |at| at + 1);
            Some((path.to_owned(), start..item.locations[0].end_line as usize))
        };
        let cuts: Vec<_> = rows.iter().map(&mut cut).collect();
        editor.shutdown();

        let originals: BTreeMap<_, _> =
            cuts.iter().flatten().map(|(path, _)| (path, clone.read(path))).collect();
        // Blank lines stand in for an item, so that every label keeps its line.
        let with_only = |path: &String, kept: Option<usize>| -> String {
            let others = cuts.iter().enumerate().filter(|&(at, _)| Some(at) != kept);
            let gone: Vec<_> = others.flat_map(|it| it.1).filter(|it| it.0 == *path).collect();
            let is_gone = |at: usize| gone.iter().any(|(_, lines)| lines.contains(&at));
            let lines = originals[path].split_inclusive('\n').enumerate();
            lines.map(|(at, line)| if is_gone(at) { "\n" } else { line }).collect()
        };
        originals.keys().for_each(|path| clone.write(path, with_only(path, None)));
        // A partial clone lacks the blobs that it has not checked out.
        clone.git("add --update");
        let tree = clone.git("write-tree --missing-ok");
        let commit = clone.git(&format!("commit-tree -p HEAD -m Cut {}", tree.trim()));
        clone.git(&format!("update-ref HEAD {}", commit.trim()));

        let (worker, mut at) = (clone.worktree("worker").served(), 0..);
        tally(rows, |row| {
            let at = at.next().unwrap_or_default();
            let Some((path, _)) = &cuts[at] else { return false };
            worker.write(path, with_only(path, Some(at)));
            let findings = worker.findings("check --changed").of("split-brain");
            worker.write(path, with_only(path, None));
            is_listed(row, &findings)
        });
    })
}

/// How many questions have one of their answers in the top five.
pub(crate) fn questions(arguments: &[String]) -> Result<()> {
    with_rows(arguments, |clone, rows| {
        let served = clone.served();
        let is_answered = |row: &&Row| {
            let question = row.label.replace('\'', r#"'"'"'"#);
            let reply = served.json(&format!("similar --limit 5 -- '{question}'"));
            let mut matches = reply["matches"].as_array().into_iter().flatten();
            matches.any(|it| {
                let place = format!("{}:{}", it["path"].as_str().unwrap_or_default(), it["line"]);
                row.places.contains(&place)
            })
        };
        println!("{} of {} answered", rows.iter().filter(is_answered).count(), rows.len());
    })
}

fn is_listed(row: &Row, findings: &[Finding]) -> bool {
    let has = |finding: &Finding, place: &String| {
        let (path, line) = path_and_line(place);
        finding.locations.iter().any(|it| it.line as usize == line && it.path.as_str() == path)
    };
    findings.iter().any(|finding| row.places.iter().all(|place| has(finding, place)))
}

fn tally(rows: &[Row], mut is_reported: impl FnMut(&Row) -> bool) {
    let mut tallies = BTreeMap::<&str, (usize, usize)>::new();
    for row in rows {
        let (reported, labelled) = tallies.entry(&row.label).or_default();
        *reported += usize::from(is_reported(row));
        *labelled += 1;
    }
    for (label, (reported, labelled)) in tallies {
        println!("  {label}: {reported} of {labelled} reported");
    }
}

fn with_rows(arguments: &[String], measure: impl FnOnce(&Checkout, &[Row])) -> Result<()> {
    let [source, labels] = arguments else { bail!("name a repository and its labels") };
    let sheet = Sheet::read(Path::new(labels))?;
    sheet.with_clone(Path::new(source), |clone| measure(clone, &sheet.rows))
}
