//! `freeze`, `thaw`, and the guard behind `hook pre-commit`.

use std::collections::BTreeSet;

use keelson_analyzers::{Context, freezes as analyzer};
use keelson_coord::freezes;
use keelson_index::{Change, Contents};
use keelson_model::{
    Error, ErrorCode, Freeze, RelPath, Rule, WorkerId, list,
    request::{Done, FreezeFile, GuardCommit, Staged, Thaw},
};

use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy},
    query::QueryContext,
};

const DEFAULT_TTL_MS: u64 = 4 * 60 * 60 * 1000;
/// How many of the base's commits a revert may reach back over.
const REVERT_DEPTH: usize = 200;

impl Command for FreezeFile {
    const POLICY: Policy = Policy::COMPLETE;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let (path, why) =
            (command.path(&self.path)?, self.why.split_whitespace().collect::<Vec<_>>().join(" "));
        if why.is_empty() {
            return Err(Error::failed("a freeze needs a reason: say why with --why"));
        }
        if self.splitter.as_ref().is_some_and(|it| it.trim().is_empty()) {
            return Err(Error::failed("`--for` needs the name of a worker"));
        }
        let named = self.splitter.as_deref().map(WorkerId::parse).transpose()?;
        let names_splitter = named.is_some();
        let held = command.ledger().live_freeze(&path, command.now());
        let splitter = named.or(held.map(|it| it.splitter.clone()));
        let splitter = splitter.unwrap_or_else(|| command.worker.clone());
        let is_known = splitter == command.worker
            || command.ledger().presences_of(&splitter).next().is_some()
            || command.read(Text::Saved, |cx| cx.swarm.view_of(&splitter).is_some());
        let draft = command.read(Text::Saved, |cx| draft(command, cx, path, splitter, why))?;
        let draft = Freeze { ttl_ms: self.ttl_ms.unwrap_or(DEFAULT_TTL_MS), ..draft };
        let (freeze, now) = command.transact(move |state, now| {
            Ok((freezes::freeze(state, draft, names_splitter, now)?, now))
        })?;

        let left = freeze.expires_at.distance_from(now);
        let mut message = format!(
            "Froze `{}`. Only worker `{}` may edit it, for {left} or until its split is merged.",
            freeze.path, freeze.splitter
        );
        if !is_known {
            message.push_str(&format!("\nThere is no worker `{}` yet.", freeze.splitter));
        }
        if !freeze.exempt.is_empty() {
            let workers: Vec<_> =
                freeze.exempt.values().map(|worker| format!("`{worker}`")).collect();
            message.push_str(&format!(
                "\nThese workers had already edited it, and may go on: {}.",
                workers.join(", ")
            ));
        }
        Ok(Done::saying(message))
    }
}

pub(super) fn freeze_for(
    command: &mut CommandContext<'_>,
    splitter: WorkerId,
    path: RelPath,
    why: String,
) -> Result<(), Error> {
    let draft = command.read(Text::Saved, |cx| draft(command, cx, path, splitter, why))?;
    command.transact(move |state, now| {
        freezes::freeze(state, Freeze { ttl_ms: DEFAULT_TTL_MS, ..draft }, true, now).map(drop)
    })
}

fn draft(
    query: &QueryContext,
    cx: &Context<'_>,
    path: RelPath,
    splitter: WorkerId,
    why: String,
) -> Result<Freeze, Error> {
    let on_base = cx.view.base.and_then(|base| base.tree.files().get(&path));
    let file = on_base.or(cx.view.files().get(&path));
    let file = file.ok_or_else(|| {
        Error::failed(format!(
            "cannot freeze `{path}`: name a file of this worktree that is not ignored, excluded \
             in keelson.toml or behind a symbolic link"
        ))
    })?;
    let worktree = cx.swarm.view_of(&splitter).filter(|view| view.root.is_some());
    let places = cx.swarm.ledger.presences_of(&splitter);
    let recorded = places.max_by_key(|it| it.last_seen).map(|it| &it.checkout);
    let home = worktree.map(|view| view.checkout).or(recorded).unwrap_or(cx.view.checkout);
    let live = cx.swarm.views.iter().filter(|view| view.change().file(&path).is_some());
    let under_way = live.filter(|view| !view.workers.contains(&splitter.as_str()));

    let repository = query.repository();
    let tip = cx.view.base.and_then(|base| base.commit.parse().ok());
    let commits =
        std::iter::successors(tip, |&commit| repository.first_parent(commit)).take(REVERT_DEPTH);
    let mut earlier_versions: Vec<_> =
        commits.map_while(|it| Some(repository.blob_at(it, &path)?.to_string())).collect();
    earlier_versions.dedup();
    Ok(Freeze {
        items: analyzer::item_names(file),
        exempt: under_way.map(|view| (view.checkout.clone(), view.name().into())).collect(),
        checkout: home.clone(),
        follows_branch: worktree.is_some_and(|view| view.branch == Some(splitter.as_str())),
        frozen_by: cx.worker.into(),
        base_commit: cx.view.base.map(|base| base.commit.to_owned()),
        earlier_versions,
        path,
        splitter,
        why,
        ..Freeze::default()
    })
}

impl Command for Thaw {
    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let (path, worker) = (command.path(&self.path)?, command.worker.clone());
        command.transact(move |state, now| {
            Ok(Done::saying(match freezes::thaw(state, &path, &worker, self.force, now)? {
                true => format!("Thawed `{path}`: anyone may edit it again."),
                false => format!("`{path}` is not frozen."),
            }))
        })
    }
}

impl Command for GuardCommit {
    const POLICY: Policy = Policy::HOOK;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let (state, now) = (command.analysis.ledger.state.clone(), command.now());
        let (mut refusals, mut stopped) = (Vec::new(), BTreeSet::new());
        for freeze in state.live_freezes(now) {
            let Some(Staged { path, before, after }) =
                self.staged.iter().find(|it| it.path == freeze.path)
            else {
                continue;
            };
            let [before, after] = [before, after].map(|id| {
                command.saved().blob_as_files(
                    command.worktree(),
                    path,
                    id.as_ref().and_then(|id| id.parse().ok()),
                )
            });
            let after = Contents { files: after, ..Contents::default() };
            let change = Change::between(&before, &after);
            let forbids = |cx: &Context<'_>| {
                cx.view.config.is_on(Rule::FrozenFile)
                    && !before.differences(&after.files).is_empty()
                    && analyzer::forbids(cx, freeze, change.file(path), &before, &after.files)
            };
            if command.read(Text::Saved, forbids) {
                let (message, help) = analyzer::refusal(freeze);
                refusals.push(format!("{message}\n{help}"));
                stopped.insert(path.clone());
            }
        }
        if refusals.is_empty() {
            return Ok(command.ledger_problem().map(Done::saying).unwrap_or_default());
        }
        let mut message =
            format!("this commit changes {}\n{}", list(&stopped), refusals.join("\n"));
        let worker = command.read(Text::Saved, |cx| WorkerId::from(cx.view.name()));
        let is_noted = command.amend(move |state, _| {
            stopped.iter().for_each(|path| freezes::note_waiting(state, path, &worker));
        });
        if !is_noted {
            message += "\nThe ledger cannot be written now, so no notice may come when a freeze ends: try again later";
        }
        Err(Error::new(ErrorCode::FileFrozen, message))
    }
}
