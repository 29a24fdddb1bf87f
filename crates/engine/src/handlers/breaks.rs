//! A break's life.

mod record_text;

use std::path::Path;

use keelson_analyzers::{
    Context,
    breakage::{self, Break, CompileError, breaks, survey_sites},
};
use keelson_index::Content;
use keelson_model::{
    Error, ErrorCode, FileChange, RelPath, SiteMark, count, list,
    request::{
        Breaks, CloseBreak, DeclareBreak, Done, ExplainErrors, Explanations, Findings, Impact,
        ListBreaks, PlanVerify, RecordVerify, VerifyPart, VerifyPlan,
    },
};
use keelson_records::{ApiChange, BREAKS_FOLDER, BreakRecord, shell_command};

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    paths::canonical,
    query::QueryContext,
};

const MAX_ID_BYTES: usize = 100;

impl Query for Impact {
    fn answer(self, query: &QueryContext) -> Result<Findings, Error> {
        query.read(Text::Live, |cx| query.report(cx, cx.finish(breakage::impact(cx)), &self.filter))
    }
}

impl Command for DeclareBreak {
    const POLICY: Policy = Policy::COMPLETE;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let DeclareBreak { id, why, migrate, items } = self;
        let path = record_path(&id)?;
        if why.trim().is_empty() {
            return Err(Error::failed(
                "`--why` is empty: give the reason, which the workers whose code breaks will read",
            ));
        }
        let writer = command.writer()?;
        let record = command.read(Text::Saved, |cx| draft(cx, &id, &items))?;
        let migrate = migrate.filter(|it| !it.trim().is_empty()).or(record.migrate.clone());
        let record = BreakRecord { why: why.trim().to_owned(), migrate, ..record };
        let caution = command.caution_if_ignored(&path);
        let before = command.indexed_id(&path).map(|_| command.read_indexed(&path)).transpose()?;
        let after = match &before {
            Some(before) => record_text::updated(before, &record)?,
            None => record.to_toml(),
        };
        command.write(&writer, &[FileChange { path: path.clone(), before, after }])?;
        drop(writer);
        command.wait_for_notices(None)?;

        let (mut owners, idle) = command.read(Text::Saved, |cx| {
            let Ok(declared) = find(cx, &id) else { return Default::default() };
            let survey = survey_sites(cx.swarm, &declared);
            let owners = survey.certain_sites().map(|(owner, _)| owner.to_owned());
            (Vec::from_iter(owners.filter(|it| *it != record.author)), idle_caution(cx, &declared))
        });
        owners.sort();
        owners.dedup();
        let told = match &owners[..] {
            [] => "no other active worker's code uses the old API".to_owned(),
            owners => format!("told {}", list(owners)),
        };
        let changes = count(record.changes.len(), "change");
        let message = match caution {
            Some(caution) => {
                format!("Wrote break `{id}` for {changes}, and told nobody: {caution}.")
            }
            None => format!(
                "Declared break `{id}` for {changes}; {told}. Commit {path} with the change.{idle}"
            ),
        };
        let missed =
            command.unread().into_iter().map(|it| format!("\nSome uses may be missed: {it}"));
        Ok(Done { message: missed.fold(message, |all, it| all + &it), files: vec![path] })
    }
}

impl Query for ListBreaks {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Breaks, Error> {
        query.read(Text::Saved, |cx| {
            let mut all = breaks(cx.swarm, Some(cx.view));
            all.sort_by_key(|it| it.record.closed);
            Ok(Breaks {
                problems: Vec::new(),
                breaks: all.iter().map(|it| survey_sites(cx.swarm, it).status(cx.view)).collect(),
            })
        })
    }
}

impl Query for PlanVerify {
    const POLICY: Policy = Policy::COMPLETE;

