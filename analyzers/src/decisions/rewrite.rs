//! Edits to a document's text, in its own style and with its own line ends.
//!
//! Each edit of a status tries the forms that suit the document, best first, and takes one that the
//! reader understands and that leaves the digest alone.

use std::ops::Range;

use keelson_records::{
    Document, Lifecycle, Seal, StatusPlace, split_byte_order_mark, usual_line_end,
};

/// Another document, as this one would cite it.
pub(super) struct Citation<'a> {
    pub(super) id: &'a str,
    pub(super) title: Option<&'a str>,
    /// From the citing document's folder.
    pub(super) path: String,
}

/// A document as it is on disk.
pub(super) struct Page<'a> {
    text: &'a str,
    /// Each line without its end, and the first without a byte-order mark.
    lines: Vec<Range<usize>>,
    pub(super) document: Document,
}

/// What to append to `text` to give it `seal`.
pub(super) fn seal_suffix(text: &str, seal: &Seal) -> String {
    let end = usual_line_end(text);
    let last = text.lines().next_back().unwrap_or_default().trim();
    let closing = if text.is_empty() || text.ends_with('\n') { "" } else { end };
    let gap = if last.is_empty() || last.starts_with("<!-- keelson ") { "" } else { end };
    format!("{closing}{gap}{seal}{end}")
}

/// The bytes of each line, without its end or a byte-order mark.
pub(super) fn line_ranges(text: &str) -> Vec<Range<usize>> {
    let mut start = split_byte_order_mark(text).0.len();
    let lines = text[start..].split_inclusive('\n').map(|line| {
        let range = start..start + line.trim_end_matches(['\r', '\n']).len();
        start += line.len();
        range
    });
    lines.collect()
}

