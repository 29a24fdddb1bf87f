//! `split` and `split --apply`, judged by Cargo.

mod meaning;
mod parts;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::PathBuf,
};

use crate::support::{Checkout, Repo, Running, files_below};

const STORE: &str = include_str!("../fixtures/split/store.rs");

const PACKAGE: &str = r#"
//- Cargo.toml
[package]
name = "pages"
edition = "2024"
[features]
sorted = []
//- .gitignore
/target
//- src/lib.rs
#![deny(warnings)]
pub mod store;
const LIMIT: usize = 4;
fn checksum(bytes: &[u8]) -> u32 { bytes.len() as u32 }
pub fn size(store: &store::Store) -> usize { store.log_size() }
//- src/banner.txt
Log
    of a store
//- tests/paths.rs
#[test]
fn public_paths_stay() {
    use pages::store::{Page, Store, decode_varint, parse_number};
    let _: (Option<Page>, Store) = Default::default();
    assert_eq!((decode_varint(&[1]), parse_number("1")), (Some(1), Some(1)));
}
"#;

fn package() -> Repo {
    let repo = Repo::new(PACKAGE);
    repo.write("src/store.rs", STORE);
    repo.commit("Add the store");
    repo
}

/// The store's `impl` is longer than a part.
fn package_with_short_parts() -> Repo {
    let repo = package();
    repo.write("keelson.toml", "megafiles.max-lines = 40\n");
    repo
}

fn snapshot(checkout: &Checkout) -> BTreeMap<PathBuf, Vec<u8>> {
    files_below(checkout.root()).into_iter().map(|it| (it.clone(), fs::read(it).unwrap())).collect()
}

/// The path of the part that holds each item.
fn homes(checkout: &Checkout, arguments: &str) -> BTreeMap<String, String> {
    let plan = checkout.json(arguments);
    let mut homes = BTreeMap::new();
    for part in plan["parts"].as_array().unwrap() {
        for item in part["items"].as_array().unwrap() {
            homes.insert(
                item.as_str().unwrap().to_owned(),
                part["path"].as_str().unwrap().to_owned(),
            );
        }
    }
    homes
}

/// Functions `NAME_0` and onwards, each of which calls the one before it.
fn chain(name: &str, length: usize) -> String {
    let function = |at: usize| {
        let body =
            at.checked_sub(1).map_or("1".to_owned(), |before| format!("{name}_{before}() + 1"));
        let visibility = if at + 1 == length { "pub " } else { "" };
        format!("{visibility}fn {name}_{at}() -> u32 {{\n    {body}\n}}\n\n")
    };
    (0..length).map(function).collect()
}

fn chains() -> String {
    ["lex", "parse", "emit", "link"].map(|name| chain(name, 5)).concat()
}

#[test]
fn a_plan_groups_related_items_and_writes_nothing() {
    let repo = package_with_short_parts();
    let before = snapshot(&repo);
    let homes = homes(&repo.served(), "split src/store.rs");
    assert_eq!(homes["encode_varint"], "src/store/varint.rs");
    assert_eq!(homes["decode_varint"], "src/store/varint.rs");
    assert_eq!(homes["Store"], "src/store.rs");
    assert_ne!(homes["Store::log_text"], homes["encode_varint"]);
    repo.at("src").keelson("split store.rs").succeeds().says("would become").says("--apply");
    assert_eq!(snapshot(&repo), before);
}

#[test]
fn a_split_keeps_behaviour_paths_and_comments() {
    let repo = package_with_short_parts();
    repo.keelson("split src/store.rs --apply").succeeds().says("--all-features");
    repo.run(env!("CARGO"), "test --all-features --tests")
        .succeeds()
        .says("5 passed")
        .says("1 passed");
    repo.with_env("RUSTDOCFLAGS", "-Dwarnings").run(env!("CARGO"), "doc").succeeds();

    let paths = files_below(&repo.path("src/store")).into_iter().chain([repo.path("src/store.rs")]);
    let parts: Vec<_> = paths.map(|it| fs::read_to_string(it).unwrap()).collect();
    assert!(parts.iter().all(|it| it.lines().count() * 2 <= STORE.lines().count()), "{parts:#?}");
    let all = parts.concat();
    for comment in
        STORE.lines().filter_map(|line| Some(&line[line.find("//").or(line.find("/*"))?..]))
    {
        assert_eq!(all.matches(comment).count(), 1, "{comment} in {all}");
    }
    // Code for another platform keeps its import, though the compiler here calls that unused.
    let varints = repo.read("src/store/varint.rs");
    let gated = "#[cfg(target_os = \"redox\")]\nuse std::collections::BTreeMap;";
    assert!(varints.contains(gated), "{varints}");
    // It names what a macro defines.
    assert!(varints.contains("use super::*;"), "{varints}");
}

