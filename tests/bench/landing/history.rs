//! Lands the branches that a repository merged on its busiest day, as their workers left them, and
//! counts how many need no help, beside plain git.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};

use crate::support::{Checkout, Repo, Running};

/// Branches that had all forked before the first of them was merged.
struct Wave {
    base: String,
    tips: Vec<String>,
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let source = Path::new(arguments.first().context("name a git directory")?).canonicalize()?;
    let repo = Repo::without_git("");
    repo.git("init --quiet --bare");
    fs::write(
        repo.path("objects/info/alternates"),
        source.join("objects").to_string_lossy().as_bytes(),
    )?;
    let head = repo.git(&format!("--git-dir '{}' rev-parse HEAD", source.display()));

    let (mut states, mut merged_by_git, mut branches) = (BTreeMap::<String, usize>::new(), 0, 0);
    for Wave { base, tips } in waves(&repo, &head)? {
        let names = Vec::from_iter((branches..).take(tips.len()).map(|it| format!("work{it}")));
        for (name, tip) in names.iter().zip(&tips) {
            repo.git(&format!("branch {name} {tip}"));
        }
        branches += tips.len();
        merged_by_git += merge_with_git(&repo, base.clone(), &tips);
        start_from(&repo, &base);
        let reply = repo.keelson(&format!("--format json land {}", names.join(" "))).json();
        for landing in reply["landings"].as_array().with_context(|| reply.to_string())? {
            *states.entry(landing["state"].as_str().unwrap_or_default().to_owned()).or_default() +=
                1;
            if let Some(reason) = landing["reason"].as_str().filter(|_| arguments.len() > 1) {
                println!("{}: {reason}\n", landing["branch"]);
            }
        }
    }
    println!("{branches} branches: git merges {merged_by_git}; Keelson {states:?}");
    Ok(())
}

fn waves(repo: &Checkout, head: &str) -> Result<Vec<Wave>> {
    let log = repo.git(&format!(
        "log --reverse --topo-order --min-parents=2 --max-parents=2 '--format=%cs %P' {head}"
    ));
    let merges = Vec::from_iter(log.lines().map(|line| Vec::from_iter(line.split(' '))));
    let busiest = merges.chunk_by(|a, b| a[0] == b[0]).max_by_key(|day| day.len());
    let mut waves = Vec::<Wave>::new();
    for merge in busiest.context("its history has no merges")? {
        let (base, tip) = (merge[1].to_owned(), merge[2].to_owned());
        let fork = repo.git(&format!("merge-base {base} {tip}"));
        let had_forked = |wave: &&mut Wave| {
            repo.run("git", &format!("merge-base --is-ancestor {fork} {}", wave.base)).code
                == Some(0)
        };
        match waves.last_mut().filter(had_forked) {
            Some(wave) => wave.tips.push(tip),
            None => waves.push(Wave { base, tips: vec![tip] }),
        }
    }
    Ok(waves)
}

/// Returns how many merge cleanly, one after another.
fn merge_with_git(repo: &Checkout, mut base: String, tips: &[String]) -> usize {
    let merges = |tip: &&String| {
        let merge = repo.run("git", &format!("merge-tree --write-tree {base} {tip}"));
        assert!(matches!(merge.code, Some(0 | 1)), "{merge}");
        if merge.code == Some(0) {
            base = repo
                .git(&format!("commit-tree -m Merge -p {base} -p {tip} {}", merge.stdout.trim()));
        }
        merge.code == Some(0)
    };
    tips.iter().filter(merges).count()
}

/// Puts `main` one commit after `base`, with no gate command: the code of that day is not built here.
fn start_from(repo: &Checkout, base: &str) {
    let stream = format!(
        "commit refs/heads/main\ncommitter Tester <tester@example.com> now\ndata 0\nfrom {base}\n\
         M 100644 inline keelson.toml\ndata <<END\n[land]\ngate = []\nEND\n"
    );
    let import = ["fast-import", "--quiet", "--force", "--date-format=now"];
    Running::fed(repo.command("git").args(import), &stream).finish().succeeds();
}
