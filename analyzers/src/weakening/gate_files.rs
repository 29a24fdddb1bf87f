//! Which of the repository's files decide what a gate's commands do.

use keelson_model::LandConfig;

/// Programs whose first operand is a script.
const INTERPRETERS: &[&str] =
    &[".", "bash", "dash", "node", "perl", "python", "python3", "ruby", "sh", "zsh"];

/// Whether the commands name it as a script, or their programs always read it. What a script runs in
/// turn is not followed.
pub(super) fn is_run(config: &LandConfig, path: &str) -> bool {
    config.commands().any(|line| {
        let changes_folder =
            line.split_whitespace().any(|word| word == "cd" || word.starts_with("-C"));
        let is_it = |name: &str| match name.trim_start_matches("./").trim_start_matches("../") {
            name if changes_folder => path == name || path.ends_with(&format!("/{name}")),
            name => path == name,
        };
        line.split([';', '&', '|', '(', ')', '\n']).flat_map(read_by).any(is_it)
    })
}

fn read_by(command: &str) -> Vec<&str> {
    let words = command.split([' ', '\t', '<', '"', '\'']).filter(|word| !word.is_empty());
    let mut words = words.skip_while(|&word| {
        word.contains('=') || matches!(word, "!" | "{" | "env" | "exec" | "time")
    });
    match words.next() {
        Some("make") => vec!["GNUmakefile", "Makefile", "makefile"],
        Some("just") => vec![".justfile", "Justfile", "justfile"],
        Some(program) if INTERPRETERS.contains(&program) => {
            Vec::from_iter(words.find(|it| !it.starts_with('-')))
        }
        program => Vec::from_iter(program.filter(|it| it.contains('/'))),
    }
}

/// The lines of a Cargo configuration that can replace a test's program or a subcommand.
pub(super) fn cargo_overrides(text: &str) -> Vec<&str> {
    let mut is_in_aliases = false;
    let is_override = |line: &&str| {
        if line.starts_with('[') {
            is_in_aliases = line.starts_with("[alias]");
        }
        let key = line.split('=').next().unwrap_or_default();
        !line.starts_with('#')
            && line.contains('=')
            && (is_in_aliases || key.contains("runner") || key.contains("alias"))
    };
    text.lines().map(str::trim).filter(is_override).collect()
}
