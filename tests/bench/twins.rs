//! How `duplicates` grows from a tenth of a repository to all of it, and what degenerate code costs.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use crate::support::{Repo, files_below, varint_reader};

const RUNS: usize = 3;

pub(crate) fn run(arguments: &[String]) -> anyhow::Result<()> {
    let [folder] = arguments else { anyhow::bail!("name one folder of Rust files") };
    let mut files = Vec::new();
    for path in files_below(Path::new(folder)) {
        if path.extension().is_some_and(|it| it == "rs") {
            let text = String::from_utf8_lossy(&fs::read(&path)?).into_owned();
            files.push((path.strip_prefix(folder)?.display().to_string(), text));
        }
    }
    compare("the folder", &tenth(&files), &files);

    let copies = |count: usize, vary: fn(String, usize) -> String| {
        let function = |at: usize| vary(varint_reader(&format!("read_{at}")), at);
        let file =
            |at: usize| (format!("src/m{at}.rs"), (at * 50..at * 50 + 50).map(function).collect());
        (0..count / 50).map(file).collect::<Vec<_>>()
    };
    let same = |text, _| text;
    compare("10,000 copies", &copies(1_000, same), &copies(10_000, same));
    let near = |text: String, at: usize| text.replace("+= 7", &format!("+= {at}"));
    compare("10,000 near copies", &copies(1_000, near), &copies(10_000, near));

    let table = |len: usize| {
        let values: String = (0..len).map(|at| format!("{at},\n")).collect();
        ["src/a.rs", "src/b.rs"]
            .map(|path| (path.to_owned(), format!("static T: &[u32] = &[{values}];")))
    };
    compare("two tables of 200,000 values", &table(20_000), &table(200_000));
    Ok(())
}

/// Files in a seeded order, up to a tenth of the bytes.
fn tenth(files: &[(String, String)]) -> Vec<(String, String)> {
    let mut files = files.to_vec();
    fastrand::Rng::with_seed(1).shuffle(&mut files);
    let mut room = files.iter().map(|(_, text)| text.len()).sum::<usize>() / 10;
    files.retain(|(_, text)| room.checked_sub(text.len()).inspect(|&left| room = left).is_some());
    files
}

fn compare(name: &str, tenth: &[(String, String)], whole: &[(String, String)]) {
    let [(small_time, small_memory, _), (time, memory, findings)] = [tenth, whole].map(measure);
    println!(
        "{name}: {time:.2?}, {} MB, {findings} findings; {:.1} times the time and {:.1} times the memory of a tenth",
        memory / 1024,
        time.as_secs_f64() / small_time.as_secs_f64(),
        memory as f64 / small_memory as f64,
    );
}

/// The best time of a new server with no cache, its peak memory in KiB, and its findings.
fn measure(files: &[(String, String)]) -> (Duration, u64, u64) {
    let once = |_| {
        let repo = Repo::new("//- src/lib.rs crate");
        files.iter().for_each(|(path, text)| repo.write(path, text));
        repo.commit("Add the files");
        let (served, start) = (repo.served(), Instant::now());
        let findings = served.json("duplicates --limit 1")["total"].as_u64().unwrap();
        let elapsed = start.elapsed();
        let pid = &served.json("status")["server"]["pid"];
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        (elapsed, peak.trim_end_matches("kB").trim().parse().unwrap(), findings)
    };
    (0..RUNS).map(once).min().unwrap()
}
