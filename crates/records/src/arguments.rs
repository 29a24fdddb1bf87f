//! The arguments of `#[decision(..)]` and `#[breaking(..)]`.

use std::fmt;

use syn::{
    Error, LitInt, LitStr, Result, Token,
    parse::{Parse, ParseStream},
};

mod keyword {
    syn::custom_keyword!(removed);
    syn::custom_keyword!(rev);
}

/// What `#[decision("page-size#overflow", rev = 2)]` asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub id: String,
    pub heading: Option<String>,
    pub rev: u32,
}

/// What `#[breaking("wide-pages", removed, "Pages outgrew u16")]` says of its item.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BreakMark {
    pub id: String,
    /// The item is only a stub for one that is gone.
    pub removed: bool,
    /// The reason stands on the attribute's own line, where the compiler can quote it.
    pub has_reason: bool,
}

impl Link {
    /// Reads the source text between the attribute's parentheses.
    pub fn parse(arguments: &str) -> Result<Link> {
        syn::parse_str(arguments)
    }
}

impl Parse for Link {
    fn parse(input: ParseStream<'_>) -> Result<Link> {
        let usage = input.error(r#"expected `("doc-id")` or `("doc-id", rev = 2)`"#);
        let bad_rev = input.error("`rev` takes a whole number from 1");
        let target = input.parse::<LitStr>().map_err(|_| usage.clone())?;
        let mut rev = 1;
        if next_argument(input) && input.peek(keyword::rev) && input.peek2(Token![=]) {
            input.parse::<keyword::rev>()?;
            input.parse::<Token![=]>()?;
            let number = input.parse::<LitInt>().and_then(|it| it.base10_parse());
            rev = number.ok().filter(|&rev| rev > 0).ok_or(bad_rev)?;
            next_argument(input);
        }
        if !input.is_empty() {
            return Err(usage);
        }
        let value = target.value();
        let (id, heading) = match value.split_once('#') {
            Some((id, heading)) => (id, Some(heading.to_owned())),
            None => (&*value, None),
        };
        Ok(Link { id: plain_id(id, &target)?, heading, rev })
    }
}

/// The arguments as they stand between the attribute's parentheses.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.heading {
            Some(heading) => write!(f, "{:?}", format!("{}#{heading}", self.id))?,
            None => write!(f, "{:?}", self.id)?,
        }
        if self.rev > 1 { write!(f, ", rev = {}", self.rev) } else { Ok(()) }
    }
}

impl BreakMark {
    /// Reads the source text between the attribute's parentheses.
    pub fn parse(arguments: &str) -> Result<BreakMark> {
        syn::parse_str(arguments)
    }
}

impl Parse for BreakMark {
    fn parse(input: ParseStream<'_>) -> Result<BreakMark> {
        let usage = input.error(
            "expected `(\"break-id\")`, then optionally `removed`, then optionally the reason as \
             a string",
        );
        let id = input.parse::<LitStr>().map_err(|_| usage.clone())?;
        let (mut removed, mut has_reason) = (false, false);
        while next_argument(input) {
            if input.parse::<Option<keyword::removed>>()?.is_some() {
                removed = true;
            } else {
                input.parse::<LitStr>().map_err(|_| usage.clone())?;
                has_reason = true;
            }
        }
        if !input.is_empty() {
            return Err(usage);
        }
        Ok(BreakMark { id: plain_id(&id.value(), &id)?, removed, has_reason })
    }
}

/// Steps over a comma, and says whether an argument follows it.
fn next_argument(input: ParseStream<'_>) -> bool {
    input.parse::<Token![,]>().is_ok() && !input.is_empty()
}

/// An id becomes part of a file name, so it must not be able to leave its folder.
fn plain_id(id: &str, literal: &LitStr) -> Result<String> {
    let is_forbidden = |c: char| matches!(c, '/' | '\\' | '"') || c.is_control();
    if id.is_empty() || id.starts_with('.') || id.contains(is_forbidden) {
        return Err(Error::new(literal.span(), "an id is a file's stem, with no folder"));
    }
    Ok(id.to_owned())
}