impl<'a> Page<'a> {
    pub(super) fn new(text: &'a str) -> Page<'a> {
        Page { text, lines: line_ranges(text), document: Document::parse(text) }
    }

    pub(super) fn superseded_by(&self, new: &Citation<'_>) -> Option<String> {
        let (link, name) = (new.link(new.id), new.name());
        let titled = format!("Superseded by {}", new.link(new.title.unwrap_or(new.id)));
        let in_yaml = yaml(&format!("superseded by {name}"));
        let mut forms = match self.status_place() {
            Some(StatusPlace::FrontMatter(line)) => vec![self.with_value(line, &in_yaml)],
            Some(StatusPlace::Label(line)) => {
                let is_lower = self.line(line)[self.value(line)].starts_with(char::is_lowercase);
                vec![self.with_value(
                    line,
                    &format!("{}uperseded by {link}", if is_lower { 's' } else { 'S' }),
                )]
            }
            Some(StatusPlace::Section(line)) => {
                let mut forms =
                    [self.with_entry(line, &titled), self.with_paragraph(line, &titled)];
                // A date beside the old status is history, and stays where the reader allows.
                forms.rotate_left(self.line(line).contains(char::is_numeric).into());
                forms.into()
            }
            None => Vec::from_iter(self.with_key("status", &in_yaml)),
        };
        forms.push(self.with_preamble(&format!("Status: Superseded by {link}")));
        self.choose(forms, |it| {
            it.status.is_retired() && it.successors.iter().any(|it| new.is(it.name()))
        })
    }

    pub(super) fn superseding(&self, old: &[Citation<'_>]) -> Option<String> {
        let links = old.iter().map(|it| it.link(it.id)).collect::<Vec<_>>().join(", ");
        let titled =
            old.iter().map(|it| format!("Supersedes {}", it.link(it.title.unwrap_or(it.id))));
        let names = old.iter().map(|it| yaml(&it.name())).collect::<Vec<_>>().join(", ");
        let mut forms = Vec::new();
        match self.status_place() {
            Some(StatusPlace::Section(line)) => {
                forms.push(self.with_paragraph(line, &titled.collect::<Vec<_>>().join("\n\n")));
            }
            Some(StatusPlace::Label(line)) => {
                let unfilled = self
                    .field("supersedes")
                    .filter(|_| self.document.lifecycle.predecessors.is_empty());
                forms.extend(unfilled.map(|line| self.with_value(line, &links)));
                forms.push(self.with_field_after(line, "Supersedes", &links));
            }
            _ => forms.extend(self.with_key("supersedes", &format!("[{names}]"))),
        }
        forms.push(self.with_preamble(&format!("Supersedes {links}")));
        self.choose(forms, |lifecycle| {
            lifecycle.status == self.document.lifecycle.status
                && old.iter().all(|old| lifecycle.predecessors.iter().any(|it| old.is(it.name())))
        })
    }

    /// Fills in a template's status, where it has a place for one.
    pub(super) fn proposed(&self) -> String {
        match self.status_place() {
            Some(StatusPlace::FrontMatter(line)) => self.with_value(line, "proposed"),
            Some(StatusPlace::Label(line)) => self.with_value(line, "Proposed"),
            Some(StatusPlace::Section(line)) if self.line(line).starts_with('#') => {
                self.with_paragraph(line, "Proposed")
            }
            Some(StatusPlace::Section(line)) => {
                self.splice(self.lines[line as usize].clone(), "Proposed")
            }
            None => self.with_key("status", "proposed").unwrap_or_else(|| self.text.to_owned()),
        }
    }

    pub(super) fn deciding(&self, question: &str) -> String {
        match self.field("decides") {
            Some(line) if self.front_matter_end().is_some_and(|end| line < end) => {
                self.with_value(line, &yaml(question))
            }
            Some(line) => self.with_value(line, question),
            None => (self.with_key("decides", &yaml(question)))
                .unwrap_or_else(|| self.with_preamble(&format!("Decides: {question}"))),
        }
    }

    pub(super) fn titled(&self, heading: &str) -> String {
        let Some(line) = self.title_line() else { return self.text.to_owned() };
        let marker = if self.line(line).starts_with("# ") { "# " } else { "" };
        self.splice(self.lines[line as usize].clone(), &format!("{marker}{heading}"))
    }

    /// Replaces a `title:` in the front matter, where there is one.
    pub(super) fn with_title_key(&self, title: &str) -> String {
        let key = self.field("title").filter(|&line| Some(line) < self.front_matter_end());
        key.map_or_else(|| self.text.to_owned(), |line| self.with_value(line, &yaml(title)))
    }

    fn title_line(&self) -> Option<u32> {
        let is_title = |&line: &u32| {
            self.line(line).starts_with("# ") || self.line(line + 1).starts_with("==")
        };
        self.document.headings.first().map(|heading| heading.line).filter(is_title)
    }

    fn choose(&self, forms: Vec<String>, says_it: impl Fn(&Lifecycle) -> bool) -> Option<String> {
        // A status such as "Partly superseded by [7](7.md)" is bookkeeping, and its link is still the user's.
        let targets = self.text.split("](").skip(1).filter_map(|rest| rest.split_once(')'));
        let targets: Vec<_> = targets.map(|it| it.0).collect();
        let is_template = self.document.lifecycle.place.is_none();
        let keeps_links =
            |form: &String| is_template || targets.iter().all(|target| form.contains(target));
        let read = forms.into_iter().filter(keeps_links).map(|text| (Document::parse(&text), text));
        let understood = read.filter(|(document, _)| says_it(&document.lifecycle));
        understood.min_by_key(|(it, _)| it.digest != self.document.digest).map(|(_, text)| text)
    }

    /// Also finds a status that the reader passed over, such as a template's list of choices. An
    /// empty section's place is its heading.
    fn status_place(&self) -> Option<StatusPlace> {
        let section = || {
            let heading = self.document.heading("status")?.line;
            let below = (heading + 1..self.lines.len() as u32)
                .find(|&it| self.line(it).contains(char::is_alphabetic));
            Some(StatusPlace::Section(
                below.filter(|&it| !self.line(it).starts_with(['#', '>'])).unwrap_or(heading),
            ))
        };
        self.document
            .lifecycle
            .place
            .or_else(section)
            .or_else(|| self.field("status").map(StatusPlace::Label))
    }

    /// The line before the first section that starts with `label` and a colon, or a row's bar.
    fn field(&self, label: &str) -> Option<u32> {
        let end = self.document.headings.get(1).map_or(self.lines.len() as u32, |it| it.line);
        (0..end).find(|&line| {
            let text =
                self.line(line).trim_start_matches(['-', '*', '+', '>', '|', ' ']).to_lowercase();
            text.strip_prefix(label)
                .is_some_and(|it| it.trim_start_matches(['*', ' ']).starts_with([':', '|']))
        })
    }

    /// Where the value stands in a line such as `* **Status:** Accepted` or `| Status | Draft |`.
    fn value(&self, line: u32) -> Range<usize> {
        let text = self.line(line);
        let is_row = text.trim_start().starts_with('|');
        let label = text
            .to_ascii_lowercase()
            .find("status")
            .or(text.find(char::is_alphabetic))
            .unwrap_or(0);
        let after = text[label..]
            .find(if is_row { '|' } else { ':' })
            .map_or(text.len(), |at| label + at + 1);
        let rest = text[after..].trim_start_matches(['*', '_']).trim_start();
        let end = match () {
            () if is_row => "|",
            () if Some(line) < self.front_matter_end() && !rest.starts_with(['"', '\'']) => " #",
            () => " <!--",
        };
        let value = rest.split(end).next().unwrap_or(rest);
        let start = text.len() - rest.len();
        start..start + value.trim_end().len()
    }

    fn with_value(&self, line: u32, value: &str) -> String {
        let (start, range) = (self.lines[line as usize].start, self.value(line));
        let space = if self.line(line)[..range.start].ends_with([' ', '|']) { "" } else { " " };
        // A value in YAML may go on in indented lines, or as a list.
        let continues = |&next: &u32| {
            Some(next) < self.front_matter_end()
                && (self.line(next).starts_with(' ') || self.line(next).starts_with("- "))
                && !self.line(line).starts_with(' ')
        };
        let last = (line + 1..).take_while(continues).last();
        let end = last.map_or(start + range.end, |it| self.lines[it as usize].end);
        self.splice(start + range.start..end, &format!("{space}{value}"))
    }

    /// Replaces a line's text, and keeps its list marker.
    fn with_entry(&self, line: u32, text: &str) -> String {
        let old = self.line(line);
        let marker =
            ["- ", "* ", "+ ", "> "].into_iter().find(|it| old.starts_with(it)).unwrap_or("");
        self.splice(self.lines[line as usize].clone(), &format!("{marker}{text}"))
    }

    /// Adds a line that is laid out like the status line.
    fn with_field_after(&self, line: u32, label: &str, value: &str) -> String {
        let (text, range) = (self.line(line), self.value(line));
        let lead = text[..range.start].replacen("Status", label, 1).replacen(
            "status",
            &label.to_lowercase(),
            1,
        );
        let tail = if lead.trim_start().starts_with('|') { &text[range.end..] } else { "" };
        self.after_line(line, &format!("\n{lead}{value}{tail}"))
    }

    /// Adds a paragraph after the one that `line` starts.
    fn with_paragraph(&self, line: u32, paragraph: &str) -> String {
        let continues =
            |&next: &u32| !self.line(next).trim().is_empty() && !self.line(next).starts_with('#');
        let last = (line + 1..self.lines.len() as u32).take_while(continues).last().unwrap_or(line);
        self.after_line(last, &format!("\n\n{paragraph}"))
    }

    /// Adds a paragraph below the title, or else at the top.
    fn with_preamble(&self, paragraph: &str) -> String {
        match self.title_line().or(self.front_matter_end()) {
            Some(line) => self.with_paragraph(line, paragraph),
            None => {
                let top = self.lines.first().map_or(self.text.len(), |line| line.start);
                self.splice(top..top, &format!("{paragraph}\n\n"))
            }
        }
    }

    /// Adds a key to the front matter, if there is one and it lacks the key.
    fn with_key(&self, key: &str, value: &str) -> Option<String> {
        let end = self.front_matter_end()?;
        match self.field(key).filter(|&line| line < end) {
            None => Some(self.after_line(end - 1, &format!("\n{key}: {value}"))),
            Some(line) => {
                let is_unset =
                    matches!(&self.line(line)[self.value(line)], "" | "null" | "~" | "[]");
                (is_unset
                    && !self.line(line + 1).starts_with([' '])
                    && !self.line(line + 1).starts_with("- "))
                .then(|| self.with_value(line, value))
            }
        }
    }

    fn front_matter_end(&self) -> Option<u32> {
        let is_fence = |&line: &u32| self.line(line).trim_end() == "---";
        (1..self.lines.len() as u32).find(is_fence).filter(|_| is_fence(&0))
    }

    fn line(&self, line: u32) -> &'a str {
        self.lines.get(line as usize).map_or("", |range| &self.text[range.clone()])
    }

    fn after_line(&self, line: u32, text: &str) -> String {
        let end = self.lines[line as usize].end;
        self.splice(end..end, text)
    }

    fn splice(&self, range: Range<usize>, text: &str) -> String {
        [
            &self.text[..range.start],
            &text.replace('\n', usual_line_end(self.text)),
            &self.text[range.end..],
        ]
        .concat()
    }
}

impl Citation<'_> {
    fn link(&self, text: &str) -> String {
        let escaped = |c: char| "[]|\\<`*".contains(c).then_some('\\').into_iter().chain([c]);
        let text: String = text.chars().flat_map(escaped).collect();
        match self.path.contains([' ', '(', ')']) {
            true => format!("[{text}](<{}>)", self.path),
            false => format!("[{text}]({})", self.path),
        }
    }

    /// The bare id, where that reads back as itself.
    fn name(&self) -> String {
        if self
            .id
            .split(['-', '_'])
            .all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
        {
            self.id.to_owned()
        } else {
            self.link(self.id)
        }
    }

    fn is(&self, name: &str) -> bool {
        name == self.id
    }
}

fn yaml(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || " -_".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', "''")) }
}
