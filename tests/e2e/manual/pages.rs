//! The repository in which each page's examples run.

use std::fs;

use super::examples::{self, Mode};
use crate::support::{Checkout, Repo, constants};

const WORKSPACE: &str = "
    //- .gitignore
    /target
    //- pager/src/lib.rs crate
    use std::fmt;

    pub fn read_page(file: &[u8], number: u32) -> &[u8] {
        &file[number as usize * 4096..][..4096]
    }

    pub mod int;
    //- pager/src/int.rs
    //! Integers as the file stores them.
    //- wal/src/lib.rs crate deps:pager
    pub fn header(file: &[u8]) -> &[u8] {
        pager::read_page(file, 0)
    }
";

const DECODER: &str = "
pub fn decode_varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let (mut value, mut shift) = (0u64, 0);
    for (index, byte) in bytes.iter().enumerate() {
        if shift > 63 {
            return None;
        }
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some((value, index + 1));
        }
        shift += 7;
    }
    None
}
";

struct Sample {
    main: Repo,
    storage: Checkout,
    log: Checkout,
}

impl Sample {
    fn new() -> Sample {
        Sample::of(&WORKSPACE.replace("    use std::fmt;\n\n", ""))
    }

    fn of(fixture: &str) -> Sample {
        let main = Repo::new(fixture);
        Sample { storage: main.worktree("storage"), log: main.worktree("log"), main }
    }

    /// `storage` removes an import that `log` begins to use.
    fn with_collision() -> Sample {
        let sample = Sample::of(WORKSPACE);
        sample.storage.replace("pager/src/lib.rs", "use std::fmt;\n\n", "");
        sample.log.append("pager/src/lib.rs", "\npub fn flush() -> fmt::Result {\n    Ok(())\n}\n");
        sample
    }

    fn claimed(self) -> Sample {
        self.storage.keelson("claim pager").succeeds();
        self.log.keelson("claim wal").succeeds();
        self
    }

    fn committed(self) -> Sample {
        self.storage.commit("Work on the pager");
        self.log.commit("Work on the log");
        self
    }

    fn widen_page_numbers(&self) {
        self.storage.replace("pager/src/lib.rs", "number: u32", "number: u64");
    }

    fn write_two_decoders(&self) {
        self.storage.append("pager/src/int.rs", DECODER);
        self.storage.commit("Decode integers");
        // The ledger notes who wrote it first.
        self.storage.keelson("check").succeeds();
        self.log.append(
            "wal/src/lib.rs",
            &DECODER.replace("decode_varint", "read_length").replace("63", "56"),
        );
    }
}

fn check(page: &str, start: &Checkout) {
    examples::check(&format!("docs/{page}.md"), start, Mode::Examples);
}

#[test]
fn readme() {
    let sample = Sample::new().claimed();
    sample.storage.append("pager/src/int.rs", DECODER);
    sample.widen_page_numbers();
    let declare =
        "break declare page-ids --why 'Files outgrow 32-bit page numbers' --migrate 'Pass a u64'";
    sample.storage.keelson(declare).succeeds();
    sample.storage.commit("Widen page numbers");
    let start = sample.log.sharing_target();
    fs::rename(start.path("Cargo.lock"), sample.main.path("Cargo.lock")).unwrap();
    examples::check("README.md", &start, Mode::Walkthrough);
}

#[test]
fn tutorial() {
    let folder = Repo::without_git("//- notes.md").sharing_target();
    examples::check("docs/tutorial.md", &folder.beside(""), Mode::Walkthrough);
}

#[test]
fn glossary() {
    check("glossary", &Sample::new().claimed().main);
}

#[test]
fn comparison() {
    check("comparison", &Sample::with_collision().committed().main);
}

#[test]
fn agents() {
    let sample = Sample::new().claimed();
    sample.storage.keelson("guide add 'Run the log tests with --release'").succeeds();
    check("guides/agents", &sample.main);
}

#[test]
fn editors() {
    check("guides/editors", &Sample::with_collision().log);
}

#[test]
fn workers() {
    let sample = Sample::new();
    sample.storage.replace("pager/src/lib.rs", "4096", "8192");
    sample.log.replace("pager/src/lib.rs", "[..4096]", "[..512]");
    examples::check("docs/guides/workers.md", &sample.log, Mode::ExamplesWithServer);
}

#[test]
fn decisions() {
    check("guides/decisions", &Sample::new().main);
}

#[test]
fn duplicates() {
    let sample = Sample::new();
    sample.write_two_decoders();
    check("guides/duplicates", &sample.log);
}

#[test]
fn breaks() {
    let sample = Sample::new().claimed();
    sample.widen_page_numbers();
    check("guides/breaks", &sample.storage);
}

