//! YAML front matter, flattened to the scalars under each top-level key.

use yaml_rust2::{Event, parser::Parser, scanner::TScalarStyle};

use super::structure::{collapse, exact_lines};

#[derive(Default)]
pub(crate) struct FrontMatter {
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    /// In lower case, with `_` for `-` and for a space.
    pub(super) key: String,
    /// Every scalar below the key, nested keys included.
    pub(super) values: Vec<String>,
    /// The same with its structure and comments, as seal version 2 hashes it.
    pub(super) nodes: Vec<Node>,
    pub(super) line: u32,
}

pub(super) enum Node {
    Text(String),
    Mark(String),
}

impl FrontMatter {
    /// The front matter and the offset at which the Markdown starts.
    pub(super) fn split(text: &str) -> (FrontMatter, usize) {
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Default::default();
        };
        let mut end = opening.len();
        for line in lines {
            if matches!(line.trim_end(), "---" | "...") {
                // YAML takes the opening line too, which keeps its line numbers the file's.
                let parsed = FrontMatter::parse(&text[..end]);
                return parsed.map(|it| (it, end + line.len())).unwrap_or_default();
            }
            end += line.len();
        }
        Default::default()
    }

    /// Reads events rather than a tree: aliases are never expanded, and `0007` keeps its zeros.
    pub(crate) fn parse(yaml: &str) -> Option<FrontMatter> {
        let mut parser = Parser::new_from_str(yaml);
        let mut entries: Vec<Entry> = Vec::new();
        let (mut depth, mut expects_key) = (0, true);
        loop {
            let (event, marker) = parser.next_token().ok()?;
            let is_in_value = depth > 1 || depth == 1 && !expects_key;
            if let Some(entry) = entries.last_mut().filter(|_| is_in_value) {
                entry.nodes.extend(Node::of(&event, depth));
            }
            match event {
                Event::StreamEnd => {
                    add_comments(&mut entries, yaml);
                    return Some(FrontMatter { entries });
                }
                Event::MappingStart(..) => depth += 1,
                Event::SequenceStart(..) if depth > 0 => depth += 1,
                Event::MappingEnd | Event::SequenceEnd => {
                    depth -= 1;
                    expects_key = depth == 1;
                }
                Event::Scalar(text, ..) if depth == 0 && text.is_empty() => {}
                Event::Scalar(..) | Event::SequenceStart(..) if depth == 0 => return None,
                Event::Scalar(key, ..) if depth == 1 && expects_key => {
                    let key = key.to_lowercase().replace(['-', ' '], "_");
                    let line = marker.line().saturating_sub(1) as u32;
                    entries.push(Entry { key, values: Vec::new(), nodes: Vec::new(), line });
                    expects_key = false;
                }
                Event::Scalar(value, ..) => {
                    if !is_null(&value) {
                        entries.last_mut()?.values.push(value);
                    }
                    expects_key = depth == 1;
                }
                Event::Alias(_) => expects_key = depth == 1,
                _ => {}
            }
        }
    }

    pub(super) fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub(crate) fn values(&self, key: &str) -> impl Iterator<Item = &str> {
        self.entry(key).into_iter().flat_map(|entry| &entry.values).map(String::as_str)
    }
}

impl Node {
    fn of(event: &Event, depth: u32) -> Option<Node> {
        Some(match event {
            Event::Scalar(text, TScalarStyle::Plain, ..) if depth == 1 && is_null(text) => {
                return None;
            }
            Event::Scalar(text, TScalarStyle::Literal, ..) => Node::Mark(exact_lines(text)),
            Event::Scalar(text, ..) => Node::Text(text.clone()),
            Event::MappingStart(..) => Node::Mark("map".to_owned()),
            Event::SequenceStart(..) => Node::Mark("list".to_owned()),
            Event::MappingEnd | Event::SequenceEnd => Node::Mark("end".to_owned()),
            Event::Alias(anchor) => Node::Mark(format!("alias {anchor}")),
            _ => return None,
        })
    }
}

/// The parser gives no event for a comment, and `limit: 4 # KiB` needs its own.
fn add_comments(entries: &mut [Entry], yaml: &str) {
    let lines: Vec<_> = yaml.lines().collect();
    let mut end = lines.len();
    for entry in entries.iter_mut().rev() {
        let start = end.min(entry.line as usize);
        let comments = lines[start..end].iter().filter_map(|line| line.split_once(" #"));
        // A quoted value can hold the same characters.
        if !entry.values.iter().any(|value| value.contains(" #")) {
            entry.nodes.extend(comments.map(|(_, it)| Node::Mark(format!("# {}", collapse(it)))));
        }
        end = start;
    }
}

fn is_null(scalar: &str) -> bool {
    matches!(scalar, "" | "~" | "null")
}
