//! Summarises every Rust file below some folders on one core, and lists those past a limit.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::{Duration, Instant},
};

use keelson_index::Summary;
use keelson_model::Edition;

use crate::support::files_below;

pub(crate) fn run(folders: &[String]) -> anyhow::Result<()> {
    anyhow::ensure!(!folders.is_empty(), "name a folder of Rust files");
    let folders = folders.to_vec();
    let thread = thread::Builder::new().stack_size(Summary::STACK_BYTES);
    let measured =
        thread.spawn(move || folders.iter().try_for_each(|it| measure(Path::new(it))))?;
    measured.join().unwrap()
}

fn measure(folder: &Path) -> anyhow::Result<()> {
    let (mut bytes, mut total, mut skipped) = (0, Duration::ZERO, 0);
    let mut slowest = (Duration::ZERO, PathBuf::new());
    let mut paths = files_below(folder);
    paths.retain(|path| path.extension().is_some_and(|it| it == "rs"));
    for path in &paths {
        let text = String::from_utf8_lossy(&fs::read(path)?).into_owned();
        let start = Instant::now();
        let limit = Summary::of(&text, Edition::E2021).err();
        let elapsed = start.elapsed();
        (bytes, total) = (bytes + text.len(), total + elapsed);
        slowest = slowest.max((elapsed, path.clone()));
        if let Some(limit) = limit {
            println!("{}:{}: {limit}", path.display(), limit.line() + 1);
            skipped += 1;
        }
    }
    let rate = bytes as f64 / 1e6 / total.as_secs_f64();
    println!("{}: {} files, {skipped} skipped, {rate:.1} MB/s", folder.display(), paths.len());
    println!("slowest: {} in {:.0?}", slowest.1.display(), slowest.0);
    Ok(())
}
