//! A plan in Markdown. Each list item is a task, and a heading groups those below it.
//!
//! An item's first line is its title. Below that, a line or an item such as `scope: pager` sets a
//! field, and other text is the brief.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::entry::{Entry, FIELDS, Fault, field_name, line_finder, task_number};

const ONE_LINE: &str =
    "an `accept` command must be on one line: join them, or give each its own `accept:`";

/// A heading or a list item.
#[derive(Default)]
struct Node<'a> {
    parent: Option<usize>,
    heading: Option<HeadingLevel>,
    /// Its own lines, without those of the nodes inside it.
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    number: usize,
    text: &'a str,
    /// It is in a code block, a quotation or HTML, and so is never a field.
    is_literal: bool,
}

pub(super) fn read(text: &str) -> Result<Vec<Entry>, Fault> {
    let nodes = outline(text);
    let is_task = tasks_among(&nodes);
    let (mut entries, mut entry_of) = (Vec::<Entry>::new(), vec![None; nodes.len()]);
    for (at, node) in nodes.iter().enumerate() {
        let parent = node.parent.and_then(|it| entry_of[it]);
        entry_of[at] = parent;
        let Some((first, rest)) = node.lines.split_first() else { continue };
        let Opening { number, is_ticked, title } = Opening::of(first.text, node.heading.is_some());
        let entry = match (is_task[at], field(title), parent) {
            (true, ..) if title.starts_with("[-]") || title.starts_with("~~") => {
                let message =
                    "this item is struck out: remove it, or tick it with `[x]` if it is done";
                return Err(Fault::at(first.number, message));
            }
            (true, ..) => {
                entry_of[at] = Some(entries.len());
                let mut entry = Entry { line: first.number, number, parent, ..Entry::default() };
                (entry.draft.title, entry.draft.is_done) = (title.to_owned(), is_ticked);
                entries.push_mut(entry)
            }
            (false, Some((name, value)), Some(parent)) if node.heading.is_none() => {
                set(&mut entries[parent], &name, value, first.number)?;
                &mut entries[parent]
            }
            (false, Some((name, _)), None) if node.heading.is_none() => {
                let message = format!("`{name}:` belongs to no task: indent it below one");
                return Err(Fault::at(first.number, message));
            }
            _ => continue,
        };
        read_body(entry, rest)?;
    }
    Ok(entries)
}

fn read_body(entry: &mut Entry, lines: &[Line<'_>]) -> Result<(), Fault> {
    let indent =
        |line: &Line<'_>| line.text.len() - line.text.trim_start_matches([' ', '\t']).len();
    let margin =
        lines.iter().filter(|it| !it.text.trim().is_empty()).map(indent).min().unwrap_or(0);
    for line in lines {
        match field(line.text).filter(|_| !line.is_literal) {
            Some((name, value)) => set(entry, &name, value, line.number)?,
            None if !line.is_literal
                && !entry.draft.accept.is_empty()
                && continues_command(line.text) =>
            {
                return Err(Fault::at(line.number, ONE_LINE));
            }
            None => {
                entry.draft.brief += &format!("{}\n", line.text.get(margin..).unwrap_or_default())
            }
        }
    }
    Ok(())
}

fn set(entry: &mut Entry, name: &str, value: &str, line: usize) -> Result<(), Fault> {
    if name == "accept" {
        return commands(value, line)?.iter().try_for_each(|it| entry.set(name, it, line));
    }
    if !matches!(name, "scope" | "relies-on") {
        return entry.set(name, without_ticks(value), line);
    }
    // A comma inside braces belongs to a glob.
    let mut depth = 0;
    let mut parts = value.split(|c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    });
    parts.try_for_each(|part| entry.set(name, without_ticks(part), line))
}

