//! Twins within one view, and the look-alikes that are left alone.

use keelson_model::Severity;

use super::{ESCAPE, UVARINT, database, drifted_reader, symbols, twins};
use crate::support::{dedent, varint_reader};

#[test]
fn copies_form_one_group_that_names_a_shared_home() {
    let repo = database();
    repo.write("pager/src/lib.rs", varint_reader("read_varint") + ESCAPE);
    repo.write("wal/src/lib.rs", varint_reader("take_number"));
    repo.write("wal/src/frame.rs", varint_reader("frame_length").replace("shift", "bits"));
    let finding = twins(&repo).single();
    assert_eq!(symbols(&finding), ["read_varint", "frame_length", "take_number"]);
    assert_eq!(finding.severity, Severity::Warning);
    assert!(finding.help.unwrap().contains("to `base`"));
}

#[test]
fn a_drifted_copy_says_where_it_disagrees_and_which_to_keep() {
    let repo = database();
    repo.write("core/src/lib.rs", varint_reader("read_varint").replace("pub ", ""));
    repo.write("wal/src/lib.rs", drifted_reader("frame_length"));
    repo.commit("Read varints");
    let text = twins(&repo).single().full_message();
    for part in [
        "constant `64`",
        "constant `56`",
        "operator `>=`",
        "keep only `read_varint`, make it `pub`",
    ] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn every_kind_of_drift_is_named_for_every_version() {
    let (repo, reader) = (database(), varint_reader("read_varint"));
    repo.write("core/src/lib.rs", &reader);
    repo.write("pager/src/lib.rs", reader.replace("byte & 0x80 == 0", "!(byte & 0x80 == 0)"));
    repo.write("wal/src/lib.rs", reader.replace("shift >= 64", "64 >= shift"));
    let text = twins(&repo).single().full_message();
    for part in ["`pager/src/lib.rs` has 1 extra `!`", "`wal/src/lib.rs` has the same constants"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn the_advice_is_one_that_can_compile() {
    let reader = varint_reader("read_varint");
    let private = reader.replace("pub ", "");
    let cases = [
        (["core/src/main.rs", "wal/src/lib.rs"], "move it to the library of `base`"),
        (["wal/src/lib.rs", "wal/src/main.rs"], "make it `pub`,"),
        (["wal/src/a.rs", "wal/src/b.rs"], "make it `pub(crate)`"),
    ];
    for (paths, expected) in cases {
        let repo = database();
        paths.into_iter().for_each(|path| repo.write(path, &private));
        let help = twins(&repo).single().help.unwrap();
        assert!(help.contains(expected), "{help}");
    }
    let repo = database();
    repo.append("core/Cargo.toml", "[lib]\nproc-macro = true\n");
    ["pager/src/lib.rs", "wal/src/lib.rs"].into_iter().for_each(|path| repo.write(path, &reader));
    assert!(twins(&repo).single().help.unwrap().contains("to a new crate"));
}

#[test]
fn files_for_two_platforms_are_left_alone() {
    let by_attribute = "#[cfg_attr(unix, path = \"unix.rs\")]\n\
                        #[cfg_attr(windows, path = \"windows.rs\")]\nmod sys;\n";
    for (root, is_gated_within) in [(by_attribute, false), ("mod unix;\nmod windows;\n", true)] {
        let repo = database();
        repo.write("wal/src/lib.rs", root);
        for platform in ["unix", "windows"] {
            let gate =
                if is_gated_within { format!("#![cfg({platform})]\n") } else { String::new() };
            repo.write(&format!("wal/src/{platform}.rs"), gate + ESCAPE);
        }
        repo.commit("Both platforms");
        assert!(twins(&repo).is_empty(), "{root}");
    }
    let repo = database();
    let gated = format!("#[cfg(feature = \"io\")]\n{}", varint_reader("read_varint"));
    ["wal/src/a.rs", "wal/src/b.rs"].into_iter().for_each(|path| repo.write(path, &gated));
    assert!(twins(&repo).single().message.contains("duplicates"));
}

#[test]
fn a_large_type_that_stands_twice_is_reported_in_settled_code() {
    let repo = database();
    let token = "pub enum Token { Select, From, Where, Name(String), Number(i64), Comma, Star }";
    ["pager/src/lib.rs", "wal/src/lib.rs"].into_iter().for_each(|path| repo.write(path, token));
    repo.commit("Lex twice");
    assert_eq!(symbols(&twins(&repo).single()), ["Token", "Token"]);
}

#[test]
fn a_reimplementation_a_type_and_a_table_are_found() {
    let repo = database();
    let header = "pub struct Header { pub magic: u32, pub page_size: u16, pub checksum: u64 }\n";
    let table = |name| format!("pub const {name}: [u16; 6] = [31, 59, 90, 120, 151, 181];\n");
    repo.write("pager/src/lib.rs", varint_reader("read_varint") + header + &table("DAYS_BEFORE"));
    repo.write("wal/src/lib.rs", UVARINT.to_owned() + header + &table("MONTH_STARTS"));
    let findings = twins(&repo);
    let mut groups: Vec<_> = findings.iter().map(symbols).collect();
    groups.sort();
    assert_eq!(
        groups,
        [["DAYS_BEFORE", "MONTH_STARTS"], ["Header", "Header"], ["read_varint", "decode_uvarint"]]
    );
}

#[test]
fn copies_in_one_file_are_found() {
    let repo = database();
    repo.write("wal/src/lib.rs", varint_reader("read_varint") + &drifted_reader("frame_length"));
    assert_eq!(symbols(&twins(&repo).single()), ["read_varint", "frame_length"]);
}

#[test]
fn a_slight_twin_is_told_only_to_whoever_writes_it() {
    const HELPER: &str = "fn millis(span: Duration) -> u64 {
        span.as_millis().try_into().unwrap_or(u64::MAX)
    }";
    let repo = database();
    repo.write("pager/src/lib.rs", HELPER);
    repo.commit("Time reads");
    repo.write("wal/src/lib.rs", HELPER);
    assert_eq!(twins(&repo).single().severity, Severity::Info);
    repo.commit("Time writes");
    assert!(twins(&repo).is_empty());
}

#[test]
fn code_that_is_built_apart_from_the_product_counts_as_tests_do() {
    for path in ["fuzz/targets/frames.rs", "wal/build.rs", "wal/src/test_support/frames.rs"] {
        let repo = database();
        repo.write("pager/src/lib.rs", varint_reader("read_varint"));
        repo.write(path, drifted_reader("frame_length"));
        repo.commit("Read varints");
        assert!(twins(&repo).is_empty(), "{path}");
        assert_eq!(repo.findings("duplicates --tests").len(), 1, "{path}");

        repo.write("wal/src/fuzzy/mod.rs", drifted_reader("frame_length"));
        repo.commit("Read them in the product again");
        assert_eq!(twins(&repo).single().locations.len(), 3, "{path}");
    }
}

#[test]
fn look_alikes_are_left_alone() {
    let display = |name: &str| {
        dedent(&format!(
            "
            pub struct {name} {{ file: u32, slot: u32 }}
            impl {name} {{
                pub fn new(file: u32, slot: u32) -> Self {{ Self {{ file, slot }} }}
            }}
            impl std::fmt::Display for {name} {{
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {{
                    write!(f, \"{{}}:{{}}\", self.file, self.slot)?;
                    if self.slot == 0xffff {{ f.write_str(\" (overflow)\")?; }}
                    Ok(())
                }}
            }}
            "
        ))
    };
    let reader = varint_reader("read_varint");
    let wrapper = "pub fn read_varint(bytes: &[u8]) -> Result<(u64, usize), String> {
        if bytes.is_empty() { return Err(String::from(\"varint is truncated\")); }
        pager::read_varint(bytes)
    }";
    let cases = [
        ("boilerplate", display("PageId"), display("FrameId")),
        ("wrapper", reader.clone(), wrapper.to_owned()),
        ("test", reader.clone(), format!("#[cfg(test)]\nmod tests {{ {reader} }}")),
        ("generated", reader.clone(), format!("// @generated\n{reader}")),
        ("cfg", format!("#[cfg(unix)]\n{reader}#[cfg(not(unix))]\n{reader}"), String::new()),
        ("siblings", varint_reader("read_u64"), varint_reader("read_u32").replace("64", "32")),
    ];
    let repo = database();
    for (case, ours, theirs) in cases {
        repo.write("pager/src/lib.rs", ours);
        repo.write("wal/src/lib.rs", theirs);
        assert_eq!(twins(&repo).places(), [""; 0], "{case}");
    }
}

#[test]
fn test_code_counts_when_asked() {
    let repo = database();
    repo.write("pager/src/lib.rs", varint_reader("read_varint"));
    repo.write("wal/tests/replay.rs", varint_reader("read_varint"));
    repo.findings("duplicates").assert_none();
    repo.findings("duplicates --tests").single();
    repo.write("keelson.toml", "[split-brain]\ntests = true\n");
    twins(&repo).single();
}

#[test]
fn a_waiver_needs_a_reason_and_a_twin() {
    let repo = database();
    let waived =
        |reason| format!("// keelson: allow(split-brain){reason}\n{}", varint_reader("take"));
    repo.write("pager/src/lib.rs", varint_reader("read_varint"));
    repo.write("wal/src/lib.rs", waived(""));
    assert_eq!(
        repo.check().places(),
        ["bad-waiver wal/src/lib.rs:1", "split-brain pager/src/lib.rs:1"]
    );
    repo.write("wal/src/lib.rs", waived(": frozen */").replacen("//", "/*", 1));
    repo.check().assert_none();
    repo.write("wal/src/lib.rs", waived(": the log's format is frozen"));
    repo.check().assert_none();
    repo.write("pager/src/lib.rs", "");
    assert_eq!(repo.check().places(), ["bad-waiver wal/src/lib.rs:1"]);
}

#[test]
fn only_a_new_twin_is_the_workers_own() {
    let repo = database();
    repo.write("pager/src/lib.rs", varint_reader("read_varint") + ESCAPE);
    repo.write("wal/src/lib.rs", varint_reader("take_number"));
    repo.commit("An old twin");
    let id = twins(&repo).single().id;
    let worker = repo.worktree("worker");
    worker.write("wal/src/lib.rs", format!("\n\n{}", drifted_reader("take_number")));
    worker.findings("check --changed").assert_none();
    assert_eq!(twins(&worker).single().id, id);
    worker.append("wal/src/lib.rs", &ESCAPE.replace("escape_html", "quote"));
    assert_eq!(symbols(&worker.findings("check --changed").single()), ["quote", "escape_html"]);
}

#[test]
fn three_parallel_crates_are_one_finding() {
    let repo = database();
    for folder in ["core", "pager", "wal"] {
        repo.write(&format!("{folder}/src/lib.rs"), "mod codec;");
        repo.write(&format!("{folder}/src/codec.rs"), varint_reader("read_varint") + ESCAPE);
    }
    assert_eq!(repo.findings("duplicates").len(), 2);
    let by_crate = repo.findings("duplicates --by crate").single();
    assert!(by_crate.message.contains("`base`, `pager` and `wal`"), "{}", by_crate.message);
    let by_module = repo.findings("duplicates --by module").single();
    assert!(by_module.message.contains("`wal::codec`"), "{}", by_module.message);
    assert_eq!(by_module.locations.len(), 6);

    let repo = database();
    repo.write("wal/src/lib.rs", format!("mod one {{\n{ESCAPE}}}\nmod two {{\n{ESCAPE}}}\n"));
    let inline = repo.findings("duplicates --by module").single();
    assert!(inline.message.contains("`wal::one` and `wal::two`"), "{}", inline.message);
}

#[test]
fn a_crowd_of_copies_is_one_finding_even_where_their_constants_differ() {
    let repo = database();
    for step in [|_| 7, |at| at] {
        let copy =
            |at| varint_reader(&format!("read_{at}")).replace("7;", &format!("{};", step(at)));
        repo.write("wal/src/lib.rs", (0..300).map(copy).collect::<String>());
        assert_eq!(twins(&repo).single().locations.len(), 300);
    }
}
