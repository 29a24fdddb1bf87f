//! Which items go together, and the plan file that overrules that.

use crate::support::{Checkout, Repo};

const OPTIONS: &str = "src/options.rs";
const NAMES: [&str; 9] =
    ["Red", "Depth", "Name", "Green", "Width", "Size", "Blue", "Count", "Date"];

/// Many like types in no useful order, each with a test, and a table of them all.
fn options() -> Repo {
    let repo = Repo::new(
        "//- Cargo.toml\n[package]\nname = \"flags\"\nedition = \"2024\"\n//- .gitignore\n/target\n\
         //- src/lib.rs\n#![deny(warnings)]\nmod options;\npub use options::ALL;\n\
         pub enum Topic { Colour, Limit, Order }\n\
         pub trait Flag: Sync { fn topic(&self) -> Topic; fn cost(&self) -> u32; }\n",
    );
    let table = NAMES.map(|it| format!("&{it}")).join(", ");
    let mut text =
        format!("use crate::{{Flag, Topic}};\n\npub const ALL: &[&dyn Flag] = &[{table}];\n");
    for (name, topic) in NAMES.into_iter().zip(["Colour", "Limit", "Order"].into_iter().cycle()) {
        let (sum, lower) = ("\n            + 1".repeat(30), name.to_lowercase());
        text += &format!(
            "\n#[derive(core::fmt::Debug)]\n#[core::prelude::v1::derive(Clone)]\nstruct {name};\n\n\
             impl Flag for {name} {{\n    fn topic(&self) -> Topic {{\n        Topic::{topic}\n    }}\n\n\
             fn cost(&self) -> u32 {{\n        0{sum}\n    }}\n}}\n\n\
             #[test]\nfn {lower}_has_a_cost() {{\n    assert_eq!({name}.cost(), 30);\n}}\n"
        );
    }
    repo.write(OPTIONS, text);
    repo.commit("Add options");
    repo
}

fn items_by_file(repo: &Checkout, options: &str) -> Vec<String> {
    let reply = repo.json(&format!("split {OPTIONS} {options}"));
    let describe = |part: &serde_json::Value| {
        let items = part["items"].as_array().unwrap().iter().map(|it| it.as_str().unwrap());
        format!("{}: {}", part["path"].as_str().unwrap(), Vec::from_iter(items).join(", "))
    };
    reply["parts"].as_array().unwrap().iter().map(describe).collect()
}

#[test]
fn a_table_stays_and_each_type_goes_with_its_impl_its_test_and_its_sort() {
    let repo = options();
    let parts = items_by_file(&repo, "--apply");
    assert_eq!((parts.len(), &*parts[0]), (4, "src/options.rs: ALL"), "{parts:#?}");
    let family = |it: &str| format!("{it}, impl Flag for {it}, {}_has_a_cost", it.to_lowercase());
    let colours = ["Red", "Green", "Blue"].map(family).join(", ");
    assert_eq!(parts[1], format!("src/options/colour.rs: {colours}"));
    assert!(repo.read("src/options/colour.rs").starts_with("use "));
}

#[test]
fn an_unused_path_is_kept_without_an_allow() {
    let repo = options();
    repo.write(
        OPTIONS,
        repo.read(OPTIONS)
            .replace("#[core::prelude::v1::derive(Clone)]\nstruct", "pub(crate) struct"),
    );
    repo.append(OPTIONS, "\npub(crate) fn unit() -> u32 {\n    1\n}\n");
    repo.write(OPTIONS, repo.read(OPTIONS).replacen("        0\n", "        unit() - 1\n", 1));
    repo.write("plan.toml", "[parts]\nred = [\"Red\", \"impl Flag for Red\", \"unit\"]\n");
    repo.keelson(&format!("split {OPTIONS} --plan plan.toml --apply")).succeeds();
    let parent = repo.read(OPTIONS);
    assert!(
        parent.contains("pub(crate) use self::red::*;") && !parent.contains("allow("),
        "{parent}"
    );
}

#[test]
fn an_edited_plan_names_the_parts_and_moves_and_keeps_items() {
    let repo = options();
    let proposed = items_by_file(&repo, "--plan plan.toml");
    assert_eq!(items_by_file(&repo, "--plan plan.toml"), proposed);
    let edited = repo.read("plan.toml").replace("colour = [", "paint = [\n    \"Date\",");
    let edited =
        edited.replace("\"size_has_a_cost\",\n    \"Date\",", "").replace("    \"Red\",\n", "");
    repo.write("plan.toml", format!("\u{feff}{}", edited.replace('\n', "\r\n")));
    repo.keelson(&format!("split {OPTIONS} --plan plan.toml --apply")).succeeds();
    assert!(repo.read("src/options/paint.rs").contains("struct Date;"));
    assert!(repo.read(OPTIONS).contains("struct Red;"));
    repo.cargo("test").succeeds().says("9 passed");
}

