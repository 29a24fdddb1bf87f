//! Which remote-tracking branches a background fetch may write, and which it may delete.

use anyhow::Result;

use crate::Repository;

/// Git starts each reflog entry of Keelson's fetches with this.
pub(super) const REFLOG_ACTION: &str = "keelson fetch";

pub(super) struct Tracking {
    /// Every branch, less those that the user excludes and those whose place another refspec has.
    pub(super) refspecs: Vec<String>,
    /// The user's own fetches prune, by `fetch.prune` or `remote.NAME.prune`.
    pub(super) prunes: bool,
    /// The remote-tracking branches that Keelson's fetches created.
    pub(super) created: Vec<Created>,
}

pub(super) struct Created {
    pub(super) reference: String,
    /// Its name in the remote.
    pub(super) source: String,
    pub(super) commit: String,
}

impl Tracking {
    pub(super) fn of(repository: &Repository, remote: &str) -> Result<Tracking> {
        let git = repository.reopen()?;
        let (config, prefix) = (git.config_snapshot(), format!("refs/remotes/{remote}/"));
        let mut refspecs = vec![format!("+refs/heads/*:{prefix}*")];
        for name in repository.remotes()? {
            let configured = config.plumbing().strings(&format!("remote.{name}.fetch"));
            for refspec in configured.into_iter().flatten() {
                refspecs.extend(exclusion(&refspec.to_string(), name == remote, &prefix));
            }
        }
        let prunes = config.boolean(&format!("remote.{remote}.prune"));
        let prunes = prunes.or_else(|| config.boolean("fetch.prune")).unwrap_or(false);

        let (refs, mut created) = (repository.refs()?, Vec::new());
        for (reference, commit) in refs.below(&prefix)? {
            let log = refs.log(repository.identity(), &reference);
            if log.first().is_some_and(|it| it.is_creation && it.message.starts_with(REFLOG_ACTION))
            {
                let source = format!("refs/heads/{}", &reference[prefix.len()..]);
                created.push(Created { reference, source, commit: commit.to_string() });
            }
        }
        Ok(Tracking { refspecs, prunes, created })
    }
}

/// The negative refspec that keeps Keelson's fetch out of the way of a configured one.
fn exclusion(refspec: &str, is_same_remote: bool, prefix: &str) -> Option<String> {
    if refspec.starts_with('^') {
        return is_same_remote.then(|| refspec.to_owned());
    }
    let (source, destination) = refspec.trim_start_matches('+').split_once(':')?;
    let branch = destination.strip_prefix(prefix)?;
    let is_usual = is_same_remote && source.strip_prefix("refs/heads/").unwrap_or(source) == branch;
    (!is_usual).then(|| format!("^refs/heads/{branch}"))
}

#[cfg(test)]
mod tests {
    use super::exclusion;

    #[test]
    fn other_refspecs_keep_their_refs() {
        let cases = [
            ("+refs/heads/*:refs/remotes/origin/*", true, None),
            ("main:refs/remotes/origin/main", true, None),
            ("+refs/heads/*:refs/heads/*", true, None),
            ("^refs/heads/pages", true, Some("^refs/heads/pages")),
            ("^refs/heads/pages", false, None),
            ("+refs/pull/*/head:refs/remotes/origin/pr/*", true, Some("^refs/heads/pr/*")),
            ("+refs/heads/*:refs/remotes/origin/fork/*", false, Some("^refs/heads/fork/*")),
        ];
        for (refspec, is_same_remote, expected) in cases {
            let found = exclusion(refspec, is_same_remote, "refs/remotes/origin/");
            assert_eq!(found.as_deref(), expected, "{refspec}");
        }
    }
}
