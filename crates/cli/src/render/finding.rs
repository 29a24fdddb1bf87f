//! One finding, in the style of rustc.

use annotate_snippets::{AnnotationKind, Element, Level, Origin, Renderer, Snippet};
use keelson_model::{Finding, Location, Severity, count};

use super::{printable_line, qualifiers};

pub(crate) fn annotated(finding: &Finding, max_places: usize) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(printable_line(&finding.message)).id(finding.rule.name());
    let places = finding.locations.iter().take(max_places).enumerate();
    let hidden = finding.locations.len().saturating_sub(max_places);
    let hidden =
        (hidden > 0).then(|| format!("and {}; `--all` shows them", count(hidden, "more place")));
    let notes = hidden.iter().chain(&finding.notes);
    let group = title
        .elements(places.map(|(index, location)| place(location, index == 0)))
        .elements(notes.map(|note| Level::NOTE.message(printable_line(note))))
        .elements(finding.help.iter().map(|help| Level::HELP.message(printable_line(help))));
    Renderer::styled().render(&[group]) + "\n"
}

fn place(location: &Location, is_first: bool) -> Element<'_> {
    let path = printable_line(&location.path);
    let is_whole_file = (location.line, location.column, location.end_column) == (1, 1, 1);
    let Some(line) = location.excerpt.as_ref().filter(|_| !is_whole_file) else {
        // The renderer has no label for a bare place, so it goes in the path.
        let label = location.label.as_ref().map(|label| format!(": {label}")).unwrap_or_default();
        return Origin::path(printable_line(&format!("{location}{}{label}", qualifiers(location))))
            .into();
    };
    let offset = |column: u32| {
        let nth = column.saturating_sub(1) as usize;
        line.char_indices().nth(nth).map_or(line.len(), |(at, _)| at)
    };
    let start = offset(location.column);
    let label = format!("{}{}", location.label.as_deref().unwrap_or(""), qualifiers(location));
    let label = Some(printable_line(label.trim_start())).filter(|label| !label.is_empty());
    let kind = if is_first { AnnotationKind::Primary } else { AnnotationKind::Context };
    let annotation = kind.span(start..offset(location.end_column).max(start)).label(label);
    let snippet = Snippet::source(line).path(path).line_start(location.line as usize);
    snippet.annotation(annotation).into()
}