#[test]
fn a_long_impl_is_divided_and_its_tests_move_whole() {
    let repo = Repo::new("//- pages/src/lib.rs crate edition:2015\n");
    let (mut methods, mut tests) = (String::new(), String::new());
    for name in ["read", "write", "flush", "seek"] {
        for at in 0..6 {
            methods += &format!("    pub fn {name}_{at}(&self) -> u8 {{\n        self.0\n    }}\n");
            tests += &format!("    #[test]\n    fn {name}_{at}() {{\n        let disk = disk();\n");
            tests += &format!("        assert_eq!(disk.{name}_{at}(), 1);\n    }}\n");
        }
    }
    let helper = "    use super::*;\n    fn disk() -> Disk { Disk(1) }\n";
    let text = format!(
        "pub struct Disk(u8);\nimpl Disk {{\n{methods}}}\n#[cfg(test)]\nmod tests {{\n{helper}{tests}}}\n"
    );
    repo.write("pages/src/lib.rs", text);
    repo.write("keelson.toml", "[megafiles]\nmax-lines = 45\n");
    let homes = homes(&repo, "split pages/src/lib.rs --apply");
    assert_eq!(homes["Disk::flush_3"], "pages/src/flush.rs");
    assert!(!repo.read("pages/src/flush.rs").contains("::*"));
    assert_eq!(homes["flush_3"], "pages/src/tests.rs");
    repo.run(env!("CARGO"), "test --lib").succeeds().says("24 passed").never_says("warning");
}

#[test]
fn line_ends_and_the_byte_order_mark_are_kept() {
    let repo = package();
    repo.write("src/store.rs", format!("\u{feff}{}", STORE.replace('\n', "\r\n")));
    repo.keelson("split src/store.rs --apply").succeeds();
    assert!(repo.read("src/store.rs").starts_with("\u{feff}//! A store of pages.\r\n"));
    for path in files_below(&repo.path("src/store")).into_iter().chain([repo.path("src/store.rs")])
    {
        let text = fs::read_to_string(&path).unwrap();
        assert_eq!(text.matches('\n').count(), text.matches("\r\n").count(), "{path:?}");
    }
}

#[test]
fn parts_go_where_the_compiler_looks_and_cargo_does_not() {
    let repo =
        Repo::new("//- app/src/lib.rs crate\n#[path = \"odd/passes.rs\"]\npub mod passes;\n");
    repo.write("app/src/odd/passes.rs", chains());
    let main = "fn main() {\n    println!(\"{}\", lex_4() + parse_4() + emit_4() + link_4());\n}\n";
    repo.write("app/src/bin/tool.rs", chains() + main);
    assert_eq!(homes(&repo, "split app/src/odd/passes.rs --apply")["lex_2"], "app/src/odd/lex.rs");
    let homes = homes(&repo, "split app/src/bin/tool.rs --apply");
    assert_eq!(homes["lex_2"], "app/src/bin/tool/lex/mod.rs");
    assert_eq!(repo.run(env!("CARGO"), "run").succeeds().never_says("warning").stdout, "20\n");
}

#[test]
fn a_trait_that_only_a_method_call_needs_is_imported() {
    let repo = Repo::new("//- app/src/lib.rs crate\n");
    let header = "#[cfg(any(test, unix))]\nuse std::io::Read;\n\
        macro_rules! keep { ($item:item) => { $item } }\nkeep! { use std::io::Write; }\n";
    let users = "#[test]\nfn lex_reads() { std::io::empty().read_exact(&mut []).unwrap(); lex_0(); }\n\
        pub fn link_writes() -> u32 { std::io::sink().flush().unwrap(); link_0() }\n";
    repo.write("app/src/lib.rs", format!("{header}{}{users}", chains()));
    let homes = homes(&repo, "split app/src/lib.rs --apply");
    assert!(homes["lex_reads"] != "app/src/lib.rs" && homes["link_writes"] != "app/src/lib.rs");
    repo.run(env!("CARGO"), "test --lib").succeeds().says("1 passed");
}

#[test]
fn items_that_change_together_stay_together() {
    let repo = Repo::new("//- app/src/lib.rs crate\n");
    let names =
        ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "kite", "lark"];
    let function = |name| format!("pub fn {name}() -> u32 {{\n    0 // {name}\n}}\n\n");
    repo.write("app/src/lib.rs", names.map(function).concat());
    repo.commit("Add the functions");
    let before = homes(&repo, "split app/src/lib.rs");
    assert_ne!(before["bee"], before["kite"]);
    for round in 0..3 {
        for name in ["bee", "kite"] {
            repo.replace(
                "app/src/lib.rs",
                &format!("{round} // {name}"),
                &format!("{} // {name}", round + 1),
            );
        }
        repo.commit("Change both");
    }
    let after = homes(&repo, "split app/src/lib.rs");
    assert_eq!(after["bee"], after["kite"]);
}

#[test]
fn a_long_function_names_its_part_and_is_pointed_out() {
    let repo = Repo::new("//- app/src/lib.rs crate\n//- keelson.toml\nmegafiles.max-lines = 40\n");
    let long = format!("pub fn apply_the_rules_internal() {{\n{}}}\n", "    ();\n".repeat(50));
    repo.write("app/src/lib.rs", chains() + &long);
    let plan = repo.keelson("split app/src/lib.rs").succeeds();
    plan.says("`app/src/apply_rules.rs` is still over the limit").says("alone has 5");
}

