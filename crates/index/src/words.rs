//! Splits names and prose into comparable words.

use ra_ap_parser::{Edition, SyntaxKind};

/// `parseHTTPHeaders_v2` is `pars`, `http`, `header` and `v2`.
pub fn of_identifier(identifier: &str) -> impl Iterator<Item = String> + '_ {
    identifier.split(|c: char| !c.is_alphanumeric()).flat_map(humps).map(stem)
}

/// A name as code must spell it: `type` is `r#type`.
pub fn escaped(name: &str) -> String {
    let is_keyword = SyntaxKind::from_keyword(name, Edition::CURRENT).is_some();
    if is_keyword { format!("r#{name}") } else { name.to_owned() }
}

/// The words that carry meaning.
pub fn of_prose(text: &str) -> impl Iterator<Item = String> + '_ {
    const FILLER: &[&str] = &[
        "a", "an", "and", "are", "as", "at", "be", "by", "for", "from", "given", "if", "in",
        "into", "is", "it", "its", "of", "on", "or", "return", "returns", "that", "the", "this",
        "to", "we", "when", "whether", "which", "with",
    ];
    let is_filler = |word: &str| FILLER.iter().any(|it| it.eq_ignore_ascii_case(word));
    let words = text.split(|c: char| !c.is_alphanumeric()).filter(move |word| !is_filler(word));
    words.flat_map(humps).map(stem)
}

/// What prose calls a literal that is one sign, as in "split at commas".
pub fn of_sign(literal: &str) -> Option<&'static str> {
    Some(
        match literal
            .get(1..literal.len().checked_sub(1)?)
            .filter(|_| literal.starts_with(['"', '\'']))?
        {
            "," => "comma",
            ";" => "semicolon",
            ":" => "colon",
            "." => "dot",
            "/" => "slash",
            "%" => "percent",
            "&" => "ampersand",
            "-" => "dash hyphen",
            "_" => "underscore",
            " " => "space",
            "\\\\" => "backslash",
            "\\n" => "newline",
            "\"" | "\\\"" | "'" | "\\'" => "quote",
            "(" | ")" => "parentheses",
            "[" | "]" | "<" | ">" => "bracket",
            "{" | "}" => "brace",
            "..." | "…" => "ellipsis",
            _ => return None,
        },
    )
}

/// `parseHTTP` is `parse` and `HTTP`.
pub fn humps(mut word: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = word.as_bytes();
        let starts_hump = |&at: &usize| {
            let ends_acronym = bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
            bytes[at].is_ascii_uppercase() && (!bytes[at - 1].is_ascii_uppercase() || ends_acronym)
        };
        let hump;
        (hump, word) = word.split_at((1..bytes.len()).find(starts_hump).unwrap_or(bytes.len()));
        (!hump.is_empty()).then_some(hump)
    })
}

/// Strips common English endings, so that `escapes`, `escaped` and `escaping` meet.
fn stem(word: &str) -> String {
    let mut word = word.to_lowercase();
    let keeps_s = word.ends_with("ss") || word.ends_with("us") || word.ends_with("is");
    let ending =
        ["ies", "ing", "ed", "es", "s", "e", "y"].into_iter().find(|it| word.ends_with(it));
    if let Some(ending) = ending.filter(|it| word.len() >= it.len() + 3 && !keeps_s) {
        let is_verb = matches!(ending, "ing" | "ed");
        if word != "string" {
            word.truncate(word.len() - ending.len());
        }
        if is_verb && matches!(word.as_bytes(), [.., a, b] if a == b && b"gmnpt".contains(a)) {
            word.pop();
        }
    }
    word
}
