//! Reads a plan file into tasks, and resolves what they say of each other.

mod entry;
mod markdown;
#[cfg(test)]
mod tests;
mod toml;

use keelson_model::{Error, one_line, request::MAX_PLAN_BYTES};
use keelson_records::{normalize, question_key};
use rustc_hash::FxHashMap;

use self::entry::{Entry, Fault, Reference, task_number};
use crate::tasks::{Draft, Link, MAX_DEPTH};

const MAX_TASKS: usize = 100_000;

/// A task whose scope and decisions have yet to be found in the repository.
#[derive(Debug, Clone)]
pub struct PlannedTask {
    pub draft: Draft,
    /// Each with its place in the plan.
    pub scope: Vec<(String, Option<String>)>,
    pub relies_on: Vec<(String, Option<String>)>,
}

/// `name` is the file's. Each task comes after its parent.
pub fn read(name: &str, text: &str) -> Result<Vec<PlannedTask>, Error> {
    let name = one_line(name);
    if text.len() > MAX_PLAN_BYTES {
        return Err(Error::failed(format!(
            "{name}: a plan can have at most {MAX_PLAN_BYTES} bytes"
        )));
    }
    let text = normalize(text);
    let is_toml = name.to_lowercase().ends_with(".toml")
        || text.lines().any(|it| it == "[[task]]") && !name.contains('.');
    let entries = if is_toml { toml::read(&text) } else { markdown::read(&text) };
    let planned = entries.and_then(|entries| resolve(&name, entries));
    planned.map_err(|Fault { line, message }| Error::failed(format!("{name}:{line}: {message}")))
}

/// The ways in which a plan can name its own tasks.
#[derive(Default)]
struct Names {
    labels: FxHashMap<String, usize>,
    titles: FxHashMap<String, Vec<usize>>,
    numbers: FxHashMap<String, Vec<usize>>,
}

fn resolve(name: &str, mut entries: Vec<Entry>) -> Result<Vec<PlannedTask>, Fault> {
    if entries.is_empty() {
        let message = "it has no tasks: write each as a list item, or in TOML under `[[task]]`";
        return Err(Fault::at(1, message));
    }
    if let Some(entry) = entries.get(MAX_TASKS) {
        return Err(Fault::at(entry.line, format!("a plan can have at most {MAX_TASKS} tasks")));
    }
    let names = Names::of(&entries)?;
    let mut links = Vec::new();
    for (at, entry) in entries.iter().enumerate() {
        let parent = match &entry.named_parent {
            Some(reference) => Some(names.find(reference, &reference.text, at, &entries)?),
            None => entry.parent.map(Link::Draft),
        };
        let after = entry.after.iter().map(|it| names.find_all(it, at, &entries));
        links.push((parent, after.collect::<Result<Vec<_>, _>>()?.concat()));
    }

    let order = parents_first(&entries, &Vec::from_iter(links.iter().map(|it| it.0)))?;
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &at)| positions[at] = position);
    let moved = |link: Link| match link {
        Link::Draft(at) => Link::Draft(positions[at]),
        task => task,
    };
    let placed = |all: Vec<Reference>| {
        all.into_iter().map(|it| (it.text, Some(format!("{name}:{}", it.line)))).collect()
    };
    let plan = order.into_iter().map(|at| {
        let (entry, (parent, after)) = (std::mem::take(&mut entries[at]), &links[at]);
        let draft = Draft {
            place: Some(format!("{name}:{}", entry.line)),
            parent: parent.map(moved),
            after: after.iter().copied().map(moved).collect(),
            ..entry.draft
        };
        PlannedTask { draft, scope: placed(entry.scope), relies_on: placed(entry.relies_on) }
    });
    Ok(plan.collect())
}

/// The plan's own order, except that a parent that is written late moves before its first child.
fn parents_first(entries: &[Entry], parents: &[Option<Link>]) -> Result<Vec<usize>, Fault> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; entries.len()]);
    for (at, entry) in entries.iter().enumerate() {
        let parent = |&at: &usize| match parents[at] {
            Some(Link::Draft(parent)) => Some(parent),
            _ => None,
        };
        let line = Vec::from_iter(std::iter::successors(Some(at), parent).take(MAX_DEPTH + 1));
        if line.len() > MAX_DEPTH {
            return Err(Fault::at(
                entry.line,
                match line[1..].contains(&at) {
                    true => "its parents form a cycle: it is below itself".to_owned(),
                    false => format!(
                        "the tree can be at most {MAX_DEPTH} tasks deep, and without a cycle"
                    ),
                },
            ));
        }
        order.extend(
            line.into_iter().rev().filter(|&it| !std::mem::replace(&mut is_placed[it], true)),
        );
    }
    Ok(order)
}

impl Names {
    fn of(entries: &[Entry]) -> Result<Names, Fault> {
        let mut names = Names::default();
        for (at, entry) in entries.iter().enumerate() {
            names.titles.entry(question_key(&entry.draft.title)).or_default().push(at);
            if let Some(number) = &entry.number {
                names.numbers.entry(number.clone()).or_default().push(at);
            }
            if let Some(Reference { text, line }) = &entry.label
                && let Some(first) = names.labels.insert(text.to_lowercase(), at)
            {
                let message =
                    format!("the task at line {} has the id `{text}` too", entries[first].line);
                return Err(Fault::at(*line, message));
            }
        }
        Ok(names)
    }

    /// A title may hold commas, so the whole is tried before its parts.
    fn find_all(
        &self,
        reference: &Reference,
        from: usize,
        entries: &[Entry],
    ) -> Result<Vec<Link>, Fault> {
        match self.find(reference, &reference.text, from, entries) {
            Ok(link) => Ok(vec![link]),
            Err(_) => reference
                .text
                .split(',')
                .map(|it| self.find(reference, it, from, entries))
                .collect(),
        }
    }

    fn find(
        &self,
        reference: &Reference,
        name: &str,
        from: usize,
        entries: &[Entry],
    ) -> Result<Link, Fault> {
        let name = name.trim().trim_matches(['`', '"']);
        if let Some(&at) = self.labels.get(&name.to_lowercase()) {
            return Ok(Link::Draft(at));
        }
        let name = task_number(name)
            .filter(|_| !self.titles.contains_key(&question_key(name)))
            .unwrap_or(name);
        let in_plan =
            self.numbers.get(name.trim_end_matches('.')).or(self.titles.get(&question_key(name)));
        let mut found = in_plan.filter(|_| !name.starts_with('#')).cloned().unwrap_or_default();
        if found.len() > 1 && found.iter().any(|&at| entries[at].parent == entries[from].parent) {
            found.retain(|&at| entries[at].parent == entries[from].parent);
        }
        let message = match (&found[..], name.parse()) {
            (&[at], _) => return Ok(Link::Draft(at)),
            ([], Ok(id)) if name.starts_with('#') => return Ok(Link::Task(id)),
            ([], _) => format!(
                "no task in the plan is called `{}`: give its title, its `id`, the number that is \
                 written before it, or as in `#12` the id of a task that exists",
                one_line(name)
            ),
            (&[first, second, ..], _) => format!(
                "`{}` could be the task at line {} or at line {}: give the one that you mean an `id`",
                one_line(name),
                entries[first].line,
                entries[second].line
            ),
        };
        Err(Fault::at(reference.line, message))
    }
}
