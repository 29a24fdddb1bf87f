//! The little token building that the macros need.

use proc_macro::{Delimiter, Group, Literal, Span, TokenStream, TokenTree};

/// Text from outside enters generated code only through this, so it stays text.
pub(crate) fn quoted(text: &str) -> Literal {
    Literal::string(text)
}

pub(crate) fn code(source: &str) -> TokenStream {
    source.parse().expect("generated code has balanced brackets")
}

/// Code that the compiler reports as if it stood at `span`.
pub(crate) fn code_at(source: &str, span: Span) -> TokenStream {
    respan(code(source), span)
}

pub(crate) fn error(message: &str, span: Span) -> TokenStream {
    code_at(&format!("::core::compile_error! {{ {} }}", quoted(message)), span)
}

pub(crate) fn concat(first: TokenStream, second: TokenStream) -> TokenStream {
    [first, second].into_iter().collect()
}

/// The same brackets in the same place, around other tokens.
pub(crate) fn refill(group: &Group, stream: TokenStream) -> TokenTree {
    let mut refilled = Group::new(group.delimiter(), stream);
    refilled.set_span(group.span());
    refilled.into()
}

/// Looks through the invisible groups in which `macro_rules!` passes its fragments.
pub(crate) fn flatten(stream: TokenStream) -> Vec<TokenTree> {
    let open = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => flatten(group.stream()),
        token => vec![token],
    };
    stream.into_iter().flat_map(open).collect()
}

/// The arguments as source text, and the place of the first, which is the id.
pub(crate) fn arguments(stream: TokenStream) -> (String, Span) {
    let tokens = flatten(stream);
    let span = tokens.first().map_or_else(Span::call_site, TokenTree::span);
    (tokens.iter().map(TokenTree::to_string).collect::<Vec<_>>().join(" "), span)
}

fn respan(stream: TokenStream, span: Span) -> TokenStream {
    let moved = |mut token| {
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), respan(group.stream(), span)).into();
        }
        token.set_span(span);
        token
    };
    stream.into_iter().map(moved).collect()
}
