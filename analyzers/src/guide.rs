//! The field guide: what agents have learnt, a file for each note, under a budget of lines.

use std::{cmp::Reverse, collections::BTreeSet};

use keelson_index::{File, Files, words};
use keelson_model::{Error, ErrorCode, Finding, RelPath, Rule, count, request::Note, stable_id};

use crate::{Context, View, analyzer::Analyzer};

const FOLDER: &str = keelson_model::Guide::FOLDER;
/// A longer line counts as several, so that the budget bounds the text however it is wrapped.
const LINE_WIDTH: usize = 100;
const MAX_NOTE_LINES: usize = 10;
/// A note with this share of its words in another adds too little to it.
const REPEAT: f32 = 0.75;
const MAX_SUGGESTIONS: usize = 3;

pub(crate) struct GuideBudget;

impl Analyzer for GuideBudget {
    fn check(&self, cx: &Context<'_>, findings: &mut Vec<Finding>) {
        let (files, budget) = (cx.view.files(), cx.view.config.guide.max_lines as usize);
        let used = lines_in(files);
        let shown = note_files(files).max_by_key(|file| cx.has_changed(&file.path));
        let Some(shown) = shown.filter(|_| used > budget) else { return };
        let message = format!(
            "the field guide, the notes that every worker reads at its start, has {used} lines, \
             over the limit of {budget}"
        );
        let locations = vec![View::locate_file(shown).marked()];
        findings.push(Finding {
            notes: what_could_go(files),
            help: Some(format!(
                "delete or shorten notes in `{FOLDER}`, or raise `guide.max-lines` in keelson.toml"
            )),
            is_mine: used > lines_in(cx.view.start().files()),
            ..Finding::new(Rule::GuideOverBudget, &[], message, locations)
        });
    }
}

pub fn is_note(path: &str) -> bool {
    path.starts_with(FOLDER) && path.ends_with(".md")
}

/// The view's notes, and then those that other workers have added: the guide after the merges.
pub fn notes(cx: &Context<'_>) -> Vec<Note> {
    let mut notes: Vec<_> = note_files(cx.view.files()).map(note).collect();
    for peer in cx.peers() {
        for file in note_files(peer.view.files()) {
            let is_added = peer.theirs.file(&file.path).is_some_and(|it| it.before.is_none());
            if is_added && notes.iter().all(|it| it.path != file.path) {
                notes.push(Note { worker: Some(peer.view.name().to_owned()), ..note(file) });
            }
        }
    }
    notes
}

/// The note to write for `text`, unless the guide has it already or has no room for it.
pub fn draft(cx: &Context<'_>, text: &str) -> Result<Note, Error> {
    let text = keelson_records::normalize(text).trim().to_owned();
    let lines = lines(&text);
    if lines > MAX_NOTE_LINES {
        return Err(Error::new(
            ErrorCode::NoteTooLong,
            format!(
                "a note has at most {MAX_NOTE_LINES} lines of {LINE_WIDTH} characters, and this one \
             has {lines}; shorten it, or write a decision"
            ),
        ));
    }
    let words = vocabulary(&text);
    if words.is_empty() {
        return Err(Error::failed("the note is empty: say what the next worker should know"));
    }
    let notes = notes(cx);
    if let Some(known) = notes.iter().find(|it| repeats(&words, &vocabulary(&it.text))) {
        let next = match &known.worker {
            Some(worker) => {
                format!("Worker `{worker}` has added it already, so there is nothing to do")
            }
            None => "To correct it or add to it, edit that file".to_owned(),
        };
        let (path, text) = (&known.path, keelson_model::one_line(&known.text));
        return Err(Error::new(
            ErrorCode::DuplicateNote,
            format!("`{path}` says nearly the same:\n{text}\n{next}."),
        ));
    }
    let budget = cx.view.config.guide.max_lines as usize;
    if notes.iter().map(|it| it.lines).sum::<usize>() + lines > budget
        && cx.view.config.is_on(Rule::GuideOverBudget)
    {
        return Err(Error::new(ErrorCode::GuideFull, no_room(cx, &notes, lines)));
    }
    Ok(Note { path: path_for(&text), text, lines, worker: None })
}

fn no_room(cx: &Context<'_>, notes: &[Note], wanted: usize) -> String {
    let used: usize = notes.iter().map(|it| it.lines).sum();
    let elsewhere = match used - lines_in(cx.view.files()) {
        0 => String::new(),
        lines => format!(", {lines} of them in other workers' changes"),
    };
    let advice = format!(
        "the field guide has {used} of its {} lines{elsewhere}, and this note needs {wanted}; \
         delete or shorten a note first, or raise `guide.max-lines` in keelson.toml",
        cx.view.config.guide.max_lines
    );
    [vec![advice], what_could_go(cx.view.files())].concat().join("\n")
}

/// First the notes about files that are gone, then those that repeat another, then the longest.
fn what_could_go(files: &Files) -> Vec<String> {
    let notes: Vec<_> = note_files(files).map(|it| (note(it), vocabulary(text(it)))).collect();
    let judge = |(at, (note, words)): (usize, &(Note, _))| {
        let twin = || notes[..at].iter().find(|(_, theirs)| repeats(words, theirs));
        let (rank, reason) = if let Some(gone) = missing_file(&note.text, files) {
            (0, format!("names `{gone}`, which does not exist"))
        } else if let Some((twin, _)) = twin() {
            (1, format!("repeats `{}`", twin.path))
        } else {
            (2, format!("takes {}", count(note.lines, "line")))
        };
        (rank, Reverse(note.lines), format!("`{}` could go: it {reason}", note.path))
    };
    let mut judged: Vec<_> = notes.iter().enumerate().map(judge).collect();
    judged.sort();
    judged.into_iter().take(MAX_SUGGESTIONS).map(|(.., advice)| advice).collect()
}

fn missing_file<'t>(text: &'t str, files: &Files) -> Option<&'t str> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_-./*".contains(c);
    let words = text.split(|c| !is_in_path(c)).map(|it| it.trim_matches(['.', '/']));
    let mut paths = words.filter(|it| it.ends_with(".rs") && !it.contains('*'));
    paths.find(|path| files.iter().all(|(_, file)| !file.path.ends_with(path)))
}

/// The digest keeps two workers' notes apart when they start with the same words.
fn path_for(text: &str) -> RelPath {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let slug: String = words.take(4).map(|it| format!("{:.16}-", it.to_lowercase())).collect();
    format!("{FOLDER}{slug}{}.md", stable_id([text])).into()
}

fn repeats(words: &BTreeSet<String>, earlier: &BTreeSet<String>) -> bool {
    words.intersection(earlier).count() as f32 >= REPEAT * words.len() as f32
}

fn vocabulary(text: &str) -> BTreeSet<String> {
    words::of_prose(text).collect()
}

fn note_files(files: &Files) -> impl Iterator<Item = &File> {
    files.below(FOLDER).map(|(_, file)| &**file).filter(|file| is_note(&file.path))
}

fn note(file: &File) -> Note {
    let text = text(file);
    Note { path: file.path.clone(), text: text.to_owned(), lines: lines(text), worker: None }
}

fn text(file: &File) -> &str {
    file.text().unwrap_or_default().trim()
}

fn lines_in(files: &Files) -> usize {
    note_files(files).map(|file| lines(text(file))).sum()
}

fn lines(text: &str) -> usize {
    text.lines().map(|line| line.trim().chars().count().div_ceil(LINE_WIDTH)).sum()
}
