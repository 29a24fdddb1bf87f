//! Expands `#[breaking]`, using the few ways that stable Rust has to put text beside an error.

use std::fs;

use keelson_records::{BREAKS_FOLDER, BreakMark, BreakRecord, shell_word};
use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

use crate::{
    item::{Item, is_punct},
    package::{self, Tracker},
    tokens::{self, code, code_at, concat, quoted, refill},
};

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let (arguments, span) = tokens::arguments(arguments);
    let read = BreakMark::parse(&arguments).map_err(|error| error.to_string());
    match read.and_then(|mark| Ok((read_record(&mark.id)?, mark))) {
        Ok((Some((record, tracker)), mark)) => {
            let note =
                format!("break `{}` by {}: {}", mark.id, record.author, record.explanation());
            let item = Item::new(item);
            match mark.removed {
                true if item.keyword() == "fn" => uncallable(item, &note, span, tracker),
                true => configured_out(item, &note, span),
                false if record.closed => item.attach(tracker.items, tracker.attribute),
                false => changed(item, &mark, &note, span, tracker),
            }
        }
        Ok((None, mark)) if mark.removed => TokenStream::new(),
        Ok((None, _)) => item,
        Err(message) => concat(tokens::error(&message, span), item),
    }
}

fn read_record(id: &str) -> Result<Option<(BreakRecord, Tracker)>, String> {
    let Some(ancestry) = package::ancestry() else { return Ok(None) };
    let path = ancestry.break_record(id).ok_or_else(|| {
        format!(
            "no break record `{BREAKS_FOLDER}/{id}.toml`: run `keelson break declare {} --why TEXT`",
            shell_word(id)
        )
    })?;
    let text = fs::read_to_string(&path).map_err(|error| error.to_string());
    let record = text.and_then(|text| BreakRecord::parse(&text));
    let record = record.map_err(|cause| format!("break record `{id}` cannot be read: {cause}"))?;
    Ok(Some((record, Tracker::of(&path))))
}

fn changed(
    mut item: Item,
    mark: &BreakMark,
    note: &str,
    span: Span,
    tracker: Tracker,
) -> TokenStream {
    let mut attributes = TokenStream::new();
    if item.keyword() == "trait" {
        let note = quoted(&note.replace('{', "{{").replace('}', "}}"));
        attributes.extend(code(&format!("#[diagnostic::on_unimplemented(note = {note})]")));
    }
    if !mark.has_reason {
        attributes.extend(code(&format!("#[deprecated(note = {})]", quoted(note))));
    } else if let Some(name) = item.name() {
        point_at(&mut item.tokens[name], span);
    }
    concat(attributes, item.attach(tracker.items, tracker.attribute))
}

/// The compiler explains a missing item, but not a missing method, and a macro cannot tell the two
/// apart. So a function stays, with one more parameter of a type that has no values.
fn uncallable(mut item: Item, note: &str, span: Span, tracker: Tracker) -> TokenStream {
    let mut angles = 0;
    let name = item.name().unwrap_or_default();
    for at in name + 1..item.tokens.len() {
        match &item.tokens[at] {
            token if is_punct(token, '<') => angles += 1,
            token if is_punct(token, '>') && !is_punct(&item.tokens[at - 1], '-') => angles -= 1,
            TokenTree::Group(group)
                if group.delimiter() == Delimiter::Parenthesis && angles == 0 =>
            {
                let is_closed =
                    group.stream().into_iter().last().is_none_or(|it| is_punct(&it, ','));
                let comma = if is_closed { "" } else { "," };
                let extra = code_at(&format!("{comma} removed: ::core::convert::Infallible"), span);
                item.tokens[at] = refill(group, concat(group.stream(), extra));
                break;
            }
            _ => {}
        }
    }
    item.tokens.pop();
    item.tokens.extend(code_at("{ match removed {} }", span));
    let attributes = code(&format!(
        "#[doc(hidden)] #[deprecated(note = {})] #[allow(unused_variables, dead_code)]",
        quoted(note)
    ));
    concat(attributes, item.attach(tracker.items, tracker.attribute))
}

/// The compiler names the feature that a missing item is gated behind, whatever its name holds.
fn configured_out(item: Item, note: &str, span: Span) -> TokenStream {
    let gate = format!("#[cfg(feature = {})]", quoted(note));
    concat(code_at(&gate, span), item.tokens.into_iter().collect())
}

/// "Defined here" quotes the line of the item's name, so the name moves to the attribute's line.
fn point_at(name: &mut TokenTree, span: Span) {
    name.set_span(name.span().located_at(span));
}