/// A shell would run what is between backticks and then its output, which passes whatever the check says.
fn commands(value: &str, line: usize) -> Result<Vec<String>, Fault> {
    let (value, mut commands) = (value.trim(), Vec::new());
    if !value.contains('`') {
        commands.push(value.to_owned());
    }
    for event in Parser::new(value).filter(|_| value.contains('`')) {
        match event {
            Event::Code(command) => commands.push(command.into_string()),
            Event::Start(Tag::Paragraph) | Event::End(TagEnd::Paragraph) => {}
            Event::Text(text)
                if matches!(text.trim_matches([' ', ',', ';', '.']), "" | "and" | "&&") => {}
            _ => {
                let message =
                    "`accept` takes commands and no other words: put the rest in the brief";
                return Err(Fault::at(line, message));
            }
        }
    }
    let is_cut = |command: &String| ["\\", "&&", "|"].iter().any(|it| command.ends_with(it));
    if commands.iter().any(is_cut) { Err(Fault::at(line, ONE_LINE)) } else { Ok(commands) }
}

fn continues_command(line: &str) -> bool {
    let is_option = |it: &str| it.starts_with(|c: char| c.is_alphabetic());
    let line = line.trim_start();
    line.starts_with("&& ")
        || line.starts_with("|| ")
        || line.strip_prefix("--").is_some_and(is_option)
}

fn without_ticks(text: &str) -> &str {
    let inner = text.trim().strip_prefix('`').and_then(|it| it.strip_suffix('`'));
    inner.filter(|it| !it.contains('`')).unwrap_or(text)
}

/// The name and value of a line such as `**Scope:** pager`. A name that is nearly a field's counts,
/// so that a slip is refused and not read as prose.
fn field(line: &str) -> Option<(String, &str)> {
    let (name, value) = line.split_once(':')?;
    let is_bold_to_here = name.trim_start().starts_with("**") && !name.ends_with("**");
    let value = value.strip_prefix("**").filter(|_| is_bold_to_here).unwrap_or(value);
    let name = field_name(name.trim_matches([' ', '\t', '*', '_']));
    let is_slip = |field: &&str| field.len() > 4 && strsim::osa_distance(field, &name) == 1;
    let is_field = FIELDS.contains(&name.as_str()) || name.len() < 16 && FIELDS.iter().any(is_slip);
    (is_field && !value.starts_with(':')).then_some((name, value))
}

/// The first line of a heading or an item.
struct Opening<'a> {
    number: Option<String>,
    is_ticked: bool,
    title: &'a str,
}

