//! YAML front matter, flattened to the scalars under each top-level key.

use yaml_rust2::{Event, parser::Parser};

#[derive(Default)]
pub(crate) struct FrontMatter {
    pub(super) entries: Vec<Entry>,
}

pub(super) struct Entry {
    /// In lower case, with `_` for `-` and for a space.
    pub(super) key: String,
    /// Every scalar below the key, nested keys included.
    pub(super) values: Vec<String>,
    pub(super) line: u32,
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
            match event {
                Event::StreamEnd => return Some(FrontMatter { entries }),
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
                    entries.push(Entry { key, values: Vec::new(), line });
                    expects_key = false;
                }
                Event::Scalar(value, ..) => {
                    if !matches!(value.as_str(), "" | "~" | "null") {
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
