//! How often `merge-file` and mergiraf reproduce what people committed, on the files that conflicted
//! in a repository's merges.

mod cases;
mod comparison;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

use self::cases::Case;
use crate::support::{Repo, Run};

#[derive(Default)]
struct Tally {
    files: usize,
    resolved: usize,
    reproduced: usize,
    unparsable: usize,
    with_lost_lines: usize,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (mergiraf, repositories) = arguments.split_first().context("name mergiraf's binary")?;
    let lists = arguments.iter().any(|it| it == "--list");
    let folder = Repo::without_git("");
    println!(
        "| Repository | Kind | Tool | Files | Resolved | As committed | Unparsable | Lost a line |"
    );
    for repository in repositories.iter().filter(|it| *it != "--list") {
        let mut tallies = BTreeMap::<_, Tally>::new();
        for case in cases::of(Path::new(repository))? {
            for (tool, result) in [
                ("keelson", keelson(&folder, &case)?),
                ("mergiraf", peer(&folder, mergiraf, &case)),
            ] {
                let verdict = judge(&case, result.as_deref());
                if lists {
                    println!("{tool} {} {}", verdict.label(), case.name);
                }
                for kind in ["all", case.kind()] {
                    tallies.entry((kind, tool)).or_default().add(&verdict);
                }
            }
        }
        for ((kind, tool), Tally { files, resolved, reproduced, unparsable, with_lost_lines }) in
            tallies
        {
            println!(
                "| {repository} | {kind} | {tool} | {files} | {resolved} | {reproduced} | {unparsable} | {with_lost_lines} |"
            );
        }
    }
    Ok(())
}

fn write_versions(folder: &Repo, case: &Case) {
    for (name, text) in [("base", &case.base), ("ours", &case.ours), ("theirs", &case.theirs)] {
        folder.write(name, text);
    }
}

fn keelson(folder: &Repo, case: &Case) -> Result<Option<String>> {
    write_versions(folder, case);
    let run = Run::of(folder.keelson_command("merge-file base ours theirs --path").arg(&case.path));
    anyhow::ensure!(matches!(run.code, Some(0 | 1)), "{}: {run}", case.name);
    Ok((run.code == Some(0)).then(|| folder.read("ours")))
}

fn peer(folder: &Repo, mergiraf: &str, case: &Case) -> Option<String> {
    write_versions(folder, case);
    let arguments = ["merge", "--git", "base", "ours", "theirs", "--path-name", &case.path];
    let run = Run::of(folder.command(mergiraf).args(arguments));
    fs::read_to_string(folder.path("ours")).ok().filter(|_| run.code == Some(0))
}

fn judge(case: &Case, result: Option<&str>) -> Tally {
    let Some(result) = result else { return Tally { files: 1, ..Tally::default() } };
    Tally {
        files: 1,
        resolved: 1,
        reproduced: comparison::is_same(case, result).into(),
        unparsable: comparison::is_unparsable(case, result).into(),
        with_lost_lines: comparison::has_lost_line(case, result).into(),
    }
}

impl Tally {
    fn add(&mut self, other: &Tally) {
        self.files += other.files;
        self.resolved += other.resolved;
        self.reproduced += other.reproduced;
        self.unparsable += other.unparsable;
        self.with_lost_lines += other.with_lost_lines;
    }

    /// Of one file's.
    fn label(&self) -> &'static str {
        match self {
            Tally { resolved: 0, .. } => "conflict",
            Tally { unparsable: 1, .. } => "unparsable",
            Tally { reproduced: 1, .. } => "same",
            Tally { with_lost_lines: 1, .. } => "lost",
            _ => "differs",
        }
    }
}
