//! `report --html`: one page that needs no script, network or other file.
//!
//! The template escapes every value, and nothing here writes markup.

mod crate_graph;
mod treemap;

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use keelson_exec::Change;
use keelson_model::{Finding, Location, request::*};
use minijinja::{Environment, UndefinedBehavior, context};
use serde::Serialize;

use crate::{backend::Backend, render};

/// Of each list of findings.
const MAX_FINDINGS: usize = 10;
const MAX_QUOTED_LINES: usize = 30;
/// What the head of every report holds.
const REPORT_MARKS: [&str; 2] =
    [r#"content="default-src 'none'; style-src 'unsafe-inline'">"#, ": Keelson report</title>"];

#[derive(Serialize)]
struct Twins<'a> {
    finding: &'a Finding,
    sides: Vec<Side<'a>>,
}

#[derive(Serialize)]
struct Side<'a> {
    location: &'a Location,
    lines: Vec<Line<'a>>,
    hidden_lines: usize,
}

#[derive(Serialize)]
struct Line<'a> {
    text: &'a str,
    /// The other side lacks it.
    differs: bool,
}

/// `file` starts from the caller's directory.
pub(crate) fn write(mut backend: Backend, file: &Path) -> Result<Done> {
    let path = backend.directory.join(file);
    let shown = path.display();
    ensure!(
        path.parent().is_some_and(Path::is_dir),
        "cannot write {shown}: there is no such folder"
    );
    let page = page(&mut backend)?;
    if path.exists() && !path.is_file() {
        // Such as `/dev/stdout`, which holds nothing to lose.
        fs::write(&path, page).with_context(|| format!("cannot write {shown}"))?;
    } else {
        let writer = backend.writer()?;
        let before = path.is_file().then(|| read_report(&path)).transpose()?;
        let change = Change::at(&path, before.as_deref(), Some(&page))?;
        writer.apply(&backend.directory, &[change])?;
    }
    Ok(Done::saying(format!("Wrote the report to {shown}.")))
}

/// The text of a file that may be replaced: an earlier report, or an empty file.
fn read_report(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_report = |text: &String| {
        let head = text.split_once("<style>").unwrap_or_default().0;
        text.is_empty() || REPORT_MARKS.iter().all(|mark| head.contains(mark))
    };
    String::from_utf8(bytes).ok().filter(is_report).with_context(|| {
        format!(
            "{} exists and is not a Keelson report: name another file, or delete it first",
            path.display()
        )
    })
}

fn page(backend: &mut Backend) -> Result<String> {
    let filter = || Filter { limit: Some(MAX_FINDINGS), ..Filter::default() };
    let codebase = backend.query(Survey {})?;
    let board = backend.query(Overview::default())?;
    let megafiles = backend.query(Megafiles { filter: filter() })?;
    let ossified = backend.query(Ossified { filter: filter() })?;
    let duplicates = backend.query(Duplicates { filter: filter(), ..Duplicates::default() })?;

    let pairs =
        duplicates.findings.iter().filter_map(|it| Some((it, it.locations.first_chunk::<2>()?)));
    let locations = pairs.clone().flat_map(|(_, pair)| pair.clone()).collect();
    let quotes = backend.query(Quote { locations })?;
    let texts: Vec<_> = quotes.texts.into_iter().map(Option::unwrap_or_default).collect();
    let twins = pairs.zip(texts.as_chunks::<2>().0).map(|((finding, [a, b]), [a_text, b_text])| {
        Twins { finding, sides: vec![Side::new(a, a_text, b_text), Side::new(b, b_text, a_text)] }
    });

    let main = board.status.workers.iter().find_map(|worker| worker.path.as_ref()?.file_name());
    let mut templates = templates()?;
    templates.add_template("style.css", include_str!("html/style.css"))?;
    templates.add_template("page.html", include_str!("html/page.html"))?;
    Ok(templates.get_template("page.html")?.render(context! {
        name => main.unwrap_or_default().to_string_lossy(),
        time => render::board::time(board.status.now),
        caveat => codebase.history.caveat(),
        twins => twins.collect::<Vec<_>>(),
        twins_total => duplicates.total,
        board,
        megafiles,
        ossified,
        ..pictures(&codebase, &board.breaks)
    })?)
}

/// With those of the pictures. A name that ends in `.html` is what turns escaping on.
pub(crate) fn templates() -> Result<Environment<'static>> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.set_trim_blocks(true);
    templates.set_lstrip_blocks(true);
    templates.add_filter("counted", |number: usize, noun: &str| keelson_model::count(number, noun));
    templates.add_template("pictures.css", include_str!("html/pictures.css"))?;
    templates.add_template("treemap.html", include_str!("html/treemap.html"))?;
    templates.add_template("crates.html", include_str!("html/crates.html"))?;
    Ok(templates)
}

/// What the templates of the pictures need.
pub(crate) fn pictures(codebase: &Codebase, breaks: &[BreakStatus]) -> minijinja::Value {
    context! { codebase, treemap => treemap::draw(&codebase.files), graph => crate_graph::draw(&codebase.crates, breaks) }
}

impl<'a> Side<'a> {
    fn new(location: &'a Location, text: &'a str, other: &str) -> Side<'a> {
        let indent = &text[..text.len() - text.trim_start_matches([' ', '\t']).len()];
        let line = |text: &'a str| Line {
            text: text.strip_prefix(indent).unwrap_or(text),
            differs: other.lines().all(|theirs| theirs.trim() != text.trim()),
        };
        Side {
            location,
            lines: text.lines().take(MAX_QUOTED_LINES).map(line).collect(),
            hidden_lines: text.lines().count().saturating_sub(MAX_QUOTED_LINES),
        }
    }
}
