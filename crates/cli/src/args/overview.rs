//! The list of commands in `keelson --help`, grouped by who uses them. Clap has no such groups.

use clap::{Command, builder::StyledStr};

const GROUPS: &[(&str, &[&str])] = &[
    ("Start here", &["demo", "check", "setup", "status", "explain"]),
    (
        "While you work, as a person or an agent",
        &[
            "brief", "task", "claim", "release", "similar", "impact", "inbox", "tell", "ask",
            "break", "cargo", "decision", "guide", "review", "land",
        ],
    ),
    (
        "To plan work, run agents and clean up",
        &[
            "run",
            "dashboard",
            "queues",
            "cost",
            "questions",
            "answer",
            "collisions",
            "owners",
            "compete",
            "duplicates",
            "compare",
            "megafiles",
            "freeze",
            "thaw",
            "split",
            "ossified",
            "report",
        ],
    ),
    (
        "To set up and maintain Keelson",
        &["init", "doctor", "serve", "stop", "ledger", "completions"],
    ),
    ("Run by editors, agents and git", &["lsp", "mcp", "hook", "merge-file", "usage"]),
];

pub(super) fn with_groups(command: Command) -> Command {
    let (header, literal) = (command.get_styles().get_header(), command.get_styles().get_literal());
    let width = command.get_subcommands().map(|it| it.get_name().len()).max().unwrap_or(0);
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (heading, names) in GROUPS {
        template += &format!("\n{header}{heading}:{header:#}\n");
        for name in *names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(StyledStr::to_string).unwrap_or_default();
            template += &format!("  {literal}{name:width$}{literal:#}  {about}\n");
        }
    }
    template += &format!("\n{header}Global options:{header:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::GROUPS;
    use crate::args::Args;

    #[test]
    fn each_command_is_in_one_group() {
        let command = Args::command();
        let mut commands = Vec::from_iter(command.get_subcommands().map(|it| it.get_name()));
        let mut listed = Vec::from_iter(GROUPS.iter().flat_map(|group| group.1).copied());
        commands.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, commands);
    }
}
