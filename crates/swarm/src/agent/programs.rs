//! Which program a profile names, and whether that is installed.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use keelson_model::{AgentProfile, ClientKind, RelPath};

/// Each vendor's client with its program and its package in npm, in the order of preference.
const VENDORS: [(ClientKind, &str, &str); 4] = [
    (ClientKind::ClaudeCode, "claude", "@anthropic-ai/claude-code"),
    (ClientKind::Codex, "codex", "@openai/codex"),
    (ClientKind::Gemini, "gemini", "@google/gemini-cli"),
    (ClientKind::Opencode, "opencode", "opencode-ai"),
];

pub(super) fn command_of(profile: &AgentProfile) -> Vec<String> {
    let vendor = VENDORS.iter().find(|it| it.0 == profile.client && profile.command.is_empty());
    vendor.map_or_else(|| profile.command.clone(), |it| vec![it.1.to_owned()])
}

/// The first vendor's client that is installed, with its program's name.
pub(crate) fn installed() -> Option<(&'static str, AgentProfile)> {
    VENDORS.iter().find(|it| is_installed(it.1)).map(|it| (it.1, AgentProfile::of(it.0)))
}

/// Agents that share a rate limit have the same.
pub(crate) fn provider_of(profile: &AgentProfile) -> String {
    let vendor = profile.model.as_deref().and_then(|it| it.split_once('/')).map_or("", |it| it.0);
    format!("{} {vendor}", command_of(profile).join(" "))
}

pub(crate) fn require_installed(profile: &AgentProfile) -> Result<()> {
    let command = command_of(profile);
    ensure!(!command.is_empty(), "its client needs a `command`, as in `command = [\"my-agent\"]`");
    let program = profile.launcher.first().unwrap_or(&command[0]);
    let package = VENDORS.iter().find(|it| it.1 == program);
    let advice = package.map(|it| format!(": install it with `npm install --global {}`", it.2));
    ensure!(is_installed(program), "there is no program `{program}`{}", advice.unwrap_or_default());
    Ok(())
}

/// The profile, with a copy in `folder` of each script that it names by a relative path. `read`
/// gives a file of the base, so that a branch cannot replace the script.
pub(crate) fn with_scripts(
    profile: &AgentProfile,
    folder: &Path,
    read: impl Fn(&str) -> Option<String>,
) -> Result<AgentProfile> {
    let mut profile = profile.clone();
    for word in profile.launcher.iter_mut().chain(&mut profile.command) {
        let is_path = word.contains(['/', '.'])
            && !word.starts_with(['/', '-'])
            && !word.contains(char::is_whitespace);
        let Some(path) = RelPath::join("", word).filter(|_| is_path) else { continue };
        if let Some(text) = read(&path) {
            let copy = folder.join(path.as_str());
            write(&copy, text.as_bytes(), true)?;
            *word = copy.to_string_lossy().into_owned();
        }
    }
    Ok(profile)
}

/// This process's `PATH`, after `folder`, in which it puts this binary as `keelson`.
pub(crate) fn path_with_keelson(folder: &Path) -> Result<OsString> {
    let link = folder.join("keelson");
    fs::create_dir_all(folder)?;
    _ = fs::remove_file(&link);
    symlink(keelson_exec::own_binary()?, link)?;
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(
        [folder.to_owned()]
            .into_iter()
            .chain(env::split_paths(&path).filter(|it| it.is_absolute())),
    )?)
}

pub(crate) fn write(path: &Path, bytes: &[u8], is_executable: bool) -> Result<()> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, bytes)?;
        fs::set_permissions(
            path,
            fs::Permissions::from_mode(if is_executable { 0o700 } else { 0o600 }),
        )
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A relative path is a script of the repository's, which is looked for when it starts.
fn is_installed(program: &str) -> bool {
    let is_program = |path: &Path| {
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    };
    match Path::new(program) {
        path if path.is_absolute() => is_program(path),
        _ if program.contains('/') => true,
        _ => env::split_paths(&env::var_os("PATH").unwrap_or_default())
            .any(|folder| is_program(&folder.join(program))),
    }
}
