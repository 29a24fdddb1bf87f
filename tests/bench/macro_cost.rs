//! What `#[decision]` costs its users: compiler time for each link, and a cold build beside serde.

use std::fs;

use keelson_records::{Document, SealKind};

use crate::{
    cpu::{self, median},
    support::{Repo, project_root},
};

const LINKS: usize = 1_000;
const DOCUMENTS: usize = 200;
const ROUNDS: usize = 5;

pub(crate) fn run(_arguments: &[String]) -> anyhow::Result<()> {
    links()?;
    cold_builds()
}

fn links() -> anyhow::Result<()> {
    let repo = Repo::new("//- crates/pager/src/lib.rs crate deps:keelson-macros\n");
    let section = "## Section\n\nA page holds *whole* records, and `spill` moves the rest, as \
                   [the note](note.md) says.\n\n- One reason for it\n- Another reason\n\n";
    for at in 0..DOCUMENTS {
        let text = format!("---\nstatus: accepted\n---\n# Decision {at}\n\n{}", section.repeat(20));
        let seal = Document::parse(&text).next_seal(SealKind::Revision { why: None });
        repo.write(&format!("docs/decisions/d{at}.md"), format!("{text}{seal}\n"));
    }
    let builder = repo.sharing_target();
    builder.cargo("build").succeeds();
    let build = |is_linked: bool| {
        let item = |at: usize| {
            let link = format!("#[keelson_macros::decision(\"d{}\")]", at % DOCUMENTS);
            format!("{}\npub fn f{at}() -> usize {{ {at} }}\n", if is_linked { &link } else { "" })
        };
        repo.write("crates/pager/src/lib.rs", (0..LINKS).map(item).collect::<String>());
        cpu::time_of(&builder, env!("CARGO"), "build")
    };
    let (mut plain, mut linked) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        plain.push(build(false)?);
        linked.push(build(true)?);
    }
    let (plain, linked) = (median(plain), median(linked));
    let each = linked.saturating_sub(plain) / LINKS as u32;
    println!(
        "{LINKS} links to {DOCUMENTS} documents: {linked:.2?} of CPU, {plain:.2?} without, {each:.0?} a link"
    );
    Ok(())
}

fn cold_builds() -> anyhow::Result<()> {
    let (macros, serde) = (
        "keelson-macros = { path = '$MACROS' }",
        "serde = { version = '1', features = ['derive'] }",
    );
    let dependencies = [
        ("the macro alone", macros.to_owned()),
        ("serde alone", serde.to_owned()),
        ("both", format!("{macros}\n{serde}")),
    ];
    let mut times = vec![Vec::new(); dependencies.len()];
    for _ in 0..ROUNDS {
        for ((_, dependency), times) in dependencies.iter().zip(&mut times) {
            let repo = Repo::new(&format!(
                "//- Cargo.toml\n[package]\nname = 'user'\nedition = '2024'\n\
                 [dependencies]\n{dependency}\n//- src/lib.rs\n"
            ));
            fs::copy(project_root().join("Cargo.lock"), repo.path("Cargo.lock"))?;
            // Cargo compiles what comes from git or a registry without incremental state.
            let builder = repo.with_env("CARGO_INCREMENTAL", "0");
            times.push(cpu::time_of(&builder, env!("CARGO"), "build -j1")?);
        }
    }
    let times: Vec<_> = times.into_iter().map(median).collect();
    for ((name, _), time) in dependencies.iter().zip(&times) {
        println!("cold build of {name}: {time:.2?} of CPU");
    }
    let (added, ratio) = (times[2].saturating_sub(times[1]), times[2].div_duration_f64(times[1]));
    println!("beside serde the macro adds {added:.2?}, which makes {ratio:.2} times serde alone");
    Ok(())
}
