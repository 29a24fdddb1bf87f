//! Rewrites Cargo's arguments so that it reports the compiler's messages as data.

use std::{env, ffi::OsString};

/// `run` is not among them: its program must keep the terminal.
const COMPILING: [&str; 8] = ["build", "b", "check", "c", "test", "t", "bench", "clippy"];

/// Cargo's own options whose value may be the next word.
const TAKE_A_VALUE: [&str; 5] = ["--color", "--config", "--explain", "-C", "-Z"];

/// Nothing comes back for a command that compiles nothing, or whose JSON a program reads.
pub(super) fn for_messages(arguments: &[OsString], is_terminal: bool) -> Option<Vec<OsString>> {
    let end = arguments.iter().position(|it| it == "--").unwrap_or(arguments.len());
    let mut own = arguments[..end].to_vec();
    let is_short = match take(&mut own, "--message-format").as_deref() {
        None | Some("human") => false,
        Some("short") => true,
        Some(_) => return None,
    };
    let color = take(&mut own, "--color").or_else(|| env::var("CARGO_TERM_COLOR").ok());
    let has_color = match color.as_deref() {
        None | Some("auto") => is_terminal && env::var_os("NO_COLOR").is_none(),
        Some("always") => true,
        Some("never") => false,
        Some(_) => return None,
    };
    let is_command = |&at: &usize| {
        let is_value = at > 0 && TAKE_A_VALUE.iter().any(|option| own[at - 1] == *option);
        !is_value && !own[at].to_string_lossy().starts_with(['-', '+'])
    };
    let at = (0..own.len()).find(is_command)?;
    COMPILING.iter().find(|command| own[at] == **command)?;

    let mut format = "--message-format=json".to_owned();
    format += if is_short { ",json-diagnostic-short" } else { "" };
    format += if has_color { ",json-diagnostic-rendered-ansi" } else { "" };
    let color = if has_color { "--color=always" } else { "--color=never" };
    own.splice(at + 1..at + 1, [format.into(), color.into()]);
    own.extend_from_slice(&arguments[end..]);
    Some(own)
}

pub(super) fn lists_executables(arguments: &[OsString]) -> bool {
    let has = |flag: &str| arguments.iter().take_while(|it| *it != "--").any(|it| it == flag);
    has("--no-run") && !has("--quiet") && !has("-q")
}

/// Removes `option`, in either spelling, and gives its value.
fn take(arguments: &mut Vec<OsString>, option: &str) -> Option<String> {
    let (at, words, value) = arguments.iter().enumerate().find_map(|(at, word)| {
        match word.to_str()?.strip_prefix(option)? {
            "" => Some((at, 2, arguments.get(at + 1)?.to_str()?)),
            rest => Some((at, 1, rest.strip_prefix('=')?)),
        }
    })?;
    let value = value.to_owned();
    arguments.drain(at..at + words);
    Some(value)
}
