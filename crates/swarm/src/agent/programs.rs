//! Which program a profile names, and whether that is installed.

use std::{
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use keelson_exec::{Deadline, Launch, Process, SUPERVISE, own_binary};
use keelson_model::{AgentProfile, ClientKind, RelPath};

/// Each vendor's client with its program and its package in npm, in the order of preference.
const VENDORS: [(ClientKind, &str, &str); 4] = [
    (ClientKind::ClaudeCode, "claude", "@anthropic-ai/claude-code"),
    (ClientKind::Codex, "codex", "@openai/codex"),
    (ClientKind::Gemini, "gemini", "@google/gemini-cli"),
    (ClientKind::Opencode, "opencode", "opencode-ai"),
];

pub(crate) const TARGET_VARIABLE: &str = "CARGO_TARGET_DIR";
const LAUNCHER_TIMEOUT: Duration = Duration::from_mins(1);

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

/// Tries the launcher in `folder`, so that a host that is down costs no task an attempt. `path` is agents' `PATH`.
pub(crate) fn require_reachable(profile: &AgentProfile, folder: &Path, path: &OsStr) -> Result<()> {
    let Some(launcher) = profile.launcher.first() else { return Ok(()) };
    let script = r#"command -v "$0" >/dev/null || { echo "there is no program \`$0\`"; exit 1; }"#;
    let words = ["sh", "-c", script].map(str::to_owned).into_iter();
    let launch = Launch {
        words: words.chain(command_of(profile).into_iter().take(1)).collect(),
        launcher: profile.launcher.clone(),
        is_unattended: true,
        ..Launch::default()
    };
    let probe = Process::new(own_binary()?, folder).args([SUPERVISE]).env("PATH", path);
    let output =
        probe.input(serde_json::to_vec(&launch)?).run(&Deadline::after(LAUNCHER_TIMEOUT))?;
    ensure!(
        output.status.success(),
        "its launcher `{launcher}` fails: {}\nBehind it, `keelson` and the agent's program must be on `PATH`",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim()
    );
    Ok(())
}

/// A shell command that runs `command` behind `launcher`, in the folder in which it is itself run.
pub(crate) fn behind(launcher: &[String], command: &str) -> Result<String> {
    if launcher.is_empty() {
        return Ok(command.to_owned());
    }
    let launch = Launch {
        words: ["sh", "-c", command].map(str::to_owned).into(),
        launcher: launcher.to_vec(),
        passed: vec![TARGET_VARIABLE.to_owned()],
        input: Some(String::new()),
        is_unattended: true,
        ..Launch::default()
    };
    let quoted = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let (launch, binary) = (serde_json::to_string(&launch)?, own_binary()?);
    let folder = quoted(&binary.parent().unwrap_or(binary).to_string_lossy());
    let binary = quoted(&binary.to_string_lossy());
    Ok(format!("printf %s {} | PATH=\"$PATH\":{folder} {binary} {SUPERVISE}", quoted(&launch)))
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
    symlink(own_binary()?, link)?;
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
