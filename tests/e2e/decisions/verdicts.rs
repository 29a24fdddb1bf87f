//! One table of links and documents, judged by `cargo build` and by the server.

use std::collections::BTreeMap;

use keelson_model::Severity::{self, Error, Warning};
use keelson_records::{Document, SealKind};
use serde_json::Value;

use super::{TEXT, sealed};
use crate::support::Repo;

const VERSION_1: &str =
    "# Page size\n\nPages are 4 KiB.\n\n<!-- keelson v1 rev=1 digest=0de3e24e689b -->\n";

struct Row {
    /// The crate's name. It has a folder of decisions to itself.
    name: &'static str,
    file: &'static str,
    document: Vec<u8>,
    link: &'static str,
    verdict: Option<(Severity, &'static str)>,
}

#[rustfmt::skip]
fn table() -> Vec<Row> {
    let first = sealed(TEXT, None);
    let edited = first.replace("4 KiB", "8 KiB");
    let second = sealed(&edited, Some("Pages grow"));
    let third = sealed(&second.replace("8 KiB", "9 KiB"), Some("Once more"));
    let rival = sealed(&first.replace("4 KiB", "2 KiB"), Some("Pages shrink"));
    let rivals = format!("{second}{}\n", rival.lines().last().unwrap());
    let editorial = format!("{edited}{}\n", Document::parse(&edited).next_seal(SealKind::Editorial));
    let status = |status: &str| format!("---\nstatus: {status}\n---\n{first}");
    let row = |name, document: &str, link, verdict| Row { name, file: "pages.md", document: document.into(), link, verdict };
    let error = |text| Some((Error, text));
    vec![
        row("holds", &first, r#""pages""#, None),
        row("version_1", VERSION_1, r#""pages""#, None),
        row("escapes", &first, r#""p\x61ges", /* The first. */ rev = 0x1"#, None),
        row("heading", &first, r#""pages#overflow""#, None),
        row("later", &second, r#""pages", rev = 2"#, None),
        row("editorial", &editorial, r#""pages""#, None),
        row("rewrapped", &first.replace("are 4", "are\n4"), r#""pages""#, None),
        row("proposed", &status("proposed"), r#""pages""#, None),
        row("in_part", &status("partly superseded"), r#""pages""#, None),
        Row { file: "old/pages.md", ..row("nested", &first, r#""pages""#, None) },
        row("missing", &first, r#""pgaes""#, error("cannot find decision `pgaes`; did you mean `pages`?")),
        Row { file: "0007-pages.md", ..row("number", &first, r#""ADR-7""#, error("did you mean `0007-pages`?")) },
        row("no_heading", &first, r#""pages#overflw""#, error("has no heading `overflw`; did you mean `overflow`?")),
        row("superseded", &status("superseded by blocks"), r#""pages""#, error("`blocks` replaces it")),
        row("rejected", &status("rejected"), r#""pages""#, error("is rejected")),
        row("deprecated", &status("deprecated"), r#""pages""#, error("is deprecated")),
        row("edited", &edited, r#""pages""#, error("the edit is not recorded")),
        row("version_1_edited", &VERSION_1.replace("4 KiB", "8 KiB"), r#""pages""#, error("was edited")),
        row("behind", &third, r#""pages""#, error("(rev 2: Pages grow; rev 3: Once more)")),
        row("ahead", &first, r#""pages", rev = 2"#, error("which is only at revision 1")),
        row("rivals", &rivals, r#""pages", rev = 2"#, error("two different seals for revision 2")),
        row("newer", &first.replace("keelson v2", "keelson v3"), r#""pages""#, error("upgrade Keelson")),
        row("arguments", &first, r#""pages", rev = 0"#, error("a whole number from 1")),
        Row { file: "pages.rst", ..row("markup", &first, r#""pages""#, error("it is reStructuredText")) },
        Row { document: b"# Gr\xf6\xdfe\n".to_vec(), ..row("latin", "", r#""pages""#, error("not UTF-8")) },
        row("unsealed", TEXT, r#""pages""#, Some((Warning, "append this line to it: <!-- keelson v2 rev=1"))),
    ]
}

#[test]
fn the_macro_and_the_server_agree() {
    check_table(|bytes| bytes.to_vec());
}

#[test]
fn a_windows_checkout_gives_the_same_verdicts() {
    check_table(|bytes| {
        let lines: Vec<_> = bytes.split(|&byte| byte == b'\n').collect();
        ["\u{feff}".as_bytes(), &lines.join(&b"\r\n"[..])].concat()
    });
}

fn check_table(spell: fn(&[u8]) -> Vec<u8>) {
    let (repo, rows) = (Repo::new("//- README.md\n"), table());
    for Row { name, file, document, link, .. } in &rows {
        repo.apply(&format!("//- {name}/src/lib.rs crate:row_{name} deps:keelson-macros\n"));
        let code = format!("\n#[keelson_macros::decision({link})]\npub fn read() {{}}\n");
        repo.write(&format!("{name}/src/lib.rs"), spell(code.as_bytes()));
        repo.write(&format!("{name}/docs/decisions/{file}"), spell(document));
    }
    let build = repo.cargo("build --keep-going --message-format json");
    let mut compiler = BTreeMap::new();
    for line in build.stdout.lines() {
        let message = &serde_json::from_str::<Value>(line).unwrap()["message"];
        if let Some(path) = message["spans"][0]["file_name"].as_str() {
            assert!(compiler.insert(path.to_owned(), message.clone()).is_none(), "{build}");
        }
    }
    let server = repo.served().check();
    for Row { name, verdict, .. } in rows {
        let path = format!("{name}/src/lib.rs");
        let findings: Vec<_> = server.iter().filter(|it| *it.locations[0].path == path).collect();
        let Some((severity, text)) = verdict else {
            assert!(
                findings.is_empty() && !compiler.contains_key(&path),
                "{name}: {findings:?}\n{build}"
            );
            continue;
        };
        let ([finding], Some(message)) = (&findings[..], compiler.get(&path)) else {
            panic!("{name}: {findings:?}\n{build}")
        };
        let whole = finding.full_message().replace('\n', ": ");
        assert!(whole.contains(text), "{name}: {whole}");
        // A macro can give a warning's text only as a note.
        let said = if severity == Error { message } else { &message["children"][0] };
        assert_eq!(said["message"], whole, "{name}: {message}");
        assert_eq!(
            (finding.severity, message["level"].as_str()),
            (severity, Some(severity.as_str()))
        );
        let (span, at) = (&message["spans"][0], &finding.locations[0]);
        assert_eq!(
            [&span["line_start"], &span["column_start"], &span["column_end"]],
            [at.line, at.column, at.end_column]
        );
        assert_eq!((at.line, at.column), (2, 28), "{name}: the error stands on the id");
    }
}
