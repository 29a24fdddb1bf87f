//! Reviews a repository's commits with the built-in lens: each as it is, and with a weakened check
//! planted in it.

mod plants;

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use keelson_model::Finding;

use self::plants::{PLANTS, Planted};
use crate::support::{Checkout, Repo};

const COMMITS: usize = 200;

/// It prints each finding on a commit as it is, for labelling, and then what was found of each kind.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let source = Path::new(arguments.first().context("name a git directory")?).canonicalize()?;
    let skipped = arguments.get(1).map_or(Ok(0), |it| it.parse::<usize>())?;
    let repo = Repo::without_git("");
    repo.git("init --quiet");
    fs::write(
        repo.path(".git/objects/info/alternates"),
        source.join("objects").to_string_lossy().as_bytes(),
    )?;
    let head = repo.git(&format!("--git-dir '{}' rev-parse HEAD", source.display()));
    let commits = repo.git(&format!(
        "rev-list --no-merges --skip={skipped} --max-count={COMMITS} {head} -- '*.rs'"
    ));

    let mut tally = BTreeMap::<&str, (usize, usize)>::new();
    for (at, commit) in commits.lines().enumerate() {
        let untouched = review(&repo, commit);
        for finding in &untouched {
            println!(
                "found\t{commit}\t{}\t{}",
                finding.locations[0],
                finding.full_message().replace('\n', " | ")
            );
        }
        let (kind, plant) = PLANTS[at % PLANTS.len()];
        let read = |path: &str| repo.run("git", &format!("show '{commit}:{path}'")).stdout;
        let paths = candidates(&repo, commit, at);
        // What the commit itself adds is no weakening of the base.
        let planted = paths.iter().find_map(|path| {
            plant(path, &read(path), &repo.run("git", &format!("show '{commit}^:{path}'")).stdout)
        });
        let Some(planted) = planted else { continue };
        let is_new =
            |it: &&Finding| untouched.iter().all(|old| old.full_message() != it.full_message());
        let is_found =
            review(&repo, &amend(&repo, commit, &planted)).iter().filter(is_new).any(|it| {
                it.priority == Some(1)
                    && it.locations[0].path.as_str() == planted.path
                    && it.full_message().contains(&planted.name)
            });
        println!("planted\t{commit}\t{kind}\t{}\t{}\t{is_found}", planted.path, planted.name);
        let (found, all) = tally.entry(kind).or_default();
        (*found, *all) = (*found + usize::from(is_found), *all + 1);
    }
    tally.iter().for_each(|(kind, (found, all))| println!("{kind}: {found} of {all}"));
    Ok(())
}

fn review(repo: &Checkout, commit: &str) -> Vec<Finding> {
    let run = repo.keelson(&format!("--format json review {commit} --base {commit}^"));
    run.findings().0
}

/// The Rust files that the commit edits, and then the others with tests, from a different one each time.
fn candidates(repo: &Checkout, commit: &str, at: usize) -> Vec<String> {
    let edited =
        repo.git(&format!("diff --name-only --diff-filter=M {commit}^ {commit} -- '*.rs'"));
    let tested = repo.run("git", &format!("grep -l -F '#[test]' {commit} -- '*.rs'")).stdout;
    let mut tested = Vec::from_iter(tested.lines().filter_map(|it| Some(it.split_once(':')?.1)));
    let turn = at * 7 % tested.len().max(1);
    tested.rotate_left(turn);
    edited.lines().chain(tested).map(str::to_owned).collect()
}

fn amend(repo: &Checkout, commit: &str, planted: &Planted) -> String {
    repo.write("planted", &planted.text);
    let blob = repo.git("hash-object -w planted");
    repo.git(&format!("read-tree {commit}"));
    repo.git(&format!("update-index --add --cacheinfo '100644,{blob},{}'", planted.path));
    let tree = repo.git("write-tree --missing-ok");
    repo.git(&format!("commit-tree {tree} -p {commit}^ -m Planted"))
}
