//! How fast `keelson land` is beside a loop of `git merge`, on branches that edit different files.

pub(crate) mod history;

use std::{fmt::Write, fs, path::Path, time::Instant};

use anyhow::{Context, Result, ensure};

use crate::support::{Checkout, Repo, Run, Running, files_below};

const FILES_IN_A_CRATE: usize = 25;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let count: usize = arguments.first().context("say how many branches")?.parse()?;
    let repo = Repo::without_git(&generated(if arguments.len() > 1 { 0 } else { count }));
    for source in arguments.iter().skip(1).map(Path::new) {
        for file in files_below(source) {
            repo.write(&file.strip_prefix(source)?.to_string_lossy(), fs::read(&file)?);
        }
    }
    repo.git("init --quiet");
    repo.commit("Start");
    let names = add_branches(&repo, count)?;
    repo.run("cp", "-R . ../plain").succeeds();

    let (plain, started) = (repo.beside("plain"), Instant::now());
    for name in &names {
        ensure!(
            plain.command("git").args(["merge", "--quiet", "--no-edit", name]).status()?.success()
        );
    }
    let git_seconds = started.elapsed().as_secs_f64();
    let started = Instant::now();
    let landed = Run::of(repo.served().keelson_command("land").args(&names));
    let seconds = started.elapsed().as_secs_f64();
    landed.succeeds();
    ensure!(
        repo.git("rev-parse main^{tree}") == plain.git("rev-parse main^{tree}"),
        "the trees differ"
    );
    ensure!(repo.git("status --porcelain").is_empty(), "the checkout has not followed");
    println!(
        "{count} branches: git {git_seconds:.2} s, Keelson {seconds:.3} s, {:.1} times as fast, {:.0} landings a second",
        git_seconds / seconds,
        count as f64 / seconds
    );
    Ok(())
}

/// A workspace with at least so many modules, and no gate command.
fn generated(modules: usize) -> String {
    let mut fixture = "//- keelson.toml\n[land]\ngate = []\n".to_owned();
    for krate in 0..modules.div_ceil(FILES_IN_A_CRATE) {
        fixture += &format!("//- c{krate}/src/lib.rs crate\n");
        fixture.extend((0..FILES_IN_A_CRATE).map(|it| format!("pub mod m{it};\n")));
        fixture.extend((0..FILES_IN_A_CRATE).map(|it| {
            format!("//- c{krate}/src/m{it}.rs\npub fn f() -> usize {{\n    {krate} + {it}\n}}\n")
        }));
    }
    fixture
}

/// Each adds a function to another Rust file. The files are spread evenly over the repository.
fn add_branches(repo: &Checkout, count: usize) -> Result<Vec<String>> {
    let files = repo.git("ls-files *.rs");
    let files = Vec::from_iter(files.lines());
    ensure!(files.len() >= count, "there are only {} Rust files", files.len());
    let (mut stream, start) = (String::new(), repo.git("log -1 --format=%H%n%cn%x20<%ce>%x20%ct"));
    let (start, committer) = start.split_once('\n').unwrap_or_default();
    let names = Vec::from_iter((0..count).map(|it| format!("work{it}")));
    for (at, name) in names.iter().enumerate() {
        let path = files[at * files.len() / count];
        let text = format!("{}\npub fn {name}() -> usize {{\n    {at}\n}}\n", repo.read(path));
        writeln!(
            stream,
            "commit refs/heads/{name}\ncommitter {committer} +0000\ndata 4\nWork\nfrom {start}"
        )?;
        writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len())?;
    }
    Running::fed(repo.command("git").args(["fast-import", "--quiet"]), &stream).finish().succeeds();
    Ok(names)
}
