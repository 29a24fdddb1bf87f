//! `keelson demo`.

use std::fs;

use crate::support::Repo;

#[test]
fn the_demo_shows_four_findings_and_a_run_whatever_git_is_told_and_cleans_up() {
    let repo = Repo::without_git("//- notes.md");
    let home = repo.beside("home");
    home.write(".gitconfig", "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n");
    home.write(".config/git/ignore", "*.rs\n");
    let scratch = repo.beside("scratch");
    fs::create_dir(scratch.root()).unwrap();
    let user = repo.with_env("TMPDIR", scratch.root()).with_env("GIT_DIR", "/nowhere");

    let report = user.keelson("demo").succeeds().says("outgrow 32-bit page numbers").stdout;
    let headings =
        ["error[stale-link]", "warning[split-brain]", "[megafile]", "warning[upstream-break]"];
    for heading in headings {
        assert_eq!(report.matches(heading).count(), 1, "{heading} in:\n{report}");
    }
    for part in [
        "Server: process",
        "These agents are scripted",
        "review blocked it",
        "Landed: 3 tasks; no change: 1",
    ] {
        assert!(report.contains(part), "{part} in:\n{report}");
    }
    assert_eq!(user.json("demo")["workers"].as_array().unwrap().len(), 3);
    assert_eq!(fs::read_dir(scratch.root()).unwrap().count(), 0);
}
