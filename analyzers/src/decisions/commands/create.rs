//! `decision new`: a document named and laid out like its neighbours.

use std::collections::BTreeMap;

use keelson_model::{Error, ErrorCode, FileChange, RelPath, request::NewDecision};
use keelson_records::{
    Folders, Link, POINTER_FILES, StatusPlace, is_template, number_of, shell_command,
    usual_line_end,
};

use super::{Commands, Plan};
use crate::decisions::{catalogue::Record, rewrite::Page};

const SECTIONS: &str = "## Context\n\n## Decision\n\n## Consequences\n";
/// A number that is further ahead of its series than this is part of a name.
const MAX_SKIPPED: u32 = 10;

/// The parts of an id such as `adr-007-pages`.
struct Numbered<'a> {
    prefix: &'a str,
    digits: &'a str,
    /// What follows the digits, with its separator.
    slug: &'a str,
}

impl<'a> Commands<'a> {
    /// `today` is a date such as `2025-01-31`.
    pub fn create(&self, request: &NewDecision, today: &str) -> Result<Plan, Error> {
        check_id(&request.id)?;
        let folder = self.folder_for_new();
        let siblings: Vec<_> =
            self.catalogue.records().filter(|it| it.series_folder() == folder).collect();
        let is_same = |it: &Record<'_>| {
            let is_wanted = |id: &str| id.eq_ignore_ascii_case(&request.id);
            is_wanted(it.id()) || siblings.contains(it) && is_wanted(slug_of(it.id()))
        };
        if let Some(record) = self.catalogue.records().find(is_same) {
            return Err(Error::new(
                ErrorCode::AlreadyExists,
                format!(
                    "decision `{}` exists already, at {}: edit that file, or choose another id",
                    record.id(),
                    record.path()
                ),
            ));
        }
        let id = self.full_id(&request.id, &folder, &siblings, today)?;
        let latest = siblings.iter().copied().max_by_key(|it| (number_of(it.id()), it.id()));
        let one_line = |text: &String| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let title = request.title.as_ref().map_or_else(|| title_of(&id), one_line);
        let number = number_of(&id).map(|it| it.to_string()).unwrap_or_default();
        let mut text =
            self.template(&folder, latest).replace("NUMBER", &number).replace("DATE", today);
        text = text
            .replace("{YYYY-MM-DD}", today)
            .replace("Date: YYYY-MM-DD", &format!("Date: {today}"));
        text = Page::new(&text).proposed();
        text = Page::new(&text).titled(&heading(&title, &id, latest));
        text = Page::new(&text).with_title_key(&title);
        if let Some(question) = &request.decides {
            text = Page::new(&text).deciding(&one_line(question));
        }
        let path = RelPath::from(format!("{folder}{id}.md"));
        let mut message = format!(
            "Created {path}\nWrite it, then run `{}`",
            shell_command("keelson decision seal", &[&id], "")
        );
        if let Some(note) = self.elsewhere(&id) {
            message += &format!("\nAnother {note}");
        }
        Ok(Plan { files: vec![FileChange { path, before: None, after: text }], message })
    }

    /// In the nearest home that has any: the folder that a pointer file names, else the fullest.
    fn folder_for_new(&self) -> String {
        let mut folders = Folders::default();
        for (_, file) in self
            .cx
            .view
            .files()
            .notable()
            .filter(|(_, it)| POINTER_FILES.contains(&it.path.file_name()))
        {
            folders.read_pointer(&file.path, file.text().unwrap_or_default());
        }
        let homes = self.folder.rmatch_indices('/').map(|(at, _)| &self.folder[..=at]).chain([""]);
        let in_home = |home: &str| {
            let mut sizes = BTreeMap::<&str, usize>::new();
            for record in self.catalogue.records().filter(|it| it.decision.home == home) {
                *sizes.entry(&record.decision.folder).or_default() += 1;
            }
            let in_use = sizes.into_iter().max_by_key(|&(_, size)| size).map(|(folder, _)| folder);
            folders.named_in(home).next().or(in_use).map(str::to_owned)
        };
        let with_template = || {
            folders.of_home("").find(|folder| self.own_template(&format!("{folder}/")).is_some())
        };
        let folder = homes.filter_map(in_home).next().or_else(with_template);
        format!("{}/", folder.as_deref().unwrap_or(Folders::DEFAULT))
    }

    /// Adds the folder's kind of number or date, unless the caller gave one.
    fn full_id(
        &self,
        wanted: &str,
        folder: &str,
        siblings: &[Record<'a>],
        today: &str,
    ) -> Result<String, Error> {
        let trees =
            self.cx.swarm.views.iter().map(|it| it.tree).chain(self.cx.view.base.map(|it| it.tree));
        let records =
            trees.flat_map(|tree| tree.files().below(folder).filter_map(|(_, it)| Record::of(it)));
        // Another process may have just taken a number, in a file that is in no index yet.
        let names = self.worktree.names_anywhere(folder);
        let newest = names.iter().filter_map(|it| it.strip_suffix(".md"));
        // Subfolders count: a record that was moved to `deprecated/` keeps its number.
        let is_in_series = |id: &&str| {
            siblings.is_empty() || siblings.iter().any(|it| prefix_of(it.id()) == prefix_of(id))
        };
        let ids = newest.filter(|it| !is_template(it)).chain(records.map(|it| it.id()));
        let taken: BTreeMap<_, _> =
            ids.filter(is_in_series).filter_map(|id| Some((number_of(id)?, id))).collect();
        // Beside `0007-pages`, the digits of `64-bit-ids` are a word.
        let has_number = |_: &u32| {
            let own = Numbered::parse(wanted).filter(|it| it.prefix.is_empty());
            let last = taken
                .last_key_value()
                .and_then(|(&highest, id)| Some((highest, Numbered::parse(id)?)));
            own.zip(last).is_none_or(|(own, (highest, last))| match last.digits.starts_with('0') {
                true => own.digits.starts_with('0') || own.digits.len() == last.digits.len(),
                false => {
                    number_of(wanted).is_some_and(|it| it <= highest.saturating_add(MAX_SKIPPED))
                }
            })
        };
        if let Some(number) = number_of(wanted).filter(has_number) {
            return match siblings.iter().find(|it| number_of(it.id()) == Some(number)) {
                Some(other) => Err(Error::new(
                    ErrorCode::AlreadyExists,
                    format!(
                        "`{}` has the number {number}: leave the number out, and Keelson picks a free one",
                        other.id()
                    ),
                )),
                None => Ok(wanted.to_owned()),
            };
        }
        let is_usual = |has: fn(&str) -> bool| {
            2 * siblings.iter().filter(|it| has(it.id())).count() >= siblings.len()
        };
        if let Some((highest, last)) =
            taken.last_key_value().filter(|_| is_usual(|id| number_of(id).is_some()))
            && let Some(Numbered { prefix, digits, slug }) = Numbered::parse(last)
        {
            let number =
                format!("{prefix}{:0width$}", u64::from(*highest) + 1, width = digits.len());
            return Ok(slug
                .chars()
                .next()
                .map_or(number.clone(), |separator| format!("{number}{separator}{wanted}")));
        }
        let dated = siblings.iter().rev().find_map(|it| date_of(it.id()));
        Ok(
            match dated
                .filter(|_| is_usual(|id| date_of(id).is_some()) && date_of(wanted).is_none())
            {
                Some(date) if date.contains('-') => format!("{today}-{wanted}"),
                Some(_) => format!("{}-{wanted}", today.replace('-', "")),
                None => wanted.to_owned(),
            },
        )
    }

    /// The folder's template, else a skeleton with its status where the latest record has it.
    fn template(&self, folder: &str, latest: Option<Record<'a>>) -> String {
        self.own_template(folder).or_else(|| self.template_beside(folder)).unwrap_or_else(|| {
            let head = match latest.and_then(|it| it.document()?.lifecycle.place) {
                Some(StatusPlace::Section(_)) => "# TITLE\n\nDate: DATE\n\n## Status\n\nProposed",
                Some(StatusPlace::Label(_)) => "# TITLE\n\n- Status: Proposed\n- Date: DATE",
                _ => "---\nstatus: proposed\n---\n\n# TITLE",
            };
            let neighbour =
                latest.and_then(|it| self.worktree.read(it.path()).ok()).unwrap_or_default();
            format!("{head}\n\n{SECTIONS}").replace('\n', usual_line_end(&neighbour))
        })
    }

    fn own_template(&self, folder: &str) -> Option<String> {
        let files =
            [folder, &format!("{folder}templates/")].map(|it| self.worktree.markdown_in(it));
        best_template(files.into_iter().flatten())
    }

    /// The Rust RFCs keep `0000-template.md` beside `text/`. There, a bare `template.md` could be
    /// for anything.
    fn template_beside(&self, folder: &str) -> Option<String> {
        let parent = &folder[..folder.trim_end_matches('/').rfind('/').map_or(0, |at| at + 1)];
        let is_bare = |name: &str| name.trim_start_matches('_').to_lowercase().starts_with("templ");
        best_template(self.worktree.markdown_in(parent).into_iter().filter(|it| !is_bare(&it.0)))
    }
}

