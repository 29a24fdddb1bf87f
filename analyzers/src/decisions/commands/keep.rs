//! `answer --keep`: a person's answer as a sealed decision.

use keelson_model::{Error, Question, request::NewDecision};
use keelson_records::{Document, SealKind};

use super::{Commands, Plan};
use crate::decisions::rewrite::{Page, seal_suffix};

impl Commands<'_> {
    /// `today` is a date such as `2025-01-31`.
    pub fn keep(
        &self,
        id: &str,
        question: &Question,
        answer: &str,
        today: &str,
    ) -> Result<Plan, Error> {
        let request = NewDecision { id: id.to_owned(), title: None, decides: None };
        let mut plan = self.create(&request, today)?;
        let file = &mut plan.files[0];
        let mut text = format!(
            "# {}\n\nStatus: accepted\n\n## Decision\n\n{}\n",
            escaped(&question.text),
            escaped(answer)
        );
        if !question.options.is_empty() {
            text += "\n## Options\n\n";
            text.extend(question.options.iter().map(|option| format!("- {}\n", escaped(option))));
        }
        text = Page::new(&text).deciding(&keelson_records::question_key(&question.text));
        let seal = Document::parse(&text).next_seal(SealKind::Revision { why: None });
        file.after = format!("{text}{}", seal_suffix(&text, &seal));
        plan.message =
            format!("Wrote {}. Commit it, so that the question is not asked again.", file.path);
        Ok(plan)
    }
}

/// On one line, where it cannot become markup, a status or a seal.
fn escaped(text: &str) -> String {
    let mut line = String::new();
    for c in Vec::from_iter(text.split_whitespace()).join(" ").chars() {
        if "\\`*_[]<>&#|~!".contains(c) || line.is_empty() && c.is_ascii_punctuation() {
            line.push('\\');
        }
        line.push(c);
    }
    line
}
