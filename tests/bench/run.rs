//! The time that `keelson run` takes for each task of an instant agent, beside doing that with git alone.

use std::{fs, path::Path, time::Instant};

use anyhow::{Result, bail, ensure};

use crate::support::{Repo, files_below};

const GIT_SAMPLES: usize = 50;
/// The task's title is a file.
const EDIT: &str =
    r#"printf '\npub const TASK_%s: usize = 0;\n' "$KEELSON_TASK" >> "$KEELSON_TASK_TITLE""#;

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let [tasks, jobs, source] = arguments else {
        bail!("give the number of tasks and of jobs, and a workspace")
    };
    let (tasks, repo) = (tasks.parse::<usize>()?, Repo::without_git(""));
    for file in files_below(Path::new(source)) {
        repo.write(&file.strip_prefix(source)?.to_string_lossy(), fs::read(&file)?);
    }
    let script = format!("{EDIT}; exec keelson task done");
    repo.write("keelson.toml", format!("[land]\ngate = []\n[agents.instant]\nclient = 'command'\ncommand = ['sh', '-c', {script:?}]\n"));
    repo.git("init --quiet");
    repo.commit("Start");
    repo.git("gc --quiet");
    repo.run("cp", "-R . ../plain").succeeds();
    let files = repo.git("ls-files *.rs");
    let files = Vec::from_iter(files.lines());
    let file = |at: usize| files[at * files.len() / tasks];

    let (plain, started) = (repo.beside("plain"), Instant::now());
    for at in 0..GIT_SAMPLES.min(tasks) {
        let steps = format!(
            "git worktree add -q -b work{at} ../work && (cd ../work && {EDIT} && git commit -qam Work) && \
             git merge -q --no-ff --no-edit work{at} && git worktree remove ../work"
        );
        let mut shell = plain.command("sh");
        ensure!(
            shell
                .args(["-c", &steps])
                .env("KEELSON_TASK", at.to_string())
                .env("KEELSON_TASK_TITLE", file(at))
                .status()?
                .success()
        );
    }
    let with_git = started.elapsed() / GIT_SAMPLES.min(tasks) as u32;

    let served = repo.served();
    repo.beside("").write(
        "plan.md",
        String::from_iter((0..tasks).map(|at| format!("- {0}\n  scope: ./{0}\n", file(at)))),
    );
    served.keelson("task import ../plan.md").succeeds();
    let started = Instant::now();
    let summary = served.keelson_command(&format!("--format json run --jobs {jobs}")).output()?;
    let with_keelson = started.elapsed() / tasks as u32;
    let landed = serde_json::from_slice::<serde_json::Value>(&summary.stdout)?["landed"].clone();
    ensure!(landed == tasks, "{landed} landed: {}", String::from_utf8_lossy(&summary.stdout));
    println!(
        "{tasks} tasks, {jobs} jobs: git {with_git:.0?} for each, Keelson {with_keelson:.0?}, which is {:.2} of it",
        with_keelson.as_secs_f64() / with_git.as_secs_f64()
    );
    Ok(())
}
