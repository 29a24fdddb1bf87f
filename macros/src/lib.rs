//! Ties Rust code to the design documents that it follows, and to the reasons for its breaks.
//!
//! The macros read files and write none. They need no server, no git and no build script, and they
//! add nothing to the compiled program.

mod breaking;
mod decision;
mod header;
mod output;
mod package;
mod tracker;

use proc_macro::TokenStream;

/// Links an item to a decision, and fails the build when the link is stale.
///
/// ```ignore
/// #[decision("page-size")]                    // revision 1 of docs/decisions/page-size.md
/// struct Page;
///
/// #[decision("page-size#overflow", rev = 2)]  // revision 2, which must have that heading
/// fn spill(page: &Page) {}
/// ```
///
/// A link is stale when its document is missing, retired, edited since its last seal, or at
/// another revision. A document with no seal passes with a warning.
#[proc_macro_attribute]
pub fn decision(arguments: TokenStream, item: TokenStream) -> TokenStream {
    decision::attribute(arguments, item)
}

/// [`macro@decision`] where no attribute can stand: in a file, beside `mod foo;`, a field or a
/// variant, or among statements.
///
/// ```ignore
/// keelson_macros::decision_link!("page-size", rev = 2);
/// ```
#[proc_macro]
pub fn decision_link(arguments: TokenStream) -> TokenStream {
    decision::freestanding(arguments)
}

/// Shows the reason for a declared break in the errors of a plain `cargo build`, and fails if
/// `.keelson/breaks/ID.toml` is missing.
///
/// ```ignore
/// #[breaking("wide-pages", "Pages outgrew u16: pass a PageId")]
/// pub fn read(page: PageId) {}
///
/// #[breaking("wide-pages", removed)]
/// pub fn read_raw(page: u16) {}
/// ```
///
/// With a reason, errors that point back at the item quote the attribute's line. With none, every
/// use gets the record's reason as a warning until the break is closed. With `removed`, the item
/// is a stub, and using it is an error with the reason beside it. Give a reason to any stub that is
/// not a function: without one, its own crate gets an `unexpected_cfgs` warning.
#[proc_macro_attribute]
pub fn breaking(arguments: TokenStream, item: TokenStream) -> TokenStream {
    breaking::attribute(arguments, item)
}
