//! A planner writes no code, and only the task that decides a question writes its decision.

use keelson_coord::{TaskRow, tasks};
use keelson_model::{Error, ErrorCode, Finding, Location, RelPath, Role, Rule};
use keelson_records::question_key;

use super::advice::changed_paths;
use crate::{Context, View};

const PROSE: [&str; 6] = ["adoc", "markdown", "md", "mdx", "rst", "txt"];
const IMAGES: [&str; 5] = ["gif", "jpeg", "jpg", "png", "svg"];
const HELP: &str = "describe it as a task instead, with `keelson task add TITLE --brief TEXT`";

pub(super) fn violations(cx: &Context<'_>) -> Vec<Finding> {
    // Workers who share a checkout share its change, and any of them may have made it.
    let is_planning = |worker: &&str| planner_task(cx, worker).is_some();
    let is_other_agent = |worker: &&str| {
        tasks::held_by(cx.swarm.ledger, worker).next().is_some() && !is_planning(worker)
    };
    let Some(row) =
        planner_task(cx, cx.worker).filter(|_| !cx.view.workers.iter().any(is_other_agent))
    else {
        return Vec::new();
    };
    let mut paths = changed_paths(cx.swarm, cx.view);
    // What was there when it took the task is another task's work.
    let is_new = |path: &RelPath| {
        let at_start = row.start_commit.as_deref().map(|it| cx.swarm.objects.committed(it, path));
        let is_committed = cx.view.files().get(path).is_none() || cx.is_committed(cx.view, path);
        let at_head = cx.view.head_commit.map(|it| cx.swarm.objects.committed(it, path));
        !is_committed || at_start != at_head || !is_of_earlier_task(cx, row)
    };
    paths.retain(|path| !is_document(path) && is_new(path));
    let finding = |path: RelPath| {
        let location = match cx.view.files().get(&path) {
            Some(file) => View::locate_file(file).marked(),
            None => Location::new(path.clone(), Default::default()),
        };
        Finding {
            help: Some(format!("undo this edit, and {HELP}")),
            is_mine: true,
            ..Finding::new(Rule::RoleViolation, &[&path], describe(row, &path), vec![location])
        }
    };
    paths.into_iter().map(finding).collect()
}

/// For files that the worker is about to edit.
pub fn refuse_edit(cx: &Context<'_>, paths: &[RelPath]) -> Result<(), Error> {
    let code = paths.iter().find(|path| !is_document(path));
    match planner_task(cx, cx.worker)
        .filter(|_| cx.view.config.is_on(Rule::RoleViolation))
        .zip(code)
    {
        Some((row, path)) => {
            let message = format!("{}: leave it, and {HELP}", describe(row, path));
            Err(Error::new(ErrorCode::NotAllowed, message))
        }
        None => Ok(()),
    }
}

/// The decisions of this change whose questions are another worker's task to decide.
pub(super) fn usurped_questions(cx: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for change in &cx.view.own_change().files {
        let decides = |tree: keelson_index::Tree<'_>, id| {
            let document = tree.files()[id].decision()?.document.as_ref().ok()?;
            (!document.lifecycle.status.is_retired()).then(|| document.decides.clone())
        };
        let before = change.before.and_then(|id| decides(cx.view.start(), id)).unwrap_or_default();
        let Some((file, questions)) =
            change.after.and_then(|id| Some((id, decides(cx.view.tree, id)?)))
        else {
            continue;
        };
        for question in questions.iter().filter(|it| !before.contains(it)) {
            let Some(TaskRow { task, .. }) = foreign_decider(cx, question) else { continue };
            let written =
                task.decides.iter().find(|it| question_key(it) == *question).unwrap_or(question);
            let message = format!(
                "`{}` decides \"{written}\", which is for {} to decide",
                change.path,
                task.label()
            );
            let help = format!(
                "remove this decision, and give your view with `keelson task tell {} TEXT`",
                task.id
            );
            let locations = vec![View::locate_file(&cx.view.files()[file]).marked()];
            findings.push(Finding {
                help: Some(help),
                is_mine: true,
                ..Finding::new(
                    Rule::DecisionConflict,
                    &[&change.path, question],
                    message,
                    locations,
                )
            });
        }
    }
    findings
}

/// The task that is to decide a question, unless this worker has it or a part of it.
pub fn foreign_decider<'a>(cx: &Context<'a>, question: &str) -> Option<&'a TaskRow> {
    let ledger = cx.swarm.ledger;
    let is_ours = |row: &&TaskRow| {
        row.takers
            .iter()
            .any(|it| it.as_str() == cx.worker || cx.view.workers.contains(&it.as_str()))
            || row.task.branch.is_some() && row.task.branch.as_deref() == cx.view.branch
    };
    tasks::decider(ledger, question).filter(|row| !tasks::subtree(ledger, row).iter().any(is_ours))
}

fn planner_task<'a>(cx: &Context<'a>, worker: &'a str) -> Option<&'a TaskRow> {
    let mut held = tasks::held_by(cx.swarm.ledger, worker);
    held.next().filter(|row| row.task.role == Role::Planner && held.next().is_none())
}

fn is_of_earlier_task(cx: &Context<'_>, row: &TaskRow) -> bool {
    let mut others =
        tasks::taken_by(cx.swarm.ledger, cx.worker).filter(|it| it.task.id != row.task.id);
    others.any(|it| {
        it.handed_in_commit().is_some() && it.handed_in_commit() == row.start_commit.as_deref()
    })
}

fn describe(row: &TaskRow, path: &RelPath) -> String {
    format!(
        "`{path}` is not a document, and you are the planner of {}, who writes no code",
        row.task.label()
    )
}

fn is_document(path: &RelPath) -> bool {
    let name = path.file_name().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    let is_in_docs = path.folder().split('/').any(|it| matches!(it, "doc" | "docs"));
    PROSE.contains(&extension)
        || IMAGES.contains(&extension) && is_in_docs
        || extension == "toml" && stem.contains("plan")
        || path.starts_with(keelson_model::Guide::FOLDER)
}
