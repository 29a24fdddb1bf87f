//! How `duplicates` and `similar` do on the files in `tests/labels`.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result, bail};

use crate::support::{Checkout, Repo};

/// How many rows of each verdict are reported.
pub(crate) fn verdicts(arguments: &[String]) -> Result<()> {
    with_rows(arguments, |clone, rows| {
        let findings = clone.findings("duplicates");
        let groups: Vec<Vec<_>> = findings
            .iter()
            .map(|it| it.locations.iter().map(|at| format!("{}:{}", at.path, at.line)).collect())
            .collect();
        let mut tallies = BTreeMap::<&str, (usize, usize)>::new();
        for (verdict, places) in rows {
            let has_all = |group: &Vec<String>| places.iter().all(|&it| group.contains(&it.into()));
            let (reported, labelled) = tallies.entry(verdict).or_default();
            *reported += usize::from(groups.iter().any(has_all));
            *labelled += 1;
        }
        for (verdict, (reported, labelled)) in tallies {
            println!("verdict {verdict}: {reported} of {labelled} reported");
        }
    })
}

/// How many questions have one of their answers in the top five.
pub(crate) fn questions(arguments: &[String]) -> Result<()> {
    with_rows(arguments, |clone, rows| {
        let served = clone.served();
        let is_answered = |(question, places): &&Row<'_>| {
            let question = question.replace('\'', r#"'"'"'"#);
            let reply = served.json(&format!("similar --limit 5 -- '{question}'"));
            let mut matches = reply["matches"].as_array().into_iter().flatten();
            matches.any(|it| {
                let place = format!("{}:{}", it["path"].as_str().unwrap_or_default(), it["line"]);
                places.contains(&&*place)
            })
        };
        println!("{} of {} answered", rows.iter().filter(is_answered).count(), rows.len());
    })
}

/// Its first column, and its places.
type Row<'a> = (&'a str, Vec<&'a str>);

/// Lends `measure` a clone at the labelled commit.
fn with_rows(arguments: &[String], measure: impl FnOnce(&Checkout, &[Row<'_>])) -> Result<()> {
    let [source, labels] = arguments else { bail!("name a repository and its labels") };
    let labels = fs::read_to_string(labels)?;
    let (heading, rows) = labels.split_once('\n').context("the labels are empty")?;
    let (_, commit) = heading.rsplit_once(' ').context("the first line names no commit")?;
    let rows = rows.lines().map(|row| {
        let (label, places) = row.split_once('\t').context("a row has no places")?;
        Ok((label, places.split('\t').collect()))
    });
    let rows: Vec<_> = rows.collect::<Result<_>>()?;

    let sandbox = Repo::without_git("//- notes.md\n");
    let clone = sandbox.beside("clone");
    let (from, to) = (fs::canonicalize(source)?, clone.root());
    let (from, to) = (from.display(), to.display());
    sandbox.git(&format!("clone --quiet --shared --no-checkout '{from}' '{to}'"));
    clone.git("remote remove origin");
    clone.git("sparse-checkout set --no-cone *.rs *.toml .gitignore");
    clone.git(&format!("checkout --quiet -B main {commit}"));
    measure(&clone, &rows);
    Ok(())
}
