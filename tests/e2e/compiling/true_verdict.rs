//! `break verify` passes only what it compiled, and fails only for what the merge broke.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    process::Stdio,
};

use super::{Swarm, swarm, verdicts};
use crate::support::{Checkout, Repo, files_below};

const PAGER: &str = "//- pager/src/lib.rs crate\npub fn read() {}\n";

fn declare(repo: &Repo) -> Checkout {
    repo.commit("Prepare");
    let author = repo.worktree("storage");
    author.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    author.keelson("break declare pages --why 'Reads take a page'").succeeds();
    author
}

fn migrate(Swarm { middle, top, .. }: &Swarm) {
    middle.replace("middle/src/lib.rs", "read()", "read(0)");
    top.replace("top/src/lib.rs", "read()", "read(0)");
}

#[test]
fn an_error_that_the_base_has_too_is_not_the_breaks() {
    let repo =
        Repo::new(&format!("{PAGER}//- other/src/lib.rs crate\npub const A: u8 = \"old\";\n"));
    let author = declare(&repo);
    author
        .keelson("break verify pages")
        .succeeds()
        .says("does not compile on the base branch either");
    author.append("other/src/lib.rs", "pub const B: u8 = \"new\";\n");
    assert_eq!(verdicts(&author, 1)[0], "broken other 1 []");
}

#[test]
fn a_site_counts_only_if_some_build_compiles_it() {
    let repo = Repo::new(&format!(
        "{PAGER}//- app/src/lib.rs crate deps:pager\n#[cfg(feature = \"extra\")]\npub mod extra;\n\
         #[cfg(target_os = \"redox\")]\npub mod redox;\n\
         //- app/src/extra.rs\npub fn run() {{ pager::read() }}\n\
         //- app/src/redox.rs\npub fn run() {{ pager::read() }}\n"
    ));
    repo.append("app/Cargo.toml", "[features]\nextra = []\n");
    let author = declare(&repo);
    author.keelson("break verify pages").exits(1).says("app/src/extra.rs:1");
    author.replace("app/src/extra.rs", "read()", "read(0)");
    author
        .keelson("break verify pages")
        .exits(1)
        .says("not checked: some uses in `app/src/redox.rs`");
    author.keelson("break close pages").exits(1);
}

#[test]
fn neither_a_sparse_checkout_nor_a_shared_build_folder_hides_a_crate() {
    let Swarm { repo, author, middle, .. } = swarm();
    let shared = repo.beside("build");
    let [author, middle] =
        [author, middle].map(|it| it.with_env("CARGO_BUILD_BUILD_DIR", shared.root()));
    author.git("sparse-checkout set pager .keelson");
    for _ in 0..2 {
        assert_eq!(verdicts(&author, 1)[0], "broken middle 1 []");
        middle.run(env!("CARGO"), "check --workspace --all-targets").succeeds();
    }
}

#[test]
fn the_merge_has_the_worktrees_surroundings_and_not_the_main_checkouts() {
    let repo = Repo::new(&format!("{PAGER}//- app/src/lib.rs\npub fn run() {{ pager::read() }}\n"));
    let manifest =
        |name: &str, rest: &str| format!("[package]\nname = '{name}'\nedition = '2024'\n{rest}");
    let needs = "[dependencies]\npager.path = '../pager'\noutside.path = '../../outside'\n";
    repo.write("app/Cargo.toml", manifest("app", needs));
    repo.replace("Cargo.toml", "[workspace]", "[workspace]\nexclude = ['app']");
    repo.beside("outside").write("Cargo.toml", manifest("outside", "[workspace]\n"));
    repo.beside("outside").write("src/lib.rs", "");
    let author = declare(&repo);
    repo.write(".cargo/config.toml", "build.rustflags = ['--no-such-flag']\n");
    author.replace("app/src/lib.rs", "read()", "read(0)");
    assert_eq!(verdicts(&author, 0), ["clean app 0 []", "clean pager 0 []"]);
}

#[test]
fn an_error_in_a_submodule_is_placed_there() {
    let repo = Repo::new(PAGER);
    let codec = repo.beside("codec");
    codec.write(
        "Cargo.toml",
        "[package]\nname = 'codec'\nedition = '2024'\n[dependencies]\npager.path = '../pager'\n",
    );
    codec.write("src/lib.rs", "\npub fn start() { pager::read() }\n");
    codec.git("init --quiet");
    codec.commit("Start");
    repo.git("-c protocol.file.allow=always submodule --quiet add ../codec codec");
    repo.replace("Cargo.toml", "\"pager\"", "\"pager\", \"codec\"");
    let author = declare(&repo);
    author.git("-c protocol.file.allow=always submodule --quiet update --init");
    author.keelson("break verify pages").exits(1).says("codec/src/lib.rs:2: this function takes");
}

#[test]
fn no_copy_of_uncommitted_work_is_kept() {
    let swarm = swarm();
    migrate(&swarm);
    swarm.middle.write(".env", "TOKEN=private");
    swarm.author.keelson("break verify pages").succeeds();
    let folders = [swarm.repo.path(".git/keelson"), swarm.repo.beside("home").path(".cache")];
    let files: Vec<_> = folders.iter().flat_map(|it| files_below(it)).collect();
    assert!(files.iter().any(|it| it.ends_with("aside/Cargo.toml")), "{files:?}");
    let is_copy = |path: &std::path::PathBuf| {
        path.ends_with(".env") || path.to_string_lossy().contains("/objects/")
    };
    assert!(!files.iter().any(is_copy), "{files:?}");
}

#[test]
fn a_verify_that_waits_says_so_and_judges_the_sites_as_they_are_afterwards() {
    let swarm = swarm();
    let Swarm { repo, author, middle, .. } = &swarm;
    repo.write(".git/keelson/verify/lock", "");
    let lock = File::open(repo.path(".git/keelson/verify/lock")).unwrap();
    lock.lock().unwrap();
    let late = author
        .keelson("break verify pages --timeout 1ms")
        .exits(2)
        .says("another build of a merge");
    if cfg!(target_os = "linux") {
        late.says(&format!("process {}", std::process::id()));
    }

    let mut waiting = author
        .keelson_command("break verify pages")
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut said = BufReader::new(waiting.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("waiting for another build")));
    migrate(&swarm);
    drop(lock);
    said.for_each(drop);
    assert!(waiting.wait().unwrap().success());
    fs::write(middle.path("middle/src/lib.rs"), repo.read("middle/src/lib.rs")).unwrap();
    author.keelson("break close pages").exits(1).says("middle/src/lib.rs:1");
}
