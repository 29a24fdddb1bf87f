//! Code that makes Cargo rebuild a crate when a file changes.
//!
//! `env!` expands its second argument and discards it, so the file is tracked but never copied into
//! the crate's metadata.

use std::path::Path;

use proc_macro2::TokenStream;
use quote::quote;

// A target folder that is copied from another worktree would go on watching that worktree's files.
// `keelson init` gives this variable another value in each worktree, so Cargo rebuilds this crate
// there, and with it every crate that has a link.
const _: Option<&str> = option_env!("KEELSON_WORKTREE");

pub(crate) struct Tracker {
    /// An expression that reads the file, and expands to a string literal.
    read: TokenStream,
}

impl Tracker {
    pub(crate) fn of(path: &Path) -> Tracker {
        let path = path.to_string_lossy();
        Tracker { read: quote!(::core::env!("CARGO_PKG_NAME", ::core::include_str!(#path))) }
    }

    /// The compiler expands the value of a tool's attribute and then ignores it. Never put this on
    /// `macro_rules!`, where the compiler crashes, or on a macro's call, where it is an error.
    pub(crate) fn attribute(&self) -> TokenStream {
        let read = &self.read;
        quote!(#[rustfmt::keelson = #read])
    }

    /// As the constant's value, rust-analyzer 1.95 would report `env!`'s second argument as an error.
    pub(crate) fn item(&self) -> TokenStream {
        let read = &self.read;
        quote!(#[doc = #read] const _: () = ();)
    }
}
