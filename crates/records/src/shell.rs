//! Commands that messages suggest. Agents paste them into a shell, and a name can hold anything.

use std::fmt::Write;

/// `program`, then `names` as its operands, then `options`. If a name starts with a dash, the
/// names come last, after `--`.
pub fn shell_command(program: &str, names: &[&str], options: &str) -> String {
    let words: Vec<_> = names.iter().map(|name| shell_word(name)).collect();
    let operands = words.join(" ");
    let mut parts = if names.iter().any(|name| name.starts_with('-')) {
        vec![program, options, "--", &operands]
    } else {
        vec![program, &operands, options]
    };
    parts.retain(|part| !part.is_empty());
    parts.join(" ")
}

/// A shell's command line, run in a folder below the current one.
pub fn in_folder(folder: &str, command: &str) -> String {
    if folder.is_empty() {
        return command.to_owned();
    }
    format!("cd {} || exit; {command}", shell_word(&format!("./{}", folder.trim_end_matches('/'))))
}

/// An option with its value, for the `options` of [`shell_command`].
pub fn shell_option(option: &str, value: &str) -> String {
    let separator = if value.starts_with('-') { '=' } else { ' ' };
    format!("{option}{separator}{}", shell_word(value))
}

/// One word, on one line. It is no operand by itself: it may start with a dash.
pub fn shell_word(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "-_.+/:@".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    // A backtick would end the code span that a message puts around the command.
    if !word.contains(|c: char| c.is_control() || c == '`') {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let mut quoted = String::from("$'");
    for byte in word.bytes() {
        if byte.is_ascii() && is_plain(byte.into()) {
            quoted.push(byte.into());
        } else {
            write!(quoted, "\\{byte:03o}").expect("a string takes any text");
        }
    }
    quoted + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_operand() {
        let cases = [
            ("pages", "run pages --force"),
            ("a b's $(x)", r"run 'a b'\''s $(x)' --force"),
            ("--all", "run --force -- --all"),
            ("", "run '' --force"),
            ("a\n`b", r"run $'a\012\140b' --force"),
        ];
        for (name, expected) in cases {
            assert_eq!(shell_command("run", &[name], "--force"), expected);
        }
        assert_eq!(shell_option("--by", "-x"), "--by=-x");
    }
}