    fn answer(self, query: &QueryContext) -> Result<VerifyPlan, Error> {
        let scratch = query.setup.state_dir.join("verify");
        query.read(Text::Saved, |cx| {
            let declared = find(cx, &self.id)?;
            let survey = survey_sites(cx.swarm, &declared);
            // A break that has landed may have outlived the worktree of everyone involved.
            let views =
                if survey.involved.is_empty() { vec![cx.view] } else { survey.involved.clone() };
            let parts = views.iter().map(|view| VerifyPart {
                worker: view.name().to_owned(),
                root: view.root.unwrap_or(&query.worktree().root).to_path_buf(),
                commit: view.head_commit.filter(|_| view.root.is_none()).map(str::to_owned),
            });
            let mut packages: Vec<_> =
                declared.record.changes.iter().map(|it| it.package.clone()).collect();
            packages.sort();
            packages.dedup();
            let holder = declared.holder;
            Ok(VerifyPlan {
                id: self.id.clone(),
                problems: Vec::new(),
                base: declared
                    .landed
                    .or(holder.base)
                    .map(|it| it.commit)
                    .or(holder.fork_commit)
                    .map(str::to_owned),
                parts: parts.collect(),
                graph: (**declared.landed.map_or(holder.tree, |it| it.tree).graph()).clone(),
                packages,
                scratch,
                sites: survey.keys(),
                edited: survey.edited,
                doctests: survey.doctests.into_iter().collect(),
            })
        })
    }
}

impl Command for RecordVerify {
    const POLICY: Policy = Policy::LEDGER.for_anyone();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let message = format!("The compiler accepted {}.", count(self.accepted.len(), "use"));
        command.transact(move |state, _| {
            self.accepted.iter().for_each(|key| state.sites.put(key, SiteMark::Verified));
            for key in &self.rejected {
                if state.sites.get(key) != Some(&SiteMark::Reopened) {
                    state.sites.put(key, SiteMark::Unmigrated);
                }
            }
            self.reopened.iter().for_each(|key| state.sites.put(key, SiteMark::Reopened));
            Ok(())
        })?;
        Ok(Done::saying(message))
    }
}

impl Command for CloseBreak {
    const POLICY: Policy = Policy::COMPLETE;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let id = &self.id;
        let writer = command.writer()?;
        let closing = command.read(Text::Saved, |cx| {
            let declared = find(cx, id)?;
            if declared.record.closed {
                return Ok(None);
            }
            let survey = survey_sites(cx.swarm, &declared);
            let open: Vec<_> = survey.certain_sites().map(|(owner, place)| format!("{place} ({owner})")).collect();
            if !open.is_empty() {
                return Err(Error::new(ErrorCode::OpenSites, format!(
                    "cannot close break `{id}`: the old API still has {}, at {}. The worker in \
                     brackets must update each; if they compile as they are, run `{}`",
                    count(open.len(), "use"),
                    list(&open),
                    shell_command("keelson break verify", &[id], ""),
                )));
            }
            if let unread @ [_, ..] = &command.unread()[..] && !self.force {
                return Err(Error::new(ErrorCode::Incomplete, format!(
                    "cannot close break `{id}`: code that Keelson could not read may still use \
                     the old API:\n{}\nFix that and try again, or run `{}` to close it anyway",
                    unread.join("\n"),
                    shell_command("keelson break close", &[id], "--force"),
                )));
            }
            if cx.view.files().get(&declared.file.path).is_none() {
                let source = declared.branch().unwrap_or(&declared.record.author);
                let merge = shell_command("git merge", &[source], "");
                return Err(Error::new(ErrorCode::BreakNotMerged, format!("this worktree does not have break `{id}` yet: run `{merge}` first")));
            }
            let caution = match &survey.unmerged(cx.swarm, cx.view)[..] {
                [] => String::new(),
                workers => format!(" Land it together with the work of {}: without that, this worktree does not compile.", list(workers)),
            };
            let record = BreakRecord { closed: true, ..declared.record.clone() };
            Ok(Some((declared.file.path.clone(), record, caution + &idle_caution(cx, &declared))))
        })?;
        let Some((path, record, caution)) = closing else {
            return Ok(Done {
                message: format!("Break `{id}` is closed already."),
                files: Vec::new(),
            });
        };
        let before = command.read_indexed(&path)?;
        let after = record_text::updated(&before, &record)?;
        command
            .write(&writer, &[FileChange { path: path.clone(), before: Some(before), after }])?;
        Ok(Done {
            message: format!("Closed break `{id}`. Commit {path}.{caution}"),
            files: vec![path],
        })
    }
}

impl Query for ExplainErrors {
    fn answer(self, query: &QueryContext) -> Result<Explanations, Error> {
        let root = &query.worktree().root;
        query.read(Text::Saved, |cx| {
            let errors = self.errors.iter().map(|error| {
                let spans = error
                    .spans
                    .iter()
                    .map(|it| (in_view(cx, root, &it.file).unwrap_or_default(), it.start..=it.end));
                CompileError {
                    code: error.code.as_deref(),
                    message: &error.message,
                    spans: spans.collect(),
                }
            });
            Ok(Explanations { reasons: breakage::explain(cx, &errors.collect::<Vec<_>>()) })
        })
    }
}

