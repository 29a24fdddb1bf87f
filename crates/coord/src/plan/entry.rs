//! One task as a plan file gives it, and the fields that it can have.

use keelson_model::one_line;
use keelson_records::nearest;

use crate::tasks::Draft;

pub(super) const FIELDS: [&str; 10] =
    ["accept", "after", "brief", "budget", "decides", "id", "relies-on", "rivals", "role", "scope"];

#[derive(Default)]
pub(super) struct Entry {
    pub(super) line: usize,
    /// Without its parent, predecessors, scope and decisions.
    pub(super) draft: Draft,
    pub(super) label: Option<Reference>,
    /// As it is written in a numbered list.
    pub(super) number: Option<String>,
    /// The entry that it is nested in.
    pub(super) parent: Option<usize>,
    pub(super) named_parent: Option<Reference>,
    pub(super) after: Vec<Reference>,
    pub(super) scope: Vec<Reference>,
    pub(super) relies_on: Vec<Reference>,
}

pub(super) struct Reference {
    pub(super) text: String,
    pub(super) line: usize,
}

pub(super) struct Fault {
    pub(super) line: usize,
    pub(super) message: String,
}

impl Entry {
    /// Sets a field, or adds to one that is a list. `name` is one of [`FIELDS`], or `parent`.
    pub(super) fn set(&mut self, name: &str, value: &str, line: usize) -> Result<(), Fault> {
        let (text, draft) = (value.trim().to_owned(), &mut self.draft);
        match name {
            _ if text.is_empty() && name != "brief" => {
                return Err(Fault::at(line, format!("`{name}` has no value")));
            }
            "accept" => draft.accept.push(text),
            "after" => self.after.push(Reference { text, line }),
            "brief" => draft.brief += &format!("{text}\n"),
            "budget" => {
                draft.budget_usd = Some(text.parse().map_err(|error| Fault::at(line, error))?)
            }
            "decides" => draft.decides.push(text),
            "id" => self.label = Some(Reference { text, line }),
            "parent" => self.named_parent = Some(Reference { text, line }),
            "relies-on" => self.relies_on.push(Reference { text, line }),
            "rivals" => {
                let fault = |_| {
                    Fault::at(line, format!("`rivals` must be a number, not `{}`", one_line(&text)))
                };
                draft.rivals = Some(text.parse().map_err(fault)?);
            }
            "role" => draft.role = Some(text.parse().map_err(|error| Fault::at(line, error))?),
            "scope" => self.scope.push(Reference { text, line }),
            _ => return Err(Fault::unknown_field(line, name)),
        }
        Ok(())
    }
}

impl Fault {
    pub(super) fn at(line: usize, message: impl ToString) -> Fault {
        Fault { line, message: message.to_string() }
    }

    pub(super) fn unknown_field(line: usize, name: &str) -> Fault {
        let hint = match nearest(name, FIELDS).first() {
            Some(field) => format!("did you mean `{field}`?"),
            None => format!("it can have title, parent, {}", FIELDS.join(", ")),
        };
        Fault::at(line, format!("a task has no field `{}`; {hint}", one_line(name)))
    }
}

/// The field that a person means, however it is spelt.
pub(super) fn field_name(written: &str) -> String {
    let name = written.trim().to_lowercase().replace(['_', ' '], "-");
    match name.as_str() {
        "blocked-by" | "depends" | "depends-on" => "after".to_owned(),
        _ => name,
    }
}

/// The number in "Task 3".
pub(super) fn task_number(name: &str) -> Option<&str> {
    let (word, number) = name.trim().split_once(' ')?;
    let is_number = number.split('.').all(|it| it.parse::<u32>().is_ok());
    (word.eq_ignore_ascii_case("task") && is_number).then_some(number)
}

/// The line, from 1, of each byte of a text.
pub(super) fn line_finder(text: &str) -> impl Fn(usize) -> usize + use<> {
    let ends = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    move |offset| ends.partition_point(|&end| end < offset) + 1
}
