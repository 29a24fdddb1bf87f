//! `claim`, `release`, `owners` and `compete`.

use keelson_coord::{Group, Territory, claims, messages, tasks::Taker};
use keelson_model::{
    Error, RelPath, list,
    request::{ClaimPaths, Claimed, Compete, Done, Owners, Ownership, Release},
};
use keelson_records::{nearest, shell_word};

use super::workers;
use crate::{
    analysis::Text,
    command::CommandContext,
    handler::{Command, Policy, Query},
    query::QueryContext,
};

impl Command for ClaimPaths {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Claimed, Error> {
        let ttl_ms = workers::ttl_ms(self.ttl_ms)?;
        if self.patterns.is_empty() {
            return Err(Error::failed("name a crate, a path or a glob to claim"));
        }
        let wanted = self.patterns.iter().map(|typed| territory(command, typed));
        let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        let caller = workers::caller(command, ttl_ms).claimant;
        let borrower = self.borrower.map(|name| workers::other(command, &name)).transpose()?;
        command.transact(move |state, now| {
            let Some(Taker { claimant: borrower, .. }) = borrower else {
                return Ok(Claimed {
                    now,
                    claims: claims::grant(state, &caller, wanted, ttl_ms, now)?,
                });
            };
            let claims = claims::lend(state, &caller.worker, &borrower, wanted, ttl_ms, now)?;
            let text = format!(
                "You may edit {}, which I have claimed for you.",
                list(claims.iter().map(|it| &it.pattern))
            );
            messages::tell(state, &caller.worker, &borrower.worker, &text, now)?;
            Ok(Claimed { now, claims })
        })
    }
}

impl Command for Release {
    const POLICY: Policy = Policy::LEDGER.tolerating_bad_config();

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        // What was claimed may no longer exist, so the pattern that `status` shows works too.
        let spellings = |typed: &String| {
            let resolved = territory(command, typed).map(|it| it.pattern);
            let path = command.path(typed).map(|it| it.to_string());
            resolved.into_iter().chain(path).chain([typed.clone()]).collect()
        };
        let named: Vec<Vec<String>> = self.patterns.iter().map(spellings).collect();
        let worker = command.worker.clone();
        command.transact(move |state, now| {
            let released = claims::release(state, &worker, &named, now)?;
            let own = list(state.claims_of(&worker, now).map(|claim| &claim.pattern));
            Ok(Done::saying(if !released.is_empty() {
                format!("released {}", list(released))
            } else if own.is_empty() {
                format!("`{worker}` holds no claim")
            } else {
                format!("`{worker}` holds no such claim, only {own}")
            }))
        })
    }
}

impl Query for Owners {
    const POLICY: Policy = Policy::OBSERVE;

    fn answer(self, query: &QueryContext) -> Result<Ownership, Error> {
        query.require_ledger()?;
        let graph = query.worktree().tree.get().graph();
        let path = match graph.named(&self.path) {
            Some(package) => graph.packages[package].manifest.folder().trim_end_matches('/').into(),
            None => query.path(&self.path)?,
        };
        let is_folder = query.worktree().root.join(path.as_str()).is_dir();
        // A folder is owned as its manifest is, or would be.
        let manifest = RelPath::join(&path, "Cargo.toml").filter(|_| is_folder);
        let ownership = query.read(Text::Saved, |cx| match &manifest {
            Some(manifest) => cx.swarm.owners_of_folder(cx.view, manifest),
            None => cx.swarm.owners_of(cx.view, &path),
        });
        Ok(Ownership { path: if path.is_empty() { ".".into() } else { path }, ..ownership })
    }
}

impl Command for Compete {
    const POLICY: Policy = Policy::LEDGER;

    fn run(self, command: &mut CommandContext<'_>) -> Result<Done, Error> {
        let group = self.group.as_deref().map(str::trim);
        if group.is_some_and(|it| it.is_empty() || it.len() > 200 || it.contains(char::is_control))
        {
            return Err(Error::failed("a group's name must be one line of 1 to 200 bytes"));
        }
        let (worker, group) = (command.worker.clone(), group.map(|it| Group(it.into())));
        let message = command.transact(move |state, now| {
            let left = state.rivals.get(&worker).cloned();
            let yielded = claims::compete(state, &worker, group.clone(), now);
            let rivals = claims::rivals_of(state, &worker);
            let mut message = match (group.map(|it| it.0), left.map(|it| it.0)) {
                (Some(group), _) if rivals.is_empty() => {
                    format!("`{worker}` is first in `{group}`")
                }
                (Some(group), _) => format!("`{worker}` competes in `{group}` with {rivals}"),
                (None, Some(left)) => format!("`{worker}` has left `{left}`"),
                (None, None) => format!("`{worker}` is in no group"),
            };
            if !yielded.is_empty() {
                message += &format!(", and leaves {} to its former rivals", list(yielded));
            }
            Ok(message)
        })?;
        Ok(Done::saying(message))
    }
}

/// A crate's name, or else a path or glob from where the caller stands.
pub(super) fn territory(query: &QueryContext, typed: &str) -> Result<Territory, Error> {
    if typed.trim().is_empty() || typed.len() > 1024 || typed.contains(char::is_control) {
        return Err(Error::failed("a pattern must be one line of 1 to 1024 bytes"));
    }
    let graph = query.worktree().tree.get().graph();
    if let Some(package) = graph.named(typed) {
        return Ok(Territory::of_crate(graph, package));
    }
    let path = query.path(typed)?;
    if let Ok(metadata) = query.worktree().root.join(path.as_str()).metadata() {
        return Ok(Territory::of_path(&path, metadata.is_dir()));
    }
    if !typed.contains(['/', '.', '*', '?', '[', '{']) {
        let near = nearest(typed, graph.packages.iter().map(|package| package.name.as_str()));
        let hint = near.first().map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
        return Err(Error::failed(format!(
            "there is no crate or path `{typed}`; {hint}for a path that does not exist yet, write `{}`",
            shell_word(&format!("./{typed}"))
        )));
    }
    Territory::of_glob(&path).map_err(Error::failed)
}
