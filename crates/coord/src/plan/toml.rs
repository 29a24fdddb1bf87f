//! A plan in TOML: a `[[task]]` table for each task.

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::entry::{Entry, FIELDS, Fault, field_name, line_finder};

pub(super) fn read(text: &str) -> Result<Vec<Entry>, Fault> {
    let line_of = line_finder(text);
    let document = DeTable::parse(text).map_err(|error| {
        Fault::at(line_of(error.span().unwrap_or_default().start), error.message())
    })?;
    let mut entries = Vec::new();
    for (key, value) in in_order(document.get_ref()) {
        match field_name(key.get_ref()).as_str() {
            "task" | "tasks" => read_tasks(value, None, &line_of, &mut entries)?,
            "title" => {}
            other => {
                let message =
                    format!("a plan has no key `{other}`: start each task with `[[task]]`");
                return Err(Fault::at(line_of(key.span().start), message));
            }
        }
    }
    Ok(entries)
}

fn read_tasks(
    tasks: &Spanned<DeValue<'_>>,
    parent: Option<usize>,
    line_of: &dyn Fn(usize) -> usize,
    entries: &mut Vec<Entry>,
) -> Result<(), Fault> {
    for task in each(tasks) {
        let line = line_of(task.span().start);
        let DeValue::Table(fields) = task.get_ref() else {
            return Err(Fault::at(line, "a task must be a table, with a `title`"));
        };
        let at = entries.len();
        entries.push(Entry { line, parent, ..Entry::default() });
        for (key, values) in in_order(fields) {
            let name = field_name(key.get_ref());
            if matches!(name.as_str(), "task" | "tasks") {
                read_tasks(values, Some(at), line_of, entries)?;
                continue;
            }
            if !FIELDS.contains(&name.as_str()) && name != "title" && name != "parent" {
                return Err(Fault::unknown_field(line_of(key.span().start), &name));
            }
            for value in each(values) {
                let line = line_of(value.span().start);
                let text = match value.get_ref() {
                    DeValue::String(text) => text,
                    DeValue::Integer(number) => number.as_str(),
                    DeValue::Float(number) => number.as_str(),
                    _ => {
                        return Err(Fault::at(
                            line,
                            format!("`{name}` must be a text, or a list of texts"),
                        ));
                    }
                };
                match name.as_str() {
                    "title" => entries[at].draft.title = text.to_owned(),
                    _ => entries[at].set(&name, text, line)?,
                }
            }
        }
    }
    Ok(())
}

/// A single value stands for a list of one.
fn each<'a, 'i>(value: &'a Spanned<DeValue<'i>>) -> &'a [Spanned<DeValue<'i>>] {
    match value.get_ref() {
        DeValue::Array(values) => values,
        _ => std::slice::from_ref(value),
    }
}

fn in_order<'a, 'i>(
    table: &'a DeTable<'i>,
) -> Vec<(&'a Spanned<std::borrow::Cow<'i, str>>, &'a Spanned<DeValue<'i>>)> {
    let mut fields = Vec::from_iter(table.iter());
    fields.sort_by_key(|(key, _)| key.span().start);
    fields
}
