//! `claim`, `release`, `owners` and `compete`.

use std::{sync::Arc, time::Duration};

use keelson_analyzers::ownership::{Area, Territory};
use keelson_model::{
    Claim, CrateGraph, Error, ErrorCode, LedgerState, RelPath, Timestamp, list,
    request::{ClaimPaths, Claimed, Compete, Done, Owners, Ownership, Release},
};
use keelson_records::{nearest, shell_word};

use super::Handler;
use crate::{session::Session, snapshot::Text};

const DEFAULT_TTL_MS: u64 = 30 * 60 * 1000;

impl Handler for ClaimPaths {
    fn handle(self, session: &mut Session<'_>) -> Result<Claimed, Error> {
        let ttl_ms = self.ttl_ms.unwrap_or(DEFAULT_TTL_MS);
        if ttl_ms == 0 {
            return Err(Error::failed("a claim needs some time to live, as in `--ttl 30m`"));
        }
        if self.patterns.is_empty() {
            return Err(Error::failed("name a crate, a path or a glob to claim"));
        }
        let wanted = self.patterns.iter().map(|typed| territory(session, typed));
        let wanted = wanted.collect::<Result<Vec<_>, _>>()?;
        let (worker, checkout) = (session.worker.clone(), session.worktree().checkout.id.clone());
        let follows_branch = worker == session.worktree().default_name();
        session.update_ledger(|state, now| {
            state.claims.retain(|_, claim| claim.expires_at > now);
            let refusals: Vec<_> =
                wanted.iter().flat_map(|it| refusals(state, &worker, it, now)).collect();
            if !refusals.is_empty() {
                return Err(Error::new(ErrorCode::ClaimHeld, refusals.join("\n")));
            }
            let grant = |Territory { pattern, globs, except }| {
                let (worker, checkout) = (worker.clone(), checkout.clone());
                let expires_at = now.after(Duration::from_millis(ttl_ms));
                let claim = Claim {
                    worker,
                    pattern,
                    globs,
                    except,
                    checkout,
                    ttl_ms,
                    expires_at,
                    follows_branch,
                };
                state.claims.insert(Claim::key(&claim.worker, &claim.pattern), claim.clone());
                claim
            };
            Ok(Claimed { now, claims: wanted.into_iter().map(grant).collect() })
        })
    }
}

impl Handler for Release {
    const TOLERATES_BAD_CONFIG: bool = true;

    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        // What was claimed may no longer exist, so the pattern that `status` shows works too.
        let spellings = |typed: &String| {
            let resolved = territory(session, typed).map(|it| it.pattern);
            let path = session.path(typed).map(|it| it.to_string());
            resolved.into_iter().chain(path).chain([typed.clone()]).collect()
        };
        let named: Vec<Vec<String>> = self.patterns.iter().map(spellings).collect();
        let worker = session.worker.clone();
        let released = session.update_ledger(|state, now| {
            let mut released = Vec::new();
            for spellings in &named {
                let matching = state.live_claims(now).filter(|it| spellings.contains(&it.pattern));
                let rank = |it: &&Claim| {
                    (it.worker != worker, spellings.iter().position(|word| *word == it.pattern))
                };
                match matching.min_by_key(rank) {
                    Some(claim) if claim.worker != worker => {
                        let holding = holding(claim, now);
                        return Err(Error::new(
                            ErrorCode::NotHolder,
                            format!("not yours to release: {holding}"),
                        ));
                    }
                    found => released.extend(found.map(|claim| claim.pattern.clone())),
                }
            }
            let own = state.live_claims(now).filter(|claim| claim.worker == worker);
            let own: Vec<_> = own.map(|claim| claim.pattern.clone()).collect();
            if named.is_empty() {
                released.clone_from(&own);
            }
            released
                .iter()
                .for_each(|pattern| _ = state.claims.remove(&Claim::key(&worker, pattern)));
            Ok((released, own))
        })?;
        Ok(Done::saying(match released {
            (released, _) if !released.is_empty() => format!("released {}", list(released)),
            (_, own) if own.is_empty() => format!("`{worker}` holds no claim"),
            (_, own) => format!("`{worker}` holds no such claim, only {}", list(own)),
        }))
    }
}

