//! Edits inside another worker's claim that no break record accounts for.

use keelson_index::FileChange;
use keelson_model::{Claim, Finding, Location, Rule};
use keelson_records::{shell_command, shell_option};

use crate::{Context, View, analyzer::Analyzer, freezes};

pub(crate) struct OutOfScope;

impl Analyzer for OutOfScope {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let changes = cx.view.own_change().files.iter();
        let changes = changes.filter(|change| !change.path.starts_with(".keelson/"));
        let changes = changes.filter(|change| !is_part_of_a_split(cx, change));
        let mut intrusions: Vec<_> =
            changes.filter_map(|it| Some((it, foreign_claim(cx, it)?))).collect();
        // Every task that adds a module must declare it somewhere, and landing merges such lines.
        intrusions
            .retain(|(change, claim)| claim.task.is_none() || !only_adds_declarations(cx, change));
        if intrusions.is_empty() {
            return;
        }
        let licensed = licensed_packages(cx.view);
        for (change, claim) in intrusions {
            if !cx.view.tree.graph().package_of(&change.path).is_some_and(|it| licensed[it]) {
                findings.push(finding(cx.view, change, claim));
            }
        }
    }
}

/// Whether this worker is the splitter of the file, or of one whose items have moved into it.
fn is_part_of_a_split(cx: &Context<'_>, change: &FileChange) -> bool {
    let freezes = cx.swarm.ledger.live_freezes(cx.swarm.now);
    let origins =
        change.written.iter().filter_map(|it| Some(&cx.view.start().files()[it.before?.0].path));
    freezes.filter(|it| freezes::is_splitter(cx, it)).any(|freeze| {
        let children = format!("{}/", freeze.path.trim_end_matches(".rs"));
        change.path == freeze.path
            || change.before.is_none() && change.path.starts_with(&children)
            || origins.clone().any(|it| *it == freeze.path)
    })
}

/// Whether it only adds `mod` and `use` items, each on one line.
fn only_adds_declarations(cx: &Context<'_>, change: &FileChange) -> bool {
    let before = change.before.and_then(|id| cx.text_of(&cx.view.start().files()[id]));
    let Some((before, after)) =
        before.zip(change.after.and_then(|id| cx.text_of(&cx.view.files()[id])))
    else {
        return false;
    };
    let mut kept = before.lines().peekable();
    let is_declaration = |line: &str| {
        let keyword = line.split_whitespace().find(|word| !word.starts_with("pub"));
        matches!(keyword, Some("mod" | "use")) && line.trim_end().ends_with(';')
            || line.trim().is_empty()
    };
    after.lines().all(|line| kept.next_if_eq(&line).is_some() || is_declaration(line))
        && kept.all(|it| it.trim().is_empty())
}

/// Workers who share a checkout share its change, so a claim of any of them covers it.
fn foreign_claim<'a>(cx: &Context<'a>, change: &FileChange) -> Option<&'a Claim> {
    let is_ours = |claim: &&Claim| {
        let mut workers = cx.view.workers.iter().chain([&cx.worker]);
        claim.checkout == *cx.view.checkout
            || workers.any(|&it| {
                it == claim.worker.as_str() || cx.swarm.ledger.are_rivals(it, &claim.worker)
            })
    };
    let claims = cx.swarm.ledger.claims_on(&change.path, cx.swarm.now);
    claims.first().copied().filter(|_| !claims.iter().any(is_ours))
}

/// For each package, whether one of this view's own breaks changes it or reaches it.
fn licensed_packages(view: &View<'_>) -> Vec<bool> {
    let graph = view.tree.graph();
    let mut licensed = vec![false; graph.packages.len()];
    for (_, file, record) in view.files().breaks() {
        let is_own = view.own_change().file(&file.path).is_some()
            || !record.closed && view.workers.contains(&record.author.as_str());
        let changed = record.changes.iter().filter(|_| is_own);
        for package in changed.filter_map(|change| graph.named(&change.package)) {
            let reached = licensed.iter_mut().zip(graph.downstream(package));
            reached.for_each(|(licensed, meets)| *licensed |= meets);
        }
    }
    licensed
}

fn finding(view: &View<'_>, change: &FileChange, claim: &Claim) -> Finding {
    let (path, Claim { worker, pattern, .. }) = (&change.path, claim);
    let location = match (change.after.map(|id| &view.files()[id]), change.written.first()) {
        (Some(file), Some(written)) => View::locate_item(file, written.after).marked(),
        (Some(file), None) => View::locate_file(file).marked(),
        (None, _) => Location::new(path.clone(), Default::default()),
    };
    let verb = if change.after.is_some() { "edits" } else { "deletes" };
    let message = format!(
        "your change {verb} `{path}`, but worker `{worker}` has claimed `{pattern}` and may be \
         changing it too"
    );
    let help = format!(
        "undo this and leave it to `{worker}`, or ask them with `keelson tell` to run `{}`. If your own API change \
         needs this edit, run `keelson break declare ID --why TEXT`",
        shell_command("keelson claim", &[path], &shell_option("--for", view.name()))
    );
    Finding {
        owners: vec![worker.to_string()],
        help: Some(help),
        is_mine: true,
        ..Finding::new(Rule::OutOfScope, &[path, worker], message, vec![location])
    }
}
