//! Expands `#[breaking]`, using the few ways that stable Rust has to put text beside an error.

use std::fs;

use keelson_records::{BREAKS_FOLDER, BreakMark, BreakRecord, shell_command};
use proc_macro::{Delimiter, TokenStream, TokenTree};
use proc_macro2::Span;
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, ReturnType, parse_quote_spanned};

use crate::{
    header::{Header, Kind},
    output::{self, prepend},
    package,
    tracker::Tracker,
};

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let span = output::id_span(&arguments);
    let mark = syn::parse::<BreakMark>(arguments).map_err(|error| error.to_string());
    let (mark, record, tracker) = match mark.and_then(|mark| Ok((read_record(&mark.id)?, mark))) {
        Ok((Some((record, tracker)), mark)) => (mark, record, tracker),
        Ok((None, mark)) if mark.removed => return TokenStream::new(),
        Ok((None, _)) => return item,
        Err(message) => return prepend(output::error(&message, span), item),
    };
    let note = format!("break `{}` by {}: {}", mark.id, record.author, record.explanation());
    let header = match Header::of(&item) {
        Ok(header) => header,
        Err(error) => return prepend(output::error(&error.to_string(), error.span()), item),
    };
    let tracker = if header.allows_a_sibling() { tracker.item() } else { tracker.attribute() };
    if !mark.removed {
        let item = if record.closed { item } else { changed(item, &header, &mark, &note, span) };
        return prepend(tracker, item);
    }
    if let Some(stub) = uncallable(header, &note, span) {
        return prepend(tracker, stub);
    }
    // For a missing item, the compiler quotes the line of its gate. It also names the gate's
    // feature, whatever that name holds, at the price of a warning that no macro can silence.
    if mark.has_reason || record.closed {
        prepend(quote_spanned!(span=> #[cfg(any())]), item)
    } else {
        let mut feature = proc_macro2::Literal::string(&note);
        feature.set_span(span);
        prepend(quote_spanned!(span=> #[cfg(feature = #feature)]), item)
    }
}

fn read_record(id: &str) -> Result<Option<(BreakRecord, Tracker)>, String> {
    let Some(ancestry) = package::ancestry() else { return Ok(None) };
    let path = ancestry.break_record(id).ok_or_else(|| {
        let declare = shell_command("keelson break declare", &[id], "--why TEXT");
        format!("no break record `{BREAKS_FOLDER}/{id}.toml`: run `{declare}`")
    })?;
    let text = fs::read_to_string(&path).map_err(|error| error.to_string());
    let record = text.and_then(|text| BreakRecord::parse(&text));
    let record = record.map_err(|cause| format!("break record `{id}` cannot be read: {cause}"))?;
    Ok(Some((record, Tracker::of(&path))))
}

fn changed(
    mut item: TokenStream,
    header: &Header,
    mark: &BreakMark,
    note: &str,
    span: Span,
) -> TokenStream {
    if !mark.has_reason {
        item = prepend(deprecation(header, note), item);
    } else if let Some(word) = &header.quoted_word {
        item = point_at(item, word, span);
    }
    if matches!(header.kind, Kind::Trait) {
        let note = note.replace('{', "{{").replace('}', "}}");
        item = prepend(quote!(#[diagnostic::on_unimplemented(note = #note)]), item);
    }
    item
}

/// The compiler explains a missing item, but not a missing method, and a macro cannot tell the two
/// apart. So a function stays, with one more parameter of a type that has no values.
fn uncallable(header: Header, note: &str, span: Span) -> Option<TokenStream> {
    let deprecation = deprecation(&header, note);
    let Header { attributes, visibility, kind: Kind::Function(mut signature), .. } = header else {
        return None;
    };
    signature.ident.set_span(signature.ident.span().located_at(span));
    let never = quote!(::core::convert::Infallible);
    signature.inputs.push(parse_quote_spanned!(span=> removed_by_break: #never));
    // No body could supply an `impl Trait`.
    if matches!(&signature.output, ReturnType::Type(_, it) if mentions_impl(it.to_token_stream())) {
        signature.output = parse_quote_spanned!(span=> -> !);
    }
    let body = quote_spanned!(span=> { match removed_by_break {} });
    let stub = quote! {
        #[doc(hidden)]
        #[allow(unused, missing_docs, clippy::all)]
        #deprecation
        #(#attributes)*
        #visibility #signature #body
    };
    Some(stub.into())
}

/// A warning at each use. The compiler takes one to an item, and ignores those in a trait's impl.
fn deprecation(header: &Header, note: &str) -> proc_macro2::TokenStream {
    if header.attributes.iter().any(|attribute| attribute.path().is_ident("deprecated")) {
        return quote!();
    }
    quote!(#[allow(useless_deprecated)] #[deprecated(note = #note)])
}

fn mentions_impl(tokens: proc_macro2::TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        proc_macro2::TokenTree::Group(group) => mentions_impl(group.stream()),
        proc_macro2::TokenTree::Ident(word) => word == "impl",
        _ => false,
    })
}

/// "Defined here" quotes one word's line, so that word moves to the attribute's line. No brackets
/// are opened, and an item that holds a `macro_rules!` fragment outside brackets is left as it is.
fn point_at(item: TokenStream, word: &Ident, span: Span) -> TokenStream {
    let mut tokens: Vec<_> = item.clone().into_iter().collect();
    let is_fragment = |token: &TokenTree| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None);
    if tokens.iter().any(is_fragment) {
        return item;
    }
    let is_word =
        |token: &TokenTree| matches!(token, TokenTree::Ident(it) if *word == it.to_string());
    if let Some(token) = tokens.iter_mut().find(|token| is_word(token)) {
        token.set_span(token.span().located_at(span.unwrap()));
    }
    tokens.into_iter().collect()
}
