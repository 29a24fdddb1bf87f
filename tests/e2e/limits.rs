//! A file past a limit is reported, and one within them is analysed. Neither ends the server.

use crate::{
    odd_source::grown,
    support::{Repo, constants},
};

#[test]
fn a_file_past_a_limit_is_skipped_and_the_rest_is_checked() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.write("src/deep.rs", grown("\nfn f() { «(»‹)› }", 30_000));
    repo.write("src/chain.rs", grown("\n\nfn f() { «1 + »1 }", 30_000));
    repo.write("src/huge.rs", " ".repeat(9 << 20));
    repo.write("src/real.rs", constants(2_000) + &"// A note.\n".repeat(24_000));
    let expected = [
        "megafile src/real.rs:1",
        "skipped-file src/chain.rs:3",
        "skipped-file src/deep.rs:2",
        "skipped-file src/huge.rs:1",
    ];
    assert_eq!(repo.check_both_ways().places(), expected);
    repo.keelson("check").succeeds().says("over 8 MiB").says("`exclude`");
}

#[test]
fn bytes_that_are_not_rust_stop_nothing() {
    let repo = Repo::new("//- src/lib.rs crate");
    let mut rng = fastrand::Rng::with_seed(1);
    repo.write("src/noise.rs", Vec::from_iter((0..4096).map(|_| rng.u8(..))));
    repo.write("src/latin1.rs", [b"// caf\xe9\n", constants(2000).as_bytes()].concat());
    repo.write("src/folder.rs/inner.rs", "");
    repo.run("mkfifo", "src/pipe.rs").succeeds();
    assert!(repo.check_both_ways().paths().contains(&"src/latin1.rs".to_owned()));
}

#[test]
fn the_deepest_accepted_code_goes_through_every_analyzer_and_the_cache() {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub struct Page;
        impl Page {
            pub fn next(&self) -> Page { Page }
        }
        //- wal/src/lib.rs crate deps:pager
        ",
    );
    let shapes = [
        ("pub fn f(p: pager::Page) { p«.next()»; }", 4_900),
        ("pub fn f(p: pager::Page) { «let p = p.next();\n» }", 8_000),
        ("pub fn f(p: «&»pager::Page) { p.next(); }", 4_900),
        ("pub fn f(p: «Box<»pager::Page‹>›) { p.next(); }", 900),
        ("«pub mod m { »pub use pager::*;‹}›", 250),
    ];
    for (at, (shape, times)) in shapes.into_iter().enumerate() {
        repo.append("wal/src/lib.rs", &format!("pub mod m{at};\n"));
        repo.write(&format!("wal/src/m{at}.rs"), grown(shape, times));
    }
    repo.commit("Go deep");
    let worker = repo.worktree("worker");
    worker.replace("pager/src/lib.rs", "(&self)", "(&self, skip: u32)");
    worker.replace("wal/src/m2.rs", "p: &", "p: ");
    worker.replace("wal/src/m3.rs", "Page", "Leaf");
    worker.check_both_ways().of("skipped-file").assert_none();
    assert_eq!(worker.served().findings("impact").len(), 3);
}

#[test]
fn unsaved_text_past_a_limit_is_skipped_until_it_is_fixed() {
    let repo = Repo::new("//- src/lib.rs crate");
    let mut editor = repo.lsp();
    editor.open_with("src/lib.rs", &"(".repeat(30_000));
    editor.wait_for_rule("src/lib.rs", "skipped-file");
    editor.change("src/lib.rs", "fn fixed() {}\n");
    editor.wait_for("src/lib.rs", <[_]>::is_empty);
    editor.shutdown();
}
