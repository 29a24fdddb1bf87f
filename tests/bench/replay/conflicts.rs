//! The files in which each pair of a moment conflicts, by git's word and by Keelson's.

use std::collections::BTreeSet;

use keelson_model::Finding;

use super::moments::Moment;
use crate::support::Checkout;

/// Each pair, as in `1a2b3c4d main pr12`, with a path.
pub(super) type Conflicts = BTreeSet<(String, String)>;

pub(super) fn told(moment: &Moment, worker: &str, finding: &Finding) -> Conflicts {
    let is_conflict = finding.notes.iter().any(|it| it == "git will report a conflict");
    let others = finding
        .locations
        .iter()
        .filter(|_| is_conflict)
        .filter_map(|it| Some((it.worker.as_ref()?, it)));
    let describe = |(other, theirs): (&String, &keelson_model::Location)| {
        // Git names the file that a moved item has left, which one of the two is still in.
        let is_ours_moved = finding.message.contains("moved or renamed here");
        let path = if is_ours_moved { &theirs.path } else { &finding.locations[0].path };
        (pair(moment, worker, other.trim_start_matches("base:")), path.to_string())
    };
    others.map(describe).collect()
}

/// `undecided` gains the pairs that git cannot merge, for lack of a blob.
pub(super) fn of_git(
    main: &Checkout,
    moment: &Moment,
    undecided: &mut BTreeSet<String>,
) -> Conflicts {
    let names: Vec<_> = moment.pulls.iter().map(|it| it.name.as_str()).collect();
    let with_main: Vec<_> = names.iter().map(|name| merge(main, &format!("{name} main"))).collect();
    let mut conflicts = Conflicts::new();
    let mut add = |a, b, paths: Option<BTreeSet<String>>| match paths {
        Some(paths) => conflicts.extend(paths.into_iter().map(|path| (pair(moment, a, b), path))),
        None => _ = undecided.insert(pair(moment, a, b)),
    };
    for (at, &a) in names.iter().enumerate() {
        add(a, "main", with_main[at].clone().map(|(_, paths)| paths));
        for (other, &b) in names.iter().enumerate().skip(at + 1) {
            let mut paths = merge(main, &format!("{a} {b}")).map(|(_, paths)| paths);
            // Branches that forked apart also differ by main's commits, which is no conflict of theirs.
            if let Some(direct) = paths.take_if(|it| !it.is_empty()) {
                let rebased = [at, other].map(|it| {
                    Some(main.git(&format!(
                        "commit-tree -p main -m Rebased {}",
                        with_main[it].as_ref()?.0
                    )))
                });
                let [Some(one), Some(two)] = rebased else {
                    add(a, b, None);
                    continue;
                };
                paths = merge(main, &format!("{one} {two}")).map(|(_, it)| &it & &direct);
            }
            add(a, b, paths);
        }
    }
    conflicts
}

/// The merged tree, and the paths that conflict.
fn merge(main: &Checkout, sides: &str) -> Option<(String, BTreeSet<String>)> {
    let run =
        main.run("git", &format!("merge-tree --write-tree --name-only --no-messages {sides}"));
    let (tree, paths) = run.stdout.split_once('\n').filter(|_| matches!(run.code, Some(0 | 1)))?;
    Some((tree.to_owned(), lines(paths)))
}

fn lines(text: &str) -> BTreeSet<String> {
    text.lines().map(str::to_owned).collect()
}

fn pair(moment: &Moment, a: &str, b: &str) -> String {
    format!("{:.8} {} {}", moment.commit, a.min(b), a.max(b))
}