#[test]
fn landing() {
    let sample = Sample::new();
    sample.storage.append("pager/src/int.rs", DECODER);
    sample.log.append("wal/src/lib.rs", "\npub const MAGIC: &[u8] = b\"WAL1\";\n");
    check("guides/landing", &sample.committed().main);
}

#[test]
fn review() {
    let test = "\n#[test]\nfn reads_the_last_page() {\n    assert_eq!(read_page(&[7; 8192], 1), [7; 4096]);\n}\n";
    let main = Repo::new(WORKSPACE);
    main.append("pager/src/lib.rs", test);
    main.commit("Test the pager");
    let storage = main.worktree("storage");
    storage.replace("pager/src/lib.rs", "#[test]\n", "#[test]\n#[ignore]\n");
    storage.commit("Make the tests pass");
    check("guides/review", &main);
}

#[test]
fn dashboard() {
    let main = Repo::new(WORKSPACE);
    main.keelson("task add 'Add a page cache'").succeeds();
    for question in ["Which checksum?", "How wide is a frame length?"] {
        main.keelson(&format!("ask '{question}'")).succeeds();
    }
    check("guides/dashboard", &main);
}

#[test]
fn run() {
    let script = "case $KEELSON_ROLE/$(cat) in
        planner/*'Tasks below it'*) keelson usage add --model claude-opus-4-5 --input 9000 --output 300 ;;
        planner/*)
            keelson usage add --model claude-opus-4-5 --input 24000 --output 3000
            printf '%s\\n' '- Add a checksum' '- Verify each page' '  after: Add a checksum' | keelson task import - ;;
        *)
            keelson usage add --model claude-haiku-4-5 --input 40000 --output 5000 --cache-read 300000
            echo \"pub const PART_$KEELSON_TASK: u8 = 0;\" >> pager/src/int.rs ;;
        esac; keelson task done";
    let main = Repo::new(WORKSPACE);
    main.write("agent.sh", script);
    main.write(
        "keelson.toml",
        "[land]\ngate = []\n[agents.script]\nclient = 'command'\ncommand = ['sh', 'agent.sh']\n",
    );
    main.commit("Name the agent");
    examples::check("docs/guides/run.md", &main, Mode::ExamplesWithServer);
}

#[test]
fn tasks() {
    let main = Repo::new(WORKSPACE);
    main.write("keelson.toml", "[land]\ngate = []\n");
    main.append("pager/src/int.rs", DECODER);
    main.commit("Decode integers");
    let _workers = ["storage", "log"].map(|name| main.worktree(name));
    let plan = "\
# Checksums

- [ ] Protect the data
  - [ ] Add a CRC-32 function
    Use the polynomial of zlib.
    scope: pager
  - [ ] Check each page
    after: Add a CRC-32 function
    accept: cargo test --package pager
- [ ] Decode a varint
";
    main.beside("").write("plan.md", plan);
    check("guides/tasks", &main);
}

#[test]
fn clean_up() {
    let sample = Sample::new();
    sample.main.append("pager/src/lib.rs", &constants(2_000));
    sample.main.commit("Add constants");
    check("guides/clean-up", &sample.main);
}

#[test]
fn ci() {
    let sample = Sample::new();
    sample.widen_page_numbers();
    sample.log.append(
        "wal/src/lib.rs",
        "\npub fn tail(file: &[u8]) -> &[u8] {\n    pager::read_page(file, 1)\n}\n",
    );
    check("guides/ci", &sample.committed().storage);
}

#[test]
fn machines() {
    let sample = Sample::new();
    sample.log.append("wal/src/lib.rs", DECODER);
    let Sample { main, storage, log } = sample.committed();
    main.write("keelson.toml", "branches = [\"agent/*\"]\n");
    main.git("remote add origin ../elsewhere");
    main.git("update-ref refs/remotes/origin/agent/wal log");
    main.remove_worktree(&storage);
    main.remove_worktree(&log);
    main.git("branch -D storage log");
    check("guides/machines", &main);
}

#[test]
fn configuration() {
    check("reference/configuration", &Sample::new().main);
}

#[test]
fn documents() {
    let repo = Repo::new(
        "
        //- docs/adr/0001-page-size.md
        # Pages are 4 KiB

        Status: superseded by [0002](0002-extents.md)
        //- docs/adr/0002-extents.md
        # Store extents, not pages

        Status: accepted
        ",
    );
    check("reference/documents", &repo);
}

#[test]
fn storage() {
    check("reference/storage", &Sample::new().main);
}

#[test]
fn server() {
    examples::check("docs/reference/server.md", &Repo::new(WORKSPACE), Mode::ExamplesWithServer);
}
