//! Expands `#[decision]` and `decision_link!`. The item is returned whatever the verdict, so that
//! one stale link is one error.

use std::{
    ffi::OsString,
    fs,
    path::Path,
    sync::{Mutex, PoisonError},
};

use keelson_records::{Document, Link, LinkStatus, Markup, Stale, Unreadable, judge, nearest};
use proc_macro::TokenStream;
use quote::quote;

use crate::{header::Header, output, package, tracker::Tracker};

pub(crate) fn attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let allows_a_sibling = Header::of(&item).is_ok_and(|header| header.allows_a_sibling());
    let track = if allows_a_sibling { Tracker::item } else { Tracker::attribute };
    output::prepend(expand(arguments, track), item)
}

pub(crate) fn freestanding(arguments: TokenStream) -> TokenStream {
    expand(arguments, Tracker::item).into()
}

fn expand(
    arguments: TokenStream,
    track: fn(&Tracker) -> proc_macro2::TokenStream,
) -> proc_macro2::TokenStream {
    let span = output::id_span(&arguments);
    match check(arguments) {
        Ok(Some(Passed { tracker, warning })) => {
            let warning = warning.map(|message| output::warning(&message, span));
            let tracker = tracker.as_ref().map(track);
            quote!(#warning #tracker)
        }
        Ok(None) => quote!(),
        Err(message) => output::error(&message, span),
    }
}

struct Passed {
    tracker: Option<Tracker>,
    warning: Option<String>,
}

/// Nothing in a package that has no records to check against.
fn check(arguments: TokenStream) -> Result<Option<Passed>, String> {
    let link = syn::parse::<Link>(arguments).map_err(|error| error.to_string())?;
    let Some(ancestry) = package::ancestry() else { return Ok(None) };
    let Some(found) = ancestry.decision(&link.id) else {
        let decisions = ancestry.decisions();
        if decisions.is_empty() {
            let message = format!(
                "cannot find decision `{}`: there is no folder of decisions, such as \
                 `docs/decisions`, at or above this crate",
                link.id
            );
            // A container's or Nix's copy of the source often lacks both git and the documents.
            let warning = Some(format!("{message}, so this link is not checked"));
            return if ancestry.is_in_git() {
                Err(message)
            } else {
                Ok(Some(Passed { tracker: None, warning }))
            };
        }
        let nearest = nearest(&link.id, decisions.iter().map(|found| found.id.as_str()));
        return Err(Stale::NoDocument { nearest }.message(&link));
    };
    let verdict = match found.markup {
        Markup::Markdown => judge_file(&link, &found.path),
        Markup::Other(markup) => Err(Unreadable::OtherMarkup(markup).to_string()),
    };
    match verdict.unwrap_or_else(|cause| LinkStatus::Stale(Stale::Unreadable { cause })) {
        LinkStatus::Stale(stale) => Err(stale.message(&link)),
        verdict => Ok(Some(Passed {
            tracker: Some(Tracker::of(&found.path)),
            warning: verdict.message(&link),
        })),
    }
}

struct Parsed {
    path: OsString,
    bytes: Vec<u8>,
    document: Document,
}

/// Parses each document once. Statics outlive a build in an editor's macro server, so the file is
/// read every time and a parse is reused only for the same bytes.
fn judge_file(link: &Link, path: &Path) -> Result<LinkStatus, String> {
    // Sorted by path. A map would cost every user more to compile than it saves.
    static PARSED: Mutex<Vec<Parsed>> = Mutex::new(Vec::new());

    let bytes = fs::read(path).map_err(|error| error.to_string())?;
    let mut parsed = PARSED.lock().unwrap_or_else(PoisonError::into_inner);
    let at = parsed.partition_point(|it| *it.path < *path.as_os_str());
    if let Some(known) = parsed.get(at).filter(|it| it.path == path.as_os_str()) {
        if known.bytes == bytes {
            return Ok(judge(link, &known.document));
        }
        parsed.remove(at);
    }
    let document = Document::from_bytes(&bytes).map_err(|error| error.to_string())?;
    let verdict = judge(link, &document);
    parsed.insert(at, Parsed { path: path.into(), bytes, document });
    Ok(verdict)
}
