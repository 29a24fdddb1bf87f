//! Puts a link on every item of published crates, and compares their tests, Clippy's output and
//! rustdoc's text with those that they have without links.

use std::{fs, path::Path};

use anyhow::{Result, ensure};

use crate::support::{
    Repo, files_below,
    linking::{DOCUMENT, Observed, link_every_item},
    project_root,
};

/// Each argument is a crate's folder, and may end in `:FEATURES`.
pub(crate) fn run(arguments: &[String]) -> Result<()> {
    for argument in arguments {
        let (folder, features) = argument.split_once(':').unwrap_or((argument, ""));
        let name = Path::new(folder).file_name().unwrap_or_default().display();
        match compare(Path::new(folder), &format!("--features '{features}'")) {
            Ok(figures) => println!("{name}: {figures}"),
            Err(fault) => println!("{name}: DIFFERENT: {fault}"),
        }
    }
    Ok(())
}

fn compare(folder: &Path, options: &str) -> Result<String> {
    let repo = Repo::without_git("");
    let copy =
        repo.with_env("CARGO_PROFILE_DEV_DEBUG", "false").with_env("CARGO_NET_OFFLINE", "false");
    for path in files_below(folder).into_iter().filter(|it| !it.ends_with("Cargo.lock")) {
        copy.write(&path.strip_prefix(folder)?.to_string_lossy(), fs::read(&path)?);
    }
    // The first line goes, since the macro passes a packaged crate through unchecked.
    let manifest = copy.read("Cargo.toml");
    let macros = project_root().join("macros");
    let dependency = format!("[dependencies.keelson-macros]\npath = '{}'\n", macros.display());
    copy.write("Cargo.toml", format!("\n{manifest}\n{dependency}"));

    let before = Observed::of(&copy, options);
    ensure!(
        !before.tests.is_empty() && !before.pages.is_empty(),
        "it does not build without links"
    );
    let links = link_every_item(&copy);
    let after = Observed::of(&copy, options);
    for (name, old, new) in
        [("lints", &before.lints, &after.lints), ("tests", &before.tests, &after.tests)]
    {
        let only = |a: &[String], b: &[String]| {
            a.iter().filter(|it| !b.contains(it)).take(6).cloned().collect::<Vec<_>>()
        };
        ensure!(old == new, "{name}: lost {:#?}, gained {:#?}", only(old, new), only(new, old));
    }
    ensure!(before.pages.keys().eq(after.pages.keys()), "rustdoc has other pages");
    let mut lost_labels = 0;
    for ((path, old), new) in before.pages.iter().zip(after.pages.values()) {
        let ((old, had), (new, has)) = (&without_cfg_labels(old), &without_cfg_labels(new));
        lost_labels += had.abs_diff(*has);
        let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
        let rest =
            |text: &str| text.chars().skip(same.saturating_sub(40)).take(160).collect::<String>();
        ensure!(old == new, "{}: {:?} became {:?}", path.display(), rest(old), rest(new));
    }

    copy.replace(DOCUMENT, "As it is", "Otherwise");
    let stale = copy.run(env!("CARGO"), &format!("check {options}"));
    ensure!(stale.stderr.contains("was edited"), "an edit to the document went unnoticed");
    let verdict = match lost_labels {
        0 => "the same".to_owned(),
        _ => format!("DIFFERENT only in {lost_labels} of rustdoc's \"Available on\" labels"),
    };
    let Observed { tests, lints, pages } = after;
    Ok(format!(
        "{verdict}; {links} links, {} tests, {} lints, {} pages",
        tests.len(),
        lints.len(),
        pages.len()
    ))
}

/// The compiler takes `#[cfg]` off an item before any attribute macro sees it, so these are counted
/// apart from the rest.
fn without_cfg_labels(page: &str) -> (String, usize) {
    let mut pieces = page.split("Available on ");
    let (mut text, mut labels) = (pieces.next().unwrap_or_default().to_owned(), 0);
    for piece in pieces {
        text += piece.split_once(" only.").map_or(piece, |(_, rest)| rest);
        labels += 1;
    }
    (text, labels)
}