#[test]
fn a_faulty_or_outdated_plan_is_refused_with_its_line() {
    let repo = options();
    repo.append(OPTIONS, "fn main() {}\n#[cfg(unix)]\nfn os() {}\n#[cfg(not(unix))]\nfn os() {}\n");
    repo.keelson(&format!("split {OPTIONS} --plan old.toml")).succeeds();
    repo.append(OPTIONS, "fn later() {}\n");
    let before = repo.read(OPTIONS);
    let refuses = |plan: &str, reason: &str| {
        repo.write("plan.toml", plan);
        repo.keelson(&format!("split {OPTIONS} --plan plan.toml --apply")).exits(1).says(reason);
        assert!(repo.read(OPTIONS) == before && !repo.path("src/options").exists());
    };
    refuses(&repo.read("old.toml"), "plan.toml:4: the file has changed");
    refuses("file = \"src/lib.rs\"", "plan.toml:1: this plan is for another file");
    refuses(
        "[parts]\na = [\n\"Reed\"]",
        "plan.toml:3: `Reed` is not an item of the file; did you mean `Red`?",
    );
    refuses("[parts]\na = [\"Red\"]\nb = [\"Red\"]", "plan.toml:3: `Red` is listed at line 2 too");
    refuses("[parts]\na = [\"main\"]", "plan.toml:2: `main` cannot move");
    refuses("[parts]\na = [\"os\"]", "plan.toml:2: `os` must be in the same part as `os #2`");
    refuses("[parts]\n\"../a\" = [\"Red\"]", "plan.toml:2: `../a` is not a valid module name");
    refuses("[parts]\nfn = [\"Red\"]", "plan.toml:2: `fn` means something else");
    refuses("[parts]\na = [\"Red\"\nb = 1", "plan.toml:3:");
    refuses("[parts]\nself = [\"Red\"]", "the plan moves nothing");
    repo.keelson(&format!("split {OPTIONS} --plan missing.toml --apply"))
        .fails()
        .says("missing.toml");
}

#[test]
fn a_splitter_is_in_scope_for_its_file_and_the_parts_and_nothing_else() {
    let repo = options();
    let [owner, splitter] = ["owner", "splitter"].map(|name| repo.worktree(name));
    owner.keelson("claim flags").succeeds();
    repo.keelson(&format!("freeze {OPTIONS} --why Long --for splitter")).succeeds();
    splitter.keelson(&format!("split {OPTIONS} --apply")).succeeds();
    splitter.append("src/lib.rs", "pub struct Other;\n");
    assert_eq!(splitter.check().of("out-of-scope").paths(), ["src/lib.rs"]);
}

#[test]
fn the_main_type_keeps_its_methods_and_helpers_and_the_rest_goes_by_subject() {
    let repo = Repo::new(
        "//- Cargo.toml\n[package]\nname = \"stacks\"\nedition = \"2024\"\n//- .gitignore\n/target\n\
         //- src/lib.rs\n#![deny(warnings)]\npub mod stack;\npub type Size = u32;\n",
    );
    let padded = |item: &str| item.replace("…", &"\n        // Padding.".repeat(30)) + "\n\n";
    let items = [
        "use super::*;",
        "const START: Size = 1;",
        "pub struct Stack(Size);",
        "impl Stack {\n    pub fn new() -> Stack {…\n Stack(START) }\n    pub fn top(&self) -> Size {…\n self.0 }\n\
         pub fn drain(self) -> Drain {…\n Drain(self) }\n}",
        "impl PartialEq<u8> for Stack { fn eq(&self, _: &u8) -> bool {…\n true } }",
        "pub struct Drain(Stack);",
        "impl Iterator for Drain { type Item = (); fn next(&mut self) -> Option<()> {\n self.0.top(); None } }",
        "pub struct Builder(Limit);",
        "impl IntoIterator for Stack { type Item = (); type IntoIter = Drain; fn into_iter(self) -> Drain {…\n self.drain() } }",
        "struct Limit(u32);",
        "impl PartialEq<Stack> for u8 { fn eq(&self, _: &Stack) -> bool { true } }",
        "impl Builder { pub fn build() -> Stack {……\n Stack(Builder(Limit(2)).0.0) } }",
    ];
    repo.write("src/stack.rs", items.map(padded).concat());
    let reply = repo.json("split src/stack.rs --apply");
    let parts = reply["parts"].as_array().unwrap().iter();
    let parts =
        Vec::from_iter(parts.map(|it| format!("{} {}", it["path"], it["items"]).replace('"', "")));
    let expected = [
        "src/stack.rs [START,Stack,impl Stack]",
        "src/stack/compare.rs [impl PartialEq for Stack,impl PartialEq for u8]",
        "src/stack/iterators.rs [Drain,impl Iterator for Drain,impl IntoIterator for Stack]",
        "src/stack/builder.rs [Builder,Limit,impl Builder]",
    ];
    assert_eq!(parts, expected);
    let imports = repo.read("src/stack/compare.rs");
    assert!(!imports.contains('*') && !imports.contains("allow"), "{imports}");
}
