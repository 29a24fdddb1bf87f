//! `review`: shows a worker what the last review of its branch found, where those lines are now.

use keelson_coord::{NoticeDraft, messages::KEELSON, reviews};
use keelson_index::line_follower;
use keelson_model::{Finding, Location, Remark, Review, Rule, Severity, count};

use crate::{Context, Outbox, Swarm, View, analyzer::Analyzer, decisions, tasks::changed_paths};

/// In a notice. `keelson check --changed` has the rest.
const MAX_LISTED: usize = 20;

pub(crate) struct Reviews;

impl Analyzer for Reviews {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        if let Some(review) = current(cx.swarm, cx.view) {
            findings.extend(open_findings(cx.swarm, cx.view, review));
        }
    }

    fn tell(&self, swarm: &Swarm<'_>, outbox: &mut Outbox) {
        for view in
            swarm.views.iter().filter(|view| view.root.is_some() && view.config.is_on(Rule::Review))
        {
            let Some(review) = current(swarm, view) else { continue };
            let findings = open_findings(swarm, view, review);
            let Some(first) = findings.first() else { continue };
            let again = review
                .task
                .map_or("keelson review".to_owned(), |id| format!("keelson task done {id}"));
            let (verdict, help) = match first.severity {
                Severity::Info => {
                    ("none of which blocks it", "fix what is worth fixing".to_owned())
                }
                _ => (
                    "and blocks it",
                    format!(
                        "fix those up to priority {}, commit, and run `{again}`",
                        review.block_at
                    ),
                ),
            };
            let message = format!(
                "the review of `{}` has {}, {verdict}:",
                review.branch,
                count(findings.len(), "finding")
            );
            let summary = Finding {
                notes: findings
                    .iter()
                    .take(MAX_LISTED)
                    .map(|it| format!("{}: {}", it.locations[0], it.message))
                    .collect(),
                help: Some(help),
                ..Finding::new(
                    Rule::Review,
                    &[],
                    message,
                    findings.iter().flat_map(|it| it.locations.clone()).collect(),
                )
            };
            let topic = format!("{} {}", review.branch, review.commit);
            let worker = if view.workers.contains(&review.worker.as_str()) {
                &review.worker
            } else {
                view.name()
            };
            outbox.notices.push(NoticeDraft::new(summary, &topic, KEELSON, worker));
        }
    }
}

/// The path and text of each decision that the view's changed files link to, or linked to before.
pub fn governing_decisions(cx: &Context<'_>) -> Vec<(String, String)> {
    let before = View { tree: cx.view.fork, ..cx.view.clone() };
    let mut found = Vec::new();
    for view in [cx.view, &before] {
        let side = Context::of(cx.swarm, view, cx.scope);
        for decision in decisions::governing(&side, |path| cx.has_changed(path)) {
            let text = view
                .files()
                .get(&decision.path)
                .and_then(|file| file.decision())
                .map(|it| it.text.to_string());
            if found.iter().all(|(path, _)| path != decision.path.as_str()) {
                found.push((decision.path.to_string(), text.unwrap_or_default()));
            }
        }
    }
    found
}

/// It holds for as long as the branch has that work, and the base lacks it.
fn current<'a>(swarm: &Swarm<'a>, view: &View<'_>) -> Option<&'a Review> {
    let review = swarm.ledger.reviews.get(view.branch?).filter(|it| !it.remarks.is_empty())?;
    let changed = changed_paths(swarm, view);
    let is_there = swarm.objects.contains(view.head_commit?, &review.commit)
        || review.remarks.iter().any(|it| changed.contains(&it.path));
    let has_landed =
        view.base.is_some_and(|base| swarm.objects.contains(base.commit, &review.commit));
    (is_there && !has_landed && !changed.is_empty()).then_some(review)
}

/// Without those that `check` finds by itself.
fn open_findings(swarm: &Swarm<'_>, view: &View<'_>, review: &Review) -> Vec<Finding> {
    let follow = |remark: &Remark| {
        let (then, now) = (
            swarm.objects.committed(&review.commit, &remark.path)?,
            view.files().get(&remark.path)?.id,
        );
        let text = |id| swarm.objects.text(&remark.path, id).filter(|_| then != now);
        let follow = line_follower(text(then)?.as_bytes(), text(now)?.as_bytes());
        let line = follow(remark.line);
        Some(Remark { line, end_line: follow(remark.end_line).max(line), ..remark.clone() })
    };
    let own = review.remarks.iter().filter(|it| it.rule.is_none());
    let remarks = Vec::from_iter(own.map(|it| follow(it).unwrap_or_else(|| it.clone())));
    let mut findings = reviews::findings(&remarks, review.block_at, Severity::Warning);
    for location in findings.iter_mut().flat_map(|it| &mut it.locations) {
        *location = Location {
            content: view.files().get(&location.path).map(|it| it.id),
            ..location.clone()
        };
    }
    findings
}