/// The record that declaring `id` would write, still without its reason.
fn draft<'a>(cx: &'a Context<'a>, id: &str, items: &[String]) -> Result<BreakRecord, Error> {
    refuse_damaged(cx, id)?;
    let earlier =
        breaks(cx.swarm, Some(cx.view)).into_iter().find(|it| it.id.eq_ignore_ascii_case(id));
    if let Some(Break { record, landed, id: taken, holder, .. }) = earlier
        && (holder.checkout != cx.view.checkout || landed.is_some() || record.closed || taken != id)
    {
        return Err(Error::new(
            ErrorCode::AlreadyExists,
            format!("`{}` has already declared break `{taken}`: choose another id", record.author),
        ));
    }
    let is_named = |change: &ApiChange, item: &str| {
        change.paths.iter().any(|path| {
            path.strip_suffix(item).is_some_and(|rest| rest.is_empty() || rest.ends_with("::"))
        })
    };
    let was_declared = |change: &ApiChange| {
        earlier.is_some_and(|it| it.record.changes.iter().any(|old| old.path() == change.path()))
    };
    let wanted = |change: &ApiChange| {
        items.is_empty() || was_declared(change) || items.iter().any(|it| is_named(change, it))
    };
    let record = breakage::new_record(cx, id, wanted);
    if let Some(item) =
        items.iter().find(|item| !record.changes.iter().any(|it| is_named(it, item)))
    {
        return Err(Error::new(
            ErrorCode::NothingToDeclare,
            format!(
                "you have no undeclared API change to `{item}`: `keelson impact` lists your API \
                 changes"
            ),
        ));
    }
    if record.changes.is_empty() {
        return Err(Error::new(
            ErrorCode::NothingToDeclare,
            "you have no undeclared API change: make the change and save the file first, then \
             declare it",
        ));
    }
    Ok(BreakRecord { migrate: earlier.and_then(|it| it.record.migrate.clone()), ..record })
}

fn idle_caution<'a>(cx: &'a Context<'a>, declared: &Break<'a>) -> String {
    match &breakage::idle_users(cx, declared)[..] {
        [] => String::new(),
        idle => format!(
            " The unmerged work of {}, now idle, also uses the old API. Whoever goes on with it is told.",
            list(idle)
        ),
    }
}

fn find<'a>(cx: &'a Context<'a>, id: &str) -> Result<Break<'a>, Error> {
    refuse_damaged(cx, id)?;
    let found = breaks(cx.swarm, Some(cx.view)).into_iter().find(|it| it.id == id);
    found.ok_or_else(|| {
        Error::failed(format!("there is no break `{id}`: `keelson break list` shows them all"))
    })
}

/// A record that cannot be read is neither absent nor free to be written over.
fn refuse_damaged(cx: &Context<'_>, id: &str) -> Result<(), Error> {
    let file = record_path(id).ok().and_then(|path| cx.view.files().get(&path));
    match file.map(|it| (&it.path, &it.content)) {
        Some((path, Content::Break(record))) if let Err(cause) = &**record => Err(Error::failed(
            format!("break record `{path}` cannot be read: {cause}. Fix it, or delete it"),
        )),
        _ => Ok(()),
    }
}

fn record_path(id: &str) -> Result<RelPath, Error> {
    let is_plain = id.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    if !is_plain || !id.starts_with(char::is_alphanumeric) || id.len() > MAX_ID_BYTES {
        return Err(Error::failed(format!(
            "`{id}` cannot name a file: use letters, digits and `-`, as in `page-ids`"
        )));
    }
    Ok(format!("{BREAKS_FOLDER}/{id}.toml").into())
}

/// The compiler gives a path in full, or from the root of its workspace.
fn in_view(cx: &Context<'_>, root: &Path, file: &Path) -> Option<RelPath> {
    let spelled = |path: &Path| path.to_str().map(|it| it.replace('\\', "/"));
    if file.is_absolute() {
        return RelPath::join("", &spelled(canonical(file).strip_prefix(root).ok()?)?);
    }
    let (relative, packages) = (spelled(file)?, &cx.view.tree.graph().packages);
    let mut paths =
        packages.iter().filter_map(|it| RelPath::join(it.workspace.folder(), &relative));
    paths.find(|path| cx.view.files().get(path).is_some())
}