/// The one with the shortest name, without its seals.
fn best_template(files: impl Iterator<Item = (String, String)>) -> Option<String> {
    let is_wanted = |name: &str| is_template(name.trim_start_matches('_').trim_end_matches(".md"));
    let templates = files.filter(|(name, _)| is_wanted(name));
    let (_, text) = templates.min_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)))?;
    Some(text.split_inclusive('\n').filter(|line| !line.starts_with("<!-- keelson ")).collect())
}

/// An id must work in a link, and as the name of a file that is read as a decision.
pub(in crate::decisions) fn check_id(id: &str) -> Result<(), Error> {
    let path = format!("{}/{id}.md", Folders::DEFAULT);
    let is_plain =
        !id.contains(|c: char| c.is_whitespace() || c.is_control() || "#:*?<>|".contains(c));
    if !is_plain || id.ends_with(".md") || Link::parse(&format!("{id:?}")).is_err() {
        return Err(Error::failed(format!(
            "`{id}` cannot be an id: use words and dashes, as in `page-size`"
        )));
    }
    match Folders::default().place(&path) {
        Some(_) => Ok(()),
        None => {
            Err(Error::failed(format!("`{id}` names an index or a template: choose another id")))
        }
    }
}

impl<'a> Numbered<'a> {
    fn parse(id: &'a str) -> Option<Numbered<'a>> {
        let (prefix, rest) = id.split_at(id.find(|c: char| c.is_ascii_digit())?);
        let (digits, slug) =
            rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
        Some(Numbered { prefix, digits, slug })
    }
}

/// `20200926` or `2020-09-26`, at the start of an id.
fn date_of(id: &str) -> Option<&str> {
    let is_date = |date: &&str| {
        date.replace('-', "").len() == 8 && date.bytes().all(|it| it.is_ascii_digit() || it == b'-')
    };
    [10, 8].into_iter().filter_map(|len| id.get(..len)).find(is_date)
}

fn prefix_of(id: &str) -> Option<&str> {
    Some(Numbered::parse(id)?.prefix)
}

fn slug_of(id: &str) -> &str {
    let numbered = || Some(Numbered::parse(id).filter(|_| number_of(id).is_some())?.slug);
    let slug = date_of(id).map(|date| &id[date.len()..]).or_else(numbered);
    slug.unwrap_or(id).trim_start_matches(['-', '_'])
}

fn title_of(id: &str) -> String {
    let words =
        Some(slug_of(id)).filter(|it| !it.is_empty()).unwrap_or(id).replace(['-', '_'], " ");
    let mut chars = words.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

/// Numbers the title as the latest record's is numbered: `12. Title`, `ADR 012: Title`.
fn heading(title: &str, id: &str, latest: Option<Record<'_>>) -> String {
    let numbered = || {
        let model = latest?.document()?.title.as_deref().filter(|it| number_of(it).is_some())?;
        let Numbered { prefix, digits, slug } = Numbered::parse(model)?;
        let separator = &slug[..slug.find(char::is_alphanumeric)?];
        Some(format!("{prefix}{:0width$}{separator}{title}", number_of(id)?, width = digits.len()))
    };
    numbered().unwrap_or_else(|| title.to_owned())
}
