//! Edits to what the landing queue, review or CI runs.

use keelson_model::{Config, RelPath, list};

use super::{
    change::{ChangedFile, Kind, Weakening},
    gate_files,
};

/// Where the usual services and test tools keep their settings, from the repository's root.
const CI_PATHS: [&str; 16] = [
    ".buildkite/",
    ".ci/",
    ".circleci/",
    ".cirrus.yml",
    ".config/nextest.toml",
    ".drone.yml",
    ".forgejo/workflows/",
    ".github/actions/",
    ".github/workflows/",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".woodpecker",
    "Jenkinsfile",
    "azure-pipelines.yml",
    "bors.toml",
    "ci/",
];
const LINTER_FILES: [&str; 3] = [".clippy.toml", "clippy.toml", "deny.toml"];

pub(super) fn find(files: &[ChangedFile], [config, new_config]: [&Config; 2]) -> Vec<Weakening> {
    let judge = |file: &ChangedFile| {
        let (path, settings) = (&file.path, config.changed_checks(new_config));
        let is_cargo_config = path.folder().ends_with(".cargo/");
        let differ =
            |lines: fn(&str) -> Vec<&str>| lines(file.text(false)) != lines(file.text(true));
        let (kind, text) = if path.as_str() == Config::FILE_NAME && !settings.is_empty() {
            (Kind::Gate, format!("edits {}", list(settings)))
        } else if gate_files::is_run(&config.land, path) {
            (Kind::Gate, "edits a file that the checks in `land.gate` run".to_owned())
        } else if config.files_of_review().any(|it| it.trim_start_matches("./") == path.as_str()) {
            (Kind::Gate, "edits a file that review uses".to_owned())
        } else if is_cargo_config
            && config.land.commands().next().is_some()
            && differ(gate_files::cargo_overrides)
        {
            (
                Kind::Gate,
                "edits an alias or a runner that the checks in `land.gate` may use".to_owned(),
            )
        } else if let Some(setting) = tests_switched_off(file) {
            (Kind::IgnoredTest, format!("switches tests off, with `{setting}`"))
        } else if is_cargo_config && differ(lint_flags) {
            (Kind::AllowedLint, "edits the lint flags of every build".to_owned())
        } else if is_ci(path) && differ(without_comments) {
            let deed = if file.after.is_some() { "edits" } else { "deletes" };
            (Kind::Ci, format!("{deed} a file that sets what CI checks"))
        } else {
            return None;
        };
        Some(Weakening { kind, path: path.clone(), line: file.first_changed_line(), text })
    };
    files.iter().filter_map(judge).collect()
}

/// A setting that a manifest has gained for a target that it had before.
fn tests_switched_off(file: &ChangedFile) -> Option<&'static str> {
    const SETTINGS: [&str; 3] = ["autotests = false", "doctest = false", "test = false"];
    let count = |is_after: bool, wanted: &str| {
        let words =
            |line: &str| line.split('#').next().unwrap_or_default().replace([' ', '\t'], "");
        file.text(is_after).lines().filter(|line| words(line) == words(wanted)).count()
    };
    let gained = |wanted: &str| count(true, wanted).saturating_sub(count(false, wanted));
    let new_targets: usize = ["[[bin]]", "[[bench]]", "[[example]]"].map(gained).iter().sum();
    let is_manifest = file.path.file_name() == "Cargo.toml" && file.before.is_some();
    SETTINGS.into_iter().find(|it| is_manifest && gained(it) > new_targets)
}

fn is_ci(path: &RelPath) -> bool {
    let is_prose = path.ends_with(".md");
    !is_prose && CI_PATHS.iter().any(|it| path.starts_with(it))
        || LINTER_FILES.contains(&path.file_name())
}

fn without_comments(text: &str) -> Vec<&str> {
    let lines = text.lines().map(str::trim_end);
    lines.filter(|it| !it.is_empty() && !it.trim_start().starts_with('#')).collect()
}

fn lint_flags(text: &str) -> Vec<&str> {
    let is_flag = |word: &str| {
        ["-A", "-D", "--allow", "--cap-lints", "--deny"].iter().any(|it| word.starts_with(it))
    };
    let mut lines = without_comments(text);
    lines.retain(|line| line.split(['"', '\'', ' ']).any(is_flag));
    lines
}
