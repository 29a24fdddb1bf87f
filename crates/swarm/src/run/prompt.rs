//! Puts an agent's prompt together.

use std::path::Path;

use imara_diff::{Algorithm, BasicLineDiffPrinter, Diff, InternedInput, UnifiedDiffConfig};
use keelson_coord::Spec;
use keelson_model::{Role, one_line};

use crate::fenced::Piece;

/// Of a specification, and of its difference. The agent reads the rest from the file.
const MAX_QUOTED_BYTES: usize = 100_000;

/// What a team's own instructions cannot replace, since the run depends on it.
const ENDING: &str = include_str!("prompts/ending.md");

pub(super) struct Specification<'a> {
    pub(super) name: &'a str,
    pub(super) copy: &'a Path,
    pub(super) spec: &'a Spec,
    /// The agent is its root planner.
    pub(super) is_own: bool,
}

pub(super) fn default_instructions(role: Role) -> &'static str {
    match role {
        Role::Planner => include_str!("prompts/planner.md"),
        Role::Worker => include_str!("prompts/worker.md"),
        Role::Reviewer => include_str!("prompts/reviewer.md"),
        Role::Resolver => include_str!("prompts/resolver.md"),
        Role::Reconciler => include_str!("prompts/reconciler.md"),
        Role::Splitter => include_str!("prompts/splitter.md"),
        Role::Migrator => include_str!("prompts/migrator.md"),
    }
}

/// `situation` says what the worktree holds.
pub(super) fn compose(
    instructions: &str,
    brief: &str,
    situation: &[String],
    specification: Option<&Specification<'_>>,
) -> String {
    let mut prompt =
        format!("{}\n\n{ENDING}\n# Your task\n\n{}\n", instructions.trim(), brief.trim());
    prompt.extend(situation.iter().map(|it| format!("\n{it}\n")));
    let Some(&Specification { name, copy, spec, is_own }) = specification else { return prompt };
    prompt += &format!(
        "\nThe specification is `{}`, and its current text is at {}\n",
        one_line(name),
        one_line(&copy.to_string_lossy())
    );
    if is_own {
        if let Some(planned) = &spec.planned {
            let heading = "The specification has changed since you planned for it. Bring the plan into line with this difference";
            prompt += &quoted(heading, &difference(planned, &spec.text));
        }
        prompt += &quoted("The specification", &spec.text);
    }
    prompt
}

fn quoted(heading: &str, text: &str) -> String {
    let (start, rest) = text.split_at(text.floor_char_boundary(MAX_QUOTED_BYTES));
    let cut = if rest.is_empty() {
        String::new()
    } else {
        format!(
            "\nThat is only its start: {} more bytes follow. Read the specification's file.\n",
            rest.len()
        )
    };
    format!("{}{cut}", Piece::new(heading, start.to_owned()))
}

fn difference(before: &str, after: &str) -> String {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    diff.unified_diff(&BasicLineDiffPrinter(&input.interner), UnifiedDiffConfig::default(), &input)
        .to_string()
}
