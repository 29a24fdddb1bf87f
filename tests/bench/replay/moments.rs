//! Chooses the moments from the history alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::Checkout;

/// Each of the last few stretches of this many first-parent commits gives its busiest moment.
const WINDOW: usize = 300;
const WINDOWS: usize = 4;
const MAX_MERGED: usize = 12;
/// Merged branches were rebased until they did not conflict, so some that never merged join them.
const MAX_UNMERGED: usize = 6;
/// More is the sync of a subtree.
const MAX_COMMITS: usize = 40;
/// A branch that never merged must be this near the moment, in first-parent commits and in time.
const MAX_BEHIND: usize = 150;
const MAX_SECONDS_APART: u64 = 14 * 24 * 3600;

pub(super) struct Moment {
    pub(super) commit: String,
    pub(super) pulls: Vec<Pull>,
}

#[derive(Clone)]
pub(super) struct Pull {
    /// `pr12` if it merged later, and `un12` if it never did.
    pub(super) name: String,
    pub(super) tip: String,
    /// A position among the first-parent commits.
    fork: usize,
}

struct Commit<'a> {
    parents: Vec<&'a str>,
    time: u64,
    subject: &'a str,
}

struct History<'a> {
    commits: BTreeMap<&'a str, Commit<'a>>,
    /// The position of the first-parent commit that brought each in.
    landed: BTreeMap<&'a str, usize>,
}

pub(super) fn busiest(sandbox: &Checkout, source: &str) -> Vec<Moment> {
    let git = |arguments: &str| sandbox.git(&format!("-C '{source}' {arguments}"));
    let log = git("log --format=%H|%P|%ct|%s HEAD --glob=refs/pull/*/head");
    let mut history = History {
        commits: log.lines().filter_map(Commit::parse).collect(),
        landed: BTreeMap::new(),
    };
    let line = git("rev-list --first-parent --reverse HEAD");
    let line: Vec<_> = line.lines().collect();
    let merged = history.follow(&line);

    let refs = git("for-each-ref '--format=%(objectname) %(refname:lstrip=2)' refs/pull/*/head");
    let numbers = BTreeSet::from_iter(merged.iter().map(|(pull, _)| &pull.name[2..]));
    let refs = refs.lines().filter_map(|it| it.strip_suffix("/head")?.split_once(' '));
    let mut unmerged: Vec<_> = refs
        .filter(|(tip, number)| !history.landed.contains_key(tip) && !numbers.contains(number))
        .collect();
    let has_rust = |pull: &Pull| {
        let range = format!("{}...{}", line[pull.fork], pull.tip);
        let paths = sandbox
            .run("git", &format!("-C '{source}' diff --name-only --no-renames {range}"))
            .stdout;
        paths.lines().any(|path| path.ends_with(".rs"))
    };

    let moment = |end: usize| {
        let open = |at| {
            merged
                .iter()
                .filter(move |(pull, merge)| (pull.fork..*merge).contains(&at))
                .map(|(pull, _)| pull.clone())
        };
        let at = (end - WINDOW..end).rev().max_by_key(|&at| open(at).count()).unwrap_or(end);
        let apart = |tip: &str| history.commits[tip].time.abs_diff(history.commits[line[at]].time);
        unmerged.sort_by_key(|&(tip, number)| (apart(tip), number));
        let abandoned = unmerged
            .iter()
            .take_while(|(tip, _)| apart(tip) <= MAX_SECONDS_APART)
            .filter_map(|&(tip, number)| {
                let (own, fork) = history.unlanded(tip);
                let fork = fork
                    .filter(|&it| it <= at && at - it <= MAX_BEHIND && own.len() <= MAX_COMMITS)?;
                Some(Pull { name: format!("un{number}"), tip: tip.to_owned(), fork })
            });
        let soonest = open(at).filter(has_rust).take(MAX_MERGED);
        let mut pulls: Vec<_> =
            soonest.chain(abandoned.filter(has_rust).take(MAX_UNMERGED)).collect();
        let mut tips = BTreeSet::new();
        pulls.retain(|pull| tips.insert(pull.tip.clone()));
        Moment { commit: line[at].to_owned(), pulls }
    };
    (WINDOW..line.len()).rev().step_by(WINDOW).take(WINDOWS).map(moment).collect()
}

impl<'a> History<'a> {
    /// Returns each pull request that `line` merges, with the position of its merge.
    fn follow(&mut self, line: &[&'a str]) -> Vec<(Pull, usize)> {
        let mut merged = Vec::new();
        for (at, &id) in line.iter().enumerate() {
            let commit = &self.commits[id];
            if let [_, tip] = commit.parents[..] {
                let (own, fork) = self.unlanded(tip);
                let digits = |text: &'a str| text.split(|it: char| !it.is_ascii_digit()).next();
                let number =
                    commit.subject.split('#').skip(1).filter_map(digits).find(|it| !it.is_empty());
                if let Some((number, fork)) =
                    number.zip(fork).filter(|_| (1..=MAX_COMMITS).contains(&own.len()))
                {
                    merged.push((
                        Pull { name: format!("pr{number}"), tip: tip.to_owned(), fork },
                        at,
                    ));
                }
                self.landed.extend(own.into_iter().map(|it| (it, at)));
            }
            self.landed.insert(id, at);
        }
        merged
    }

    /// The commits of `tip` that have not landed, and the latest position that it holds.
    fn unlanded(&self, tip: &'a str) -> (BTreeSet<&'a str>, Option<usize>) {
        let (mut own, mut fork, mut stack) = (BTreeSet::new(), None, vec![tip]);
        while let Some(id) = stack.pop() {
            match self.landed.get(id) {
                Some(&at) => fork = fork.max(Some(at)),
                None if own.insert(id) => stack.extend(&self.commits[id].parents),
                None => {}
            }
        }
        (own, fork)
    }
}

impl<'a> Commit<'a> {
    fn parse(row: &'a str) -> Option<(&'a str, Commit<'a>)> {
        let [id, parents, time, subject] = Vec::from_iter(row.splitn(4, '|'))[..] else {
            return None;
        };
        Some((
            id,
            Commit {
                parents: parents.split_whitespace().collect(),
                time: time.parse().ok()?,
                subject,
            },
        ))
    }
}
