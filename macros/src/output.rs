//! What both macros return: the user's item as it came, after attributes or an error.

use proc_macro::TokenStream;
use proc_macro2::Span;
use quote::{quote, quote_spanned};
use syn::{
    LitStr,
    parse::{ParseStream, Parser},
};

/// Joins the streams without reading a token of `item`. A token that a macro has read and handed
/// back loses the grouping of a `macro_rules!` fragment, so `$slots * 8` would change its value.
pub(crate) fn prepend(code: proc_macro2::TokenStream, item: TokenStream) -> TokenStream {
    [code.into(), item].into_iter().collect()
}

/// Where the id stands among the arguments.
pub(crate) fn id_span(arguments: &TokenStream) -> Span {
    let first_literal = |input: ParseStream<'_>| {
        let span = input.parse::<LitStr>()?.span();
        input.parse::<proc_macro2::TokenStream>()?;
        Ok(span)
    };
    first_literal.parse(arguments.clone()).unwrap_or_else(|error| error.span())
}

/// The macro is named without a path, since `::core` at a user's span fails in edition 2015.
pub(crate) fn error(message: &str, span: Span) -> proc_macro2::TokenStream {
    quote_spanned!(span=> compile_error! { #message })
}

/// An attribute that makes the compiler warn at `span`, with `message` as the note.
///
/// Stable Rust gives a macro no warnings of its own, but an unfulfilled expectation is one. This
/// lint is in no group, and fires only under an unstable option.
pub(crate) fn warning(message: &str, span: Span) -> proc_macro2::TokenStream {
    let lint = quote_spanned!(span=> large_assignments);
    quote!(#[expect(#lint, reason = #message)])
}
