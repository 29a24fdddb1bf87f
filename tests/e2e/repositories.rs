//! One scenario gives the same results in every kind of repository.

mod kinds;

use crate::support::{Checkout, Repo, varint_reader};

/// `WAL` stands for the folder of the crate that the break reaches.
const WORKSPACE: &str = r#"
    //- pager/src/lib.rs crate
    pub fn open() {}
    #[decision("page-size")]
    pub struct Page;
    //- WAL/src/lib.rs crate deps:pager
    pub fn replay() { pager::open() }
    //- app/src/lib.rs crate
    pub fn run() {}
    //- docs/decisions/page-size.md
    # Page size
    //- keelson.toml
    land.gate = ["git rev-parse --verify HEAD^ && grep -q 'fn replay' WAL/src/lib.rs"]
"#;

fn files(wal: &str) -> Repo {
    Repo::without_git(&WORKSPACE.replace("WAL", wal))
}

fn start(repo: Repo, options: &str) -> Repo {
    repo.git(&format!("init --quiet {options}"));
    repo.keelson("decision seal page-size").succeeds();
    repo.commit("Start");
    repo
}

fn plain() -> Repo {
    start(files("wal"), "")
}

fn clone_of(origin: &Checkout, options: &str) -> Checkout {
    origin.git("config uploadpack.allowFilter true");
    origin.git(&format!("clone --quiet {options} 'file://{}' ../clone", origin.root().display()));
    origin.beside("clone")
}

fn play(repo: &Checkout, wal: &str) {
    play_as(repo, &repo.worktree("author"), wal);
}

/// A twin, a break, a stale link and a landing.
fn play_as(repo: &Checkout, author: &Checkout, wal: &str) {
    let user = repo.worktree("user");
    user.served().keelson("claim wal").succeeds();
    author.served().keelson("check --changed --deny warnings").succeeds().says("No findings");

    user.write("app/src/second.rs", varint_reader("read_varint"));
    user.commit("Read a varint");
    author.write("pager/src/first.rs", varint_reader("decode_uvarint"));
    author.replace("pager/src/lib.rs", "open()", "open(id: u32)");
    author.commit("Open by id");
    author.replace("docs/decisions/page-size.md", "# Page size", "# Page size\n\nIt is 8 KiB.");
    let findings = author.check_both_ways();
    let places = |rule| {
        Vec::from_iter(findings.of(rule).single().locations.iter().map(|it| it.path.to_string()))
    };
    assert_eq!(findings.len(), 3, "{findings:?}");
    assert_eq!(places("split-brain"), ["pager/src/first.rs", "app/src/second.rs"]);
    assert_eq!(places("unlicensed-break"), ["pager/src/lib.rs", &format!("{wal}/src/lib.rs")]);
    assert!(places("stale-link").contains(&"pager/src/lib.rs".to_owned()));

    user.keelson("land").succeeds();
    assert_eq!(user.git("merge-base user main"), user.git("rev-parse user"));
    let twin = author.check_both_ways().of("split-brain").single();
    assert_eq!(twin.locations[1].worker.as_deref(), Some("base:main"));
    author.served().keelson("check").never_says("incomplete");
}
