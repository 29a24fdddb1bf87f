//! The start of an item, up to its name. The rest is never parsed, so any syntax may follow.

use proc_macro::{Delimiter, TokenTree};
use proc_macro2::TokenStream;
use syn::{
    Attribute, Ident, Path, Result, Signature, Token, Visibility,
    ext::IdentExt,
    parse::{Parse, ParseStream},
};

pub(crate) struct Header {
    pub(crate) attributes: Vec<Attribute>,
    pub(crate) visibility: Visibility,
    pub(crate) kind: Kind,
    /// The word whose line the compiler quotes, when an error points back at the item.
    pub(crate) quoted_word: Option<Ident>,
}

pub(crate) enum Kind {
    Function(Box<Signature>),
    /// A constant, a static, a type alias, or syntax that is newer than this macro.
    MaybeAssociated,
    Trait,
    /// Any other item of a module or a block, and a macro's call.
    Free,
}

impl Header {
    /// Reads a copy of the item's tokens, less its body.
    pub(crate) fn of(item: &proc_macro::TokenStream) -> Result<Header> {
        let mut tokens: Vec<_> = item.clone().into_iter().collect();
        tokens
            .pop_if(|it| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace));
        syn::parse(tokens.into_iter().collect())
    }

    /// In an `impl`, a trait or an `extern` block, a `const _` beside the item would be an error.
    pub(crate) fn allows_a_sibling(&self) -> bool {
        matches!(self.kind, Kind::Trait | Kind::Free)
    }
}

impl Parse for Header {
    fn parse(input: ParseStream<'_>) -> Result<Header> {
        let attributes = input.call(Attribute::parse_outer)?;
        let first_word = input.fork().call(Ident::parse_any).ok();
        let visibility = input.parse()?;
        let after_path = input.fork();
        let (kind, quoted_word) = if let Ok(signature) = input.fork().parse::<Signature>() {
            let name = signature.ident.clone();
            (Kind::Function(Box::new(signature)), Some(name))
        } else if after_path.call(Path::parse_mod_style).is_ok() && after_path.peek(Token![!]) {
            (Kind::Free, None)
        } else {
            input.parse::<Option<Token![unsafe]>>()?;
            let keyword = input.call(Ident::parse_any).map(|it| it.to_string()).unwrap_or_default();
            let name = input.parse::<Ident>().ok();
            match keyword.as_str() {
                "trait" => (Kind::Trait, name),
                "enum" => (Kind::Free, first_word),
                "struct" | "union" | "mod" => (Kind::Free, name),
                "impl" | "use" | "extern" => (Kind::Free, None),
                _ => (Kind::MaybeAssociated, name),
            }
        };
        input.parse::<TokenStream>()?;
        Ok(Header { attributes, visibility, kind, quoted_word })
    }
}
