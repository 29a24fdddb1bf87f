//! `freeze`, `thaw`, and the guard behind `hook pre-commit`.

use std::{collections::BTreeSet, time::Duration};

use keelson_analyzers::{Context, freezes};
use keelson_index::{Change, Contents};
use keelson_model::{
    Error, ErrorCode, Freeze, RelPath, list,
    request::{Done, FreezeFile, GuardCommit, Staged, Thaw},
};
use keelson_records::shell_command;

use super::Handler;
use crate::{
    session::{Session, check_worker_name},
    snapshot::Text,
};

const DEFAULT_TTL: Duration = Duration::from_hours(4);
/// How many of the base's commits a revert may reach back over.
const REVERT_DEPTH: usize = 200;

impl Handler for FreezeFile {
    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let (path, why) =
            (session.path(&self.path)?, self.why.split_whitespace().collect::<Vec<_>>().join(" "));
        if why.is_empty() {
            return Err(Error::failed("a freeze needs a reason: say why with --why"));
        }
        if self.splitter.as_ref().is_some_and(|it| it.trim().is_empty()) {
            return Err(Error::failed("`--for` needs the name of a worker"));
        }
        self.splitter.as_deref().map(check_worker_name).transpose()?;
        let (state, now) = (&session.engine.state, session.engine.now);
        let held = state.freezes.get(path.as_str()).filter(|it| it.is_live(now));
        let names_splitter = self.splitter.is_some();
        let splitter = self.splitter.or(held.map(|it| it.splitter.clone()));
        let splitter = splitter.unwrap_or_else(|| session.worker.clone());
        let is_known = splitter == session.worker
            || state.presences.values().any(|it| it.worker == splitter)
            || session.read(Text::Saved, |cx| cx.swarm.view_of(&splitter).is_some());
        let mut freeze = session.read(Text::Saved, |cx| draft(session, cx, path, splitter, why))?;
        let ttl = self.ttl_ms.map_or(DEFAULT_TTL, Duration::from_millis);
        let now = session.update_ledger(|state, now| {
            (freeze.frozen_at, freeze.expires_at) = (now, now.after(ttl));
            if let Some(held) = state.freezes.get(freeze.path.as_str()).filter(|it| it.is_live(now))
            {
                if !held.is_held_by(&freeze.frozen_by) {
                    let left = held.expires_at.distance_from(now);
                    return Err(Error::new(
                        ErrorCode::FileFrozen,
                        format!("{}; that ends in {left}", freezes::refusal(held).0),
                    ));
                }
                if !names_splitter && held.splitter != freeze.splitter {
                    return Err(Error::new(
                        ErrorCode::FileFrozen,
                        "the freeze has just changed hands: try again",
                    ));
                }
                // Freezing again extends it, and must not excuse edits made in the meantime.
                (freeze.exempt, freeze.waiting) = (held.exempt.clone(), held.waiting.clone());
                freeze.frozen_at = held.frozen_at;
            }
            state.freezes.insert(freeze.path.to_string(), freeze.clone());
            Ok(now)
        })?;
        let left = freeze.expires_at.distance_from(now);
        let mut message = format!(
            "Froze `{}` for `{}`, for {left} or until its change reaches the base.",
            freeze.path, freeze.splitter
        );
        if !is_known {
            message.push_str(&format!("\nThere is no worker `{}` yet.", freeze.splitter));
        }
        if !freeze.exempt.is_empty() {
            let workers: Vec<_> =
                freeze.exempt.values().map(|worker| format!("`{worker}`")).collect();
            message.push_str(&format!(
                "\nEdits already under way are exempt: {}.",
                workers.join(", ")
            ));
        }
        Ok(Done::saying(message))
    }
}