#[test]
fn what_cannot_be_split_is_refused_with_the_reason() {
    let repo = Repo::new("//- app/src/lib.rs crate\n#[cfg(target_os = \"redox\")]\nmod redox;\n");
    repo.write(
        "app/src/table.rs",
        format!("pub const TABLE: &[u8] = &[\n{}];\n", "1,\n".repeat(50)),
    );
    repo.write("app/src/broken.rs", chains() + "fn (");
    repo.write("app/src/made.rs", format!("// @generated\n{}", chains()));
    repo.write("app/src/redox.rs", chains());
    repo.write("app/src/cache.rs", chains());
    repo.write(".gitignore", "cache/\n");
    let before = snapshot(&repo);
    repo.keelson("split app/src/table.rs --apply").exits(1).says("`TABLE` at line 1 is one item");
    repo.keelson("split app/src/broken.rs --apply").exits(1).says("syntax error");
    repo.keelson("split app/src/made.rs --apply").exits(1).says("it is generated");
    repo.keelson("split app/src/redox.rs --apply").exits(1).says("does not compile it");
    repo.keelson("split app/src/cache.rs --apply").exits(1).says("git ignores");
    repo.keelson("split app/src/missing.rs --apply").exits(2).says("there is no file");
    assert_eq!(snapshot(&repo), before);
}

#[test]
fn a_split_that_does_not_compile_is_undone() {
    let repo = package();
    let check = r#"assert!(!std::fs::exists("src/store").unwrap(), "too short")"#;
    repo.write("build.rs", format!("fn main() {{ {check} }}\n"));
    let before = snapshot(&repo);
    repo.keelson("split src/store.rs --apply").exits(1).says("too short").says("as it was");
    assert_eq!(snapshot(&repo), before);
    assert!(!repo.path("src/store").exists());
}

/// Starts a split, and returns once it has written its files and is waiting for Cargo. That
/// goes on waiting until the returned pipe is dropped.
fn held_split(repo: &Repo) -> (Running, File) {
    let tools = repo.beside("tools");
    let (pipe, real) = (tools.path("pipe"), env!("CARGO"));
    let hold = format!("[ -d src/store ] && exec cat '{}' > /dev/null", pipe.display());
    tools.write("cargo", format!("#!/bin/sh\n[ $1 = check ] && {hold}\nexec '{real}' \"$@\"\n"));
    tools.run("chmod", "+x cargo").succeeds();
    tools.run("mkfifo", "pipe").succeeds();
    let path = format!("{}:{}", tools.root().display(), std::env::var("PATH").unwrap());
    let split = repo.with_env("PATH", path).spawn("split src/store.rs --apply");
    let (sender, opened) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(File::create(pipe).unwrap()));
    let pipe = opened.recv_timeout(crate::support::DEADLINE).unwrap();
    let changes = repo.git("status --porcelain -- . :!Cargo.lock");
    assert_eq!(changes, " M src/store.rs\n?? src/store/");
    (split, pipe)
}

#[test]
fn an_interrupted_split_is_undone() {
    for (signal, status) in [("INT", Some(2)), ("TERM", Some(2)), ("KILL", None)] {
        let repo = package();
        let before = snapshot(&repo);
        let (split, _pipe) = held_split(&repo);
        repo.run("sh", &format!("-c 'kill -{signal} {}'", split.pid())).succeeds();
        // The guard shares its standard error, so this waits for both.
        assert_eq!(split.finish().code, status, "{signal}");
        assert_eq!(snapshot(&repo), before, "{signal}");
    }
}

#[test]
fn recovery_never_overwrites_later_work() {
    let repo = package();
    let before = snapshot(&repo);
    let (split, _pipe) = held_split(&repo);
    let draft = repo.read("src/store.rs");
    repo.append("src/store.rs", "// Mine.\n");
    repo.run("sh", &format!("-c 'kill -KILL {}'", split.pid())).succeeds();
    split.finish().says("later edits to `src/store.rs`");
    assert!(repo.read("src/store.rs").ends_with("// Mine.\n"));

    repo.write("src/store.rs", draft);
    repo.keelson("split --recover").succeeds().says("Undid");
    assert_eq!(snapshot(&repo), before);
}

#[test]
fn a_package_may_depend_on_another_of_its_name() {
    let repo = package();
    let published = repo.beside("published");
    published
        .write("Cargo.toml", "[package]\nname = 'pages'\nversion = '9.0.0'\nedition = '2024'\n");
    published.write("src/lib.rs", "");
    repo.append(
        "Cargo.toml",
        "[dev-dependencies]\nold = { package = 'pages', path = '../published' }\n",
    );
    repo.commit("Compare with the published crate");
    repo.git("worktree add --quiet -b odd '../é a#b%20[c]'");
    repo.beside("é a#b%20[c]").keelson("split src/store.rs --apply").succeeds();
}