impl<'a> Opening<'a> {
    fn of(line: &'a str, is_heading: bool) -> Opening<'a> {
        let (mut rest, mut number, mut is_ticked) = (line.trim(), None, false);
        if is_heading && rest.starts_with('#') {
            let text = rest.trim_start_matches('#');
            rest = Some(text.trim_end_matches('#'))
                .filter(|it| it.ends_with(' '))
                .unwrap_or(text)
                .trim();
        }
        let mut has_bullet = is_heading;
        loop {
            let (word, after) = rest.split_once([' ', '\t']).unwrap_or((rest, ""));
            let digits = word.trim_end_matches(['.', ')']);
            let is_number = digits.split('.').all(|it| it.parse::<u32>().is_ok())
                && (digits.len() < word.len() || digits.contains('.') && is_heading);
            if matches!(word, "-" | "*" | "+") && !has_bullet {
                rest = after;
            } else if is_number && number.is_none() {
                (number, rest) = (Some(digits.to_owned()), after);
            } else if let Some(after) = ["[ ]", "[x]", "[X]"]
                .iter()
                .find_map(|it| rest.strip_prefix(it))
                .filter(|it| !it.starts_with('('))
            {
                (is_ticked, rest) = (!rest.starts_with("[ ]"), after);
            } else {
                break;
            }
            (rest, has_bullet) = (rest.trim_start(), true);
        }
        let unbolded = rest.strip_prefix("**").and_then(|it| it.strip_suffix("**"));
        let title = unbolded.filter(|it| !it.contains("**")).unwrap_or(rest);
        match title.split_once(": ").and_then(|(name, title)| Some((task_number(name)?, title))) {
            Some((own, title)) => Opening { number: Some(own.to_owned()), is_ticked, title },
            None => Opening { number, is_ticked, title },
        }
    }
}

/// Every item is a task, unless it sets a field. So is a heading with a task or a field below it,
/// and every heading of a plan that has no list. Headings that hold the whole plan are its title.
fn tasks_among(nodes: &[Node<'_>]) -> Vec<bool> {
    let is_field = |node: &Node<'_>| {
        node.heading.is_none()
            && node
                .lines
                .first()
                .is_some_and(|it| field(Opening::of(it.text, false).title).is_some())
    };
    let mut is_task = Vec::from_iter(nodes.iter().map(|it| it.heading.is_none() && !is_field(it)));
    let has_items = is_task.contains(&true);
    let mut has_field = Vec::from_iter(nodes.iter().map(|node| {
        node.lines.iter().skip(1).any(|line| !line.is_literal && field(line.text).is_some())
    }));
    for (at, node) in nodes.iter().enumerate().rev() {
        is_task[at] |= node.heading.is_some() && (!has_items || has_field[at]);
        if let Some(parent) = node.parent.filter(|&it| nodes[it].heading.is_some()) {
            has_field[parent] |= is_field(node);
            is_task[parent] |= is_task[at];
        }
    }
    let mut title = None;
    loop {
        let inside =
            Vec::from_iter((0..nodes.len()).filter(|&at| is_task[at] && nodes[at].parent == title));
        let holds_tasks =
            |at: usize| (0..nodes.len()).any(|it| is_task[it] && nodes[it].parent == Some(at));
        let is_title = |at: usize| holds_tasks(at) || nodes[at].heading == Some(HeadingLevel::H1);
        match inside[..] {
            [only] if nodes[only].heading.is_some() && !has_field[only] && is_title(only) => {
                (is_task[only], title) = (false, Some(only));
            }
            _ => return is_task,
        }
    }
}

/// The headings and items, each after the one that holds it.
fn outline(text: &str) -> Vec<Node<'_>> {
    let (line_of, lines) = (line_finder(text), Vec::from_iter(text.lines()));
    let span = |range: Range<usize>| {
        line_of(range.start) - 1
            ..line_of(range.start + text[range].trim_end().len()).min(lines.len())
    };
    let (mut nodes, mut open) = (Vec::<Node<'_>>::new(), Vec::<usize>::new());
    let (mut owners, mut is_literal) = (vec![None; lines.len()], vec![false; lines.len()]);
    let (mut sections, mut is_underline, mut quote_depth) =
        (Vec::new(), vec![false; lines.len()], 0);
    for (event, range) in
        Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter()
    {
        let is_in_item = open.last().is_some_and(|&it| nodes[it].heading.is_none());
        match event {
            Event::Start(Tag::BlockQuote(_)) => {
                is_literal[span(range)].fill(true);
                quote_depth += 1;
            }
            Event::End(TagEnd::BlockQuote(_)) => quote_depth -= 1,
            _ if quote_depth > 0 => {}
            Event::Start(Tag::CodeBlock(_) | Tag::HtmlBlock) => is_literal[span(range)].fill(true),
            Event::Start(Tag::Heading { level, .. }) if !is_in_item => {
                open.retain(|&it| nodes[it].heading < Some(level));
                let own = span(range);
                owners[own.start] = Some(nodes.len());
                sections.push((own.end, nodes.len()));
                is_underline[own.start + 1..own.end].fill(true);
                nodes.push(Node {
                    parent: open.last().copied(),
                    heading: Some(level),
                    lines: Vec::new(),
                });
                open.push(nodes.len() - 1);
            }
            Event::Start(Tag::Item) => {
                let start = range.end - text[range.clone()].trim_start().len();
                owners[span(start..range.end)].fill(Some(nodes.len()));
                nodes.push(Node { parent: open.last().copied(), ..Node::default() });
                open.push(nodes.len() - 1);
            }
            Event::End(TagEnd::Item) => drop(open.pop()),
            _ => {}
        }
    }
    for (at, text) in lines.into_iter().enumerate() {
        let section = sections[..sections.partition_point(|&(start, _)| start <= at)].last();
        if let Some(owner) = owners[at].or(section.map(|it| it.1)).filter(|_| !is_underline[at]) {
            nodes[owner].lines.push(Line { number: at + 1, text, is_literal: is_literal[at] });
        }
    }
    nodes
}