impl Handler for Owners {
    const IS_ACTIVITY: bool = false;

    fn handle(self, session: &mut Session<'_>) -> Result<Ownership, Error> {
        session.require_ledger()?;
        let graph = graph(session);
        let path = match graph.named(&self.path) {
            Some(package) => graph.packages[package].manifest.folder().trim_end_matches('/').into(),
            None => session.path(&self.path)?,
        };
        let is_folder = session.worktree().root.join(path.as_str()).is_dir();
        // A folder is owned as its manifest is, or would be.
        let manifest = RelPath::join(&path, "Cargo.toml").filter(|_| is_folder);
        let ownership = session.read(Text::Saved, |cx| match &manifest {
            Some(manifest) => cx.swarm.owners.of_folder(cx.swarm, cx.view, manifest),
            None => cx.swarm.owners.of(cx.swarm, cx.view, &path),
        });
        Ok(Ownership { path: if path.is_empty() { ".".into() } else { path }, ..ownership })
    }
}

impl Handler for Compete {
    fn handle(self, session: &mut Session<'_>) -> Result<Done, Error> {
        let group = self.group.as_deref().map(str::trim);
        if group.is_some_and(|it| it.is_empty() || it.len() > 200 || it.contains(char::is_control))
        {
            return Err(Error::failed("a group's name is one line of 1 to 200 bytes"));
        }
        let worker = session.worker.clone();
        let message = session.update_ledger(|state, now| {
            let left = match group {
                Some(group) => state.rivals.insert(worker.clone(), group.to_owned()),
                None => state.rivals.remove(&worker),
            };
            let yielded = yield_claims(state, &worker, now);
            let rivals = list(state.rivals.keys().filter(|it| state.are_rivals(&worker, it)));
            let mut message = match (group, left) {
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
fn territory(session: &Session<'_>, typed: &str) -> Result<Territory, Error> {
    if typed.trim().is_empty() || typed.len() > 1024 || typed.contains(char::is_control) {
        return Err(Error::failed("a pattern is one line of 1 to 1024 bytes"));
    }
    let graph = graph(session);
    if let Some(package) = graph.named(typed) {
        return Ok(Territory::of_crate(&graph, package));
    }
    let path = session.path(typed)?;
    if let Ok(metadata) = session.worktree().root.join(path.as_str()).metadata() {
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

fn graph(session: &Session<'_>) -> Arc<CrateGraph> {
    session.read(Text::Saved, |cx| cx.view.tree.graph().clone())
}

/// The live claims that keep `worker` out of `area`. Rivals may hold the same paths.
pub(crate) fn obstacles<'a>(
    state: &'a LedgerState,
    worker: &'a str,
    area: Area,
    now: Timestamp,
) -> impl Iterator<Item = &'a Claim> {
    state.live_claims(now).filter(move |claim| {
        claim.worker != worker
            && !state.are_rivals(worker, &claim.worker)
            && Area::of(claim).overlaps(&area)
    })
}

fn refusals(state: &LedgerState, worker: &str, wanted: &Territory, now: Timestamp) -> Vec<String> {
    let refusal = |claim| format!("cannot claim `{}`: {}", wanted.pattern, holding(claim, now));
    obstacles(state, worker, wanted.area(), now).map(refusal).collect()
}

/// Drops the claims that `worker` could hold only as someone's rival, and gives their patterns.
fn yield_claims(state: &mut LedgerState, worker: &str, now: Timestamp) -> Vec<String> {
    let own = state.live_claims(now).filter(|claim| claim.worker == worker);
    let contested = own.filter(|it| obstacles(state, worker, Area::of(it), now).next().is_some());
    let patterns: Vec<_> = contested.map(|claim| claim.pattern.clone()).collect();
    patterns.iter().for_each(|pattern| _ = state.claims.remove(&Claim::key(worker, pattern)));
    patterns
}

pub(crate) fn holding(Claim { worker, pattern, expires_at, .. }: &Claim, now: Timestamp) -> String {
    let left = expires_at.distance_from(now);
    format!("`{worker}` holds `{pattern}`, which expires in {left} unless they keep working")
}
