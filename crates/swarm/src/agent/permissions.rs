//! The commands that an agent may run unless its profile says `permissions = "all"`.
//!
//! This prevents accidents, and is no sandbox: `cargo` runs whatever the agent has written.

use keelson_model::AgentProfile;

use super::client::Job;

#[rustfmt::skip]
const READING: [&str; 17] = [
    "cat", "cut", "diff", "echo", "find", "grep", "head", "keelson", "ls", "printf", "pwd", "rg", "sed", "sort", "tail", "true", "wc",
];
#[rustfmt::skip]
const WORKING: [&str; 29] = [
    "cargo add", "cargo build", "cargo check", "cargo clippy", "cargo doc", "cargo fmt", "cargo metadata", "cargo new",
    "cargo nextest", "cargo remove", "cargo run", "cargo test", "cargo tree", "git add", "git blame", "git commit", "git diff",
    "git grep", "git log", "git ls-files", "git merge", "git mv", "git restore", "git rm", "git show", "git status", "mkdir",
    "rustfmt", "touch",
];

/// Each by its first words.
pub(super) fn commands(profile: &AgentProfile, job: &Job<'_>) -> Vec<String> {
    let working = WORKING.iter().filter(|_| job.is_in_worktree);
    READING.iter().chain(working).map(|it| it.to_string()).chain(profile.allow.clone()).collect()
}

/// Whether a shell's line runs only such commands, and redirects nothing out of its folder. What
/// cannot be told from its text is refused.
pub(super) fn allows(allowed: &[String], line: &str) -> bool {
    let (mut bare, mut quote, mut characters) = (String::new(), None, line.chars().peekable());
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(open), _) if character == open => quote = None,
            (Some('\''), _) => bare.push(if "/~.".contains(character) { character } else { '_' }),
            (_, '\\') => bare.extend(characters.next().map(|_| '_')),
            (_, '`') => return false,
            (_, '$') if characters.peek() == Some(&'(') => return false,
            (Some(_), _) => bare.push(if "/~.$".contains(character) { character } else { '_' }),
            (None, '(' | '#') => return false,
            (None, '\'' | '"') => quote = Some(character),
            (None, _) => bare.push(character),
        }
    }
    let bare = bare.replace("2>&1", "").replace(">&2", "");
    let leaves = |rest: &str| {
        let target = rest.split_whitespace().next().unwrap_or_default();
        target != "/dev/null"
            && (target.starts_with(['/', '~', '&'])
                || target.contains("..")
                || target.contains('$'))
    };
    let is_allowed = |command: &str| {
        let words = Vec::from_iter(command.split_whitespace());
        words.is_empty()
            || allowed.iter().any(|it| words.starts_with(&Vec::from_iter(it.split_whitespace())))
    };
    quote.is_none()
        && !bare.split('>').skip(1).any(leaves)
        && bare.split([';', '|', '&', '\n']).all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::allows;

    #[test]
    fn every_command_of_a_line_must_be_allowed() {
        let allowed = ["cargo test", "echo", "tail"].map(str::to_owned);
        for line in [
            "cargo test -p a 2>&1 | tail -3",
            "echo 'a; rm `x`' > src/a.rs && cargo test",
            "echo \"a | b\" 2> /dev/null",
        ] {
            assert!(allows(&allowed, line), "{line}");
        }
        let refused = [
            "cargo publish",
            "cargo testx",
            "echo a; rm b",
            "echo a\nrm b",
            "echo \"$(rm b)\"",
            "echo `rm b`",
            "tail <(rm b)",
            "echo a > /etc/b",
            "echo a >> '../b'",
            "echo a > $HOME/b",
            "echo 'a",
            "echo \\'; rm b; echo \\'",
        ];
        for line in refused {
            assert!(!allows(&allowed, line), "{line}");
        }
    }
}
