//! `keelson demo`: three workers get in each other's way, and the real server notices. Then
//! scripted agents take a specification to landed code.

mod stage;

use std::{
    thread,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use keelson_model::{
    Finding, Rule, Severity,
    request::{Check, DeclareBreak, Filter, SealDecision, Status},
};
use serde_json::json;

use self::stage::Stage;
use crate::{
    args::Format,
    output::{self, Output},
    render::{self, report::MAX_PLACES},
};

const WORKERS: [&str; 3] = ["storage", "log", "query"];

/// Who meets each rule, and how it came about.
const SCENES: [(&str, Rule, &str); 4] = [
    ("storage", Rule::StaleLink, "`storage` edits a design document that code links to."),
    ("log", Rule::SplitBrain, "`log` writes a decoder that `storage` has just written."),
    ("query", Rule::Megafile, "`query` adds a very long file."),
    (
        "query",
        Rule::UpstreamBreak,
        "`storage` changes a function's signature, and says why. `query` has just added a call.",
    ),
];

pub(crate) fn run(output: Output) -> Result<()> {
    let mut stage = Stage::new()?;
    perform(&mut stage)?;
    let mut findings = Vec::new();
    for (worker, rule, _) in SCENES {
        findings.push(await_finding(&mut stage, worker, rule)?);
    }
    let mut status = stage.call("main", Status {})?;
    status.workers.retain(|it| WORKERS.contains(&it.name.as_str()));
    drop(stage);
    let run = run_agents(output.format)?;
    if output.format == Format::Json {
        let run: serde_json::Value = serde_json::from_slice(&run.stdout)?;
        return output::print_json(
            &json!({ "workers": status.workers, "findings": findings, "run": run }),
        );
    }

    let mut parts = vec![
        "Three workers edit a scratch repository, each in its own git worktree.\n\
         Nothing is committed or merged, and one server sees it all.\n"
            .to_owned(),
        render::swarm::status(&status),
    ];
    for (number, ((worker, _, story), finding)) in (1..).zip(SCENES.iter().zip(&findings)) {
        parts.push(format!("{number}. {story} `{worker}` is told:\n"));
        parts.push(render::finding::annotated(finding, MAX_PLACES));
    }
    parts.push(format!(
        "5. In another repository, `keelson run SPEC.md` has a planner divide a specification among workers.\n\
         These agents are scripted: they call no model, and their tokens are made up.\n\n{}\n{}",
        String::from_utf8_lossy(&run.stderr),
        String::from_utf8_lossy(&run.stdout)
    ));
    parts.push(
        "The scratch repositories are deleted. Next, run `keelson check` in your own.".to_owned(),
    );
    output::print(&parts.join("\n"))
}

fn perform(stage: &mut Stage) -> Result<()> {
    stage.write_all("main", include_str!("demo/main.txt"))?;
    stage.call("main", SealDecision { id: "page-size".to_owned() })?;
    stage.commit_and_fork(&WORKERS)?;

    stage.write_all("storage", include_str!("demo/storage.txt"))?;
    stage.backdate("storage", "pager/src/int.rs")?;
    stage.replace("storage", "docs/decisions/page-size.md", "4 KiB", "8 KiB")?;
    let declaration = DeclareBreak {
        id: "page-ids".to_owned(),
        why: "Files will outgrow 32-bit page numbers".to_owned(),
        migrate: Some("Wrap the number in `PageId`".to_owned()),
        items: Vec::new(),
    };
    stage.call("storage", declaration)?;

    stage.write_all("log", include_str!("demo/log.txt"))?;
    stage.write_all("query", include_str!("demo/query.txt"))?;
    stage.write("query", "sql/src/errors.rs", &megafile())
}

fn run_agents(format: Format) -> Result<std::process::Output> {
    let stage = Stage::new()?;
    stage.write_all("main", include_str!("demo/units.txt"))?;
    stage.write("main", "agent.sh", include_str!("demo/agent.sh"))?;
    stage.commit_and_fork(&[])?;
    stage.keelson(&[
        "run",
        "SPEC.md",
        if format == Format::Json { "--format=json" } else { "--format=human" },
    ])
}

fn megafile() -> String {
    let arms = (1..=1600).map(|code| format!("        {code} => \"SQL{code:04}\",\n"));
    format!(
        "pub fn error_name(code: u32) -> &'static str {{\n    match code {{\n{}        \
         _ => \"unknown\",\n    }}\n}}\n",
        arms.collect::<String>()
    )
}

/// Asks again if need be: other worktrees' edits reach a view only after the watcher's delay.
fn await_finding(stage: &mut Stage, worker: &str, rule: Rule) -> Result<Finding> {
    let deadline = Instant::now() + Duration::from_secs(20);
    let filter = Filter { excerpts: 100, ..Filter::default() };
    let check = Check { changed: true, saved: true, filter };
    // A break is only `info` until its declaration has arrived.
    let is_wanted = |it: &Finding| it.rule == rule && it.severity != Severity::Info;
    loop {
        if let Some(found) = stage.call(worker, check.clone())?.findings.into_iter().find(is_wanted)
        {
            return Ok(found);
        }
        ensure!(Instant::now() < deadline, "worker `{worker}` got no `{rule}` finding");
        thread::sleep(Duration::from_millis(50));
    }
}