fn draft(
    session: &Session<'_>,
    cx: &Context<'_>,
    path: RelPath,
    splitter: String,
    why: String,
) -> Result<Freeze, Error> {
    let on_base = cx.view.base.and_then(|base| base.tree.files().get(&path));
    let file = on_base.or(cx.view.files().get(&path));
    let file =
        file.ok_or_else(|| Error::failed(format!("`{path}` is no file that Keelson reads")))?;
    let worktree = cx.swarm.view_of(&splitter).filter(|view| view.root.is_some());
    let places = cx.swarm.ledger.presences.values().filter(|it| it.worker == splitter);
    let recorded = places.max_by_key(|it| it.last_seen).map(|it| it.checkout.as_str());
    let home = worktree.map(|view| view.checkout).or(recorded).unwrap_or(cx.view.checkout);
    let live = cx.swarm.views.iter().filter(|view| view.change().file(&path).is_some());
    let under_way = live.filter(|view| !view.workers.contains(&splitter.as_str()));

    let repository = session.engine.world.repository();
    let tip = cx.view.base.and_then(|base| base.commit.parse().ok());
    let commits =
        std::iter::successors(tip, |&commit| repository.first_parent(commit)).take(REVERT_DEPTH);
    let mut earlier_versions: Vec<_> =
        commits.map_while(|it| Some(repository.blob_at(it, &path)?.to_string())).collect();
    earlier_versions.dedup();
    Ok(Freeze {
        items: freezes::item_names(file),
        exempt: under_way.map(|view| (view.checkout.to_owned(), view.name().to_owned())).collect(),
        checkout: home.to_owned(),
        follows_branch: worktree.is_some_and(|view| view.branch == Some(&splitter)),
        frozen_by: cx.worker.to_owned(),
        base_commit: cx.view.base.map(|base| base.commit.to_owned()),
        earlier_versions,
        path,
        splitter,
        why,
        ..Freeze::default()
    })
}

impl Handler for Thaw {
    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let (path, worker) = (session.path(&self.path)?, session.worker.clone());
        session.update_ledger(|state, now| {
            match state.freezes.get_mut(path.as_str()).filter(|it| it.is_live(now)) {
                None => Ok(Done::saying(format!("`{path}` is not frozen."))),
                Some(freeze) if !self.force && !freeze.is_held_by(&worker) => Err(Error::new(
                    ErrorCode::NotHolder,
                    format!(
                        "{}. To lift it anyway, run `{}`",
                        freezes::refusal(freeze).0,
                        shell_command("keelson thaw", &[&path], "--force")
                    ),
                )),
                Some(freeze) => {
                    freeze.end();
                    freeze.waiting.remove(&worker);
                    Ok(Done::saying(format!("Thawed `{path}`.")))
                }
            }
        })
    }
}

impl Handler for GuardCommit {
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let (state, now) = (session.engine.state.clone(), session.engine.now);
        let (mut refusals, mut stopped) = (Vec::new(), BTreeSet::new());
        for freeze in state.live_freezes(now) {
            let Some(Staged { path, before, after }) =
                self.staged.iter().find(|it| it.path == freeze.path)
            else {
                continue;
            };
            let [before, after] = [before, after].map(|id| {
                session.engine.world.blob_as_files(
                    session.at,
                    path,
                    id.as_ref().and_then(|id| id.parse().ok()),
                )
            });
            let after = Contents { files: after, ..Contents::default() };
            let change = Change::between(&before, &after);
            let forbids = |cx: &Context<'_>| {
                cx.view.config.is_on(keelson_model::Rule::FrozenFile)
                    && change
                        .file(path)
                        .is_some_and(|it| freezes::forbids(cx, freeze, it, &before, &after.files))
            };
            if session.read(Text::Saved, forbids) {
                let (message, help) = freezes::refusal(freeze);
                refusals.push(format!("{message}\n{help}"));
                stopped.insert(path);
            }
        }
        if refusals.is_empty() {
            return Ok(session.ledger_problem().map(Done::saying).unwrap_or_default());
        }
        let worker = session.read(Text::Saved, |cx| cx.view.name().to_owned());
        session.engine.amend_ledger(|state, _, _| {
            let waited_for = state.freezes.values_mut().filter(|it| stopped.contains(&it.path));
            waited_for.for_each(|freeze| freeze.waiting.extend([worker.clone()]));
        });
        Err(Error::new(
            ErrorCode::FileFrozen,
            format!("this commit changes {}\n{}", list(&stopped), refusals.join("\n")),
        ))
    }
}
