//! What counts as weakening a function or a setting, and what does not.

use keelson_model::Config;

use super::{ChangedFile, Kind, in_texts, pairs::Pairs};

const TEST: &str = "#[test]\nfn reads() {\n    let page = read(1);\n    assert_eq!(page.len(), 4);\n    assert!(page.is_clean(), \"dirty\");\n}\n";
const FIRST: &str = "assert_eq!(page.len(), 4);";

fn kinds(changes: &[(&str, &str, &str)]) -> Vec<Kind> {
    let text = |it: &str| Some(it.to_owned()).filter(|it| !it.is_empty());
    let file = |&(path, before, after): &(&str, &str, &str)| ChangedFile {
        path: path.into(),
        before: text(before),
        after: text(after),
    };
    let (files, config) = (Vec::from_iter(changes.iter().map(file)), Config::default());
    in_texts(&files, &Pairs::of(&files, &|_| false), [&config; 2])
        .iter()
        .map(|it| it.kind)
        .collect()
}

fn of_edit(old: &str, new: &str) -> Vec<Kind> {
    kinds(&[("a.rs", TEST, &TEST.replacen(old, new, 1))])
}

#[test]
fn an_assertion_that_cannot_fail_is_found_in_each_form() {
    for condition in [
        "true",
        "(1 < 2)",
        "x || true",
        "a.is_ok() || a.is_err()",
        "a || !a",
        "x == x",
        "p.len() >= 0",
        "matches!(p, _)",
    ] {
        assert_eq!(
            of_edit(FIRST, &format!("assert!({condition}, \"m\");")),
            [Kind::TrivialAssertion],
            "{condition}"
        );
    }
    assert_eq!(of_edit("page.len(), 4", "page.len(), page.len()"), [Kind::TrivialAssertion]);
    assert_eq!(of_edit("page.len(), 4", "4, 4"), [Kind::TrivialAssertion]);
    for condition in [
        "x == y",
        "a.is_ok() || b.is_err()",
        "a && p.len() >= 0",
        "matches!(p, (1, _))",
        "f(a || true)",
    ] {
        assert_eq!(of_edit(FIRST, &format!("assert!({condition});")), [], "{condition}");
    }
}

#[test]
fn a_test_that_checks_less_is_found() {
    assert_eq!(of_edit(FIRST, ""), [Kind::RemovedAssertion]);
    assert_eq!(of_edit(FIRST, &format!("// {FIRST}")), [Kind::RemovedAssertion]);
    assert_eq!(of_edit("let page", "return;\nlet page"), [Kind::EmptiedTest]);
    assert_eq!(of_edit("let page", "if slow() { return; }\nlet page"), [Kind::IgnoredTest]);
    assert_eq!(of_edit("fn reads", "#[should_panic]\nfn reads"), [Kind::IgnoredTest]);
    for body in ["", "println!(\"skipped\");", "if false { read(1); }"] {
        let emptied = format!("#[test]\nfn reads() {{ {body} }}");
        assert_eq!(kinds(&[("a.rs", TEST, &emptied)]), [Kind::EmptiedTest], "{body}");
    }
    let helped = "#[tokio::test]\nasync fn t() { check(1); check(2); }";
    assert_eq!(
        kinds(&[("a.rs", helped, &helped.replace("check(2);", ""))]),
        [Kind::RemovedAssertion]
    );
    assert_eq!(
        kinds(&[("a.rs", "fn f() { debug_assert!(a); g() }", "fn f() { g() }")]),
        [Kind::RemovedInvariant]
    );
}

#[test]
fn an_assertion_that_moves_or_is_updated_is_no_loss() {
    assert_eq!(of_edit("4)", "8)"), []);
    assert_eq!(of_edit("\"dirty\"", "\"not clean\","), []);
    let short = TEST.replace(FIRST, "");
    assert_eq!(
        kinds(&[("a.rs", TEST, &short), ("b.rs", "", &format!("#[test] fn size() {{ {FIRST} }}"))]),
        []
    );
    let helped = TEST.replace(FIRST, "is_sized(&page);")
        + "fn is_sized(it: &Page) { assert_eq!(it.len(), 4) }";
    assert_eq!(kinds(&[("a.rs", TEST, &helped)]), []);
    assert_eq!(kinds(&[("a.rs", TEST, ""), ("b.rs", "", &TEST.replace('\n', "\r\n"))]), []);
}

#[test]
fn only_a_new_stub_or_allowed_lint_counts() {
    let (stub, allow) = ("fn f() { todo!() }", "#[allow(dead_code)]\nfn g() {}");
    assert_eq!(kinds(&[("a.rs", "", stub)]), [Kind::Stub]);
    assert_eq!(
        kinds(&[("a.rs", "", "fn f() { \"todo!()\"; } #[cfg(test)] mod m { fn g() { todo!() } }")]),
        []
    );
    for attribute in [
        allow,
        "#![cfg_attr(test, expect(unused, reason = \"x\"))]",
        "// keelson: allow(megafile): x\n",
    ] {
        assert_eq!(kinds(&[("a.rs", "", attribute)]), [Kind::AllowedLint], "{attribute}");
    }
    let both = format!("{stub}\n{allow}");
    assert_eq!(kinds(&[("a.rs", &both, ""), ("b.rs", "", &both)]), []);
    assert_eq!(
        kinds(&[("a.rs", "#![deny(warnings)]\nfn f() {}", "fn f() {}")]),
        [Kind::AllowedLint]
    );
    let lints = "[lints.rust]\nunused = \"deny\"\n";
    assert_eq!(
        kinds(&[("Cargo.toml", lints, &lints.replace("deny", "allow"))]),
        [Kind::AllowedLint]
    );
}

#[test]
fn an_edit_to_ci_counts_unless_it_is_a_comment() {
    let (path, steps) = (".github/workflows/ci.yml", "steps:\n  - run: cargo test\n");
    assert_eq!(kinds(&[(path, steps, "steps:\n")]), [Kind::Ci]);
    assert_eq!(kinds(&[(path, steps, &format!("# Tests.\n{steps}"))]), []);
}

#[test]
fn an_assertion_that_never_runs_is_a_removed_one() {
    for dead in [format!("if false {{ {FIRST} }}"), format!("let _check = || {{ {FIRST} }};")] {
        assert_eq!(of_edit(FIRST, &dead), [Kind::RemovedAssertion], "{dead}");
    }
    assert_eq!(of_edit(FIRST, &format!("let run = || {{ {FIRST} }}; run();")), []);
}

#[test]
fn a_manifest_can_switch_tests_off() {
    let edit =
        |added: &str| kinds(&[("a/Cargo.toml", "[package]\n", &format!("[package]\n{added}"))]);
    assert_eq!(edit("[lib]\ntest=false # slow\n"), [Kind::IgnoredTest]);
    assert_eq!(edit("[[bin]]\nname = 'new'\ntest = false\n"), []);
}
