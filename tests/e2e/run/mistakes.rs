//! What can never work is one clear error, and uses no attempt.

use std::{env, fs};

use super::{add, outcomes, workspace};

#[test]
fn a_mistake_in_the_settings_or_the_specification_starts_nothing() {
    let cases = [
        ("[roles]\nplanner = 'absent'", "the planner's agent `absent` is not under `[agents]`"),
        ("[agents.other]\nclient = 'acp'", "set `worker` under `[roles]`"),
        (
            "[agents.x]\nclient = 'command'\ncommand = ['no-such-program']\n[roles]\nworker = 'x'",
            "there is no program `no-such-program`",
        ),
        (
            "[agents.x]\nclient = 'codex'\ncommand = ['false']\nmodel = 'gpt-nonesuch'\n[roles]\nworker = 'x'",
            "`gpt-nonesuch` has no known price",
        ),
        ("[run.prompts]\nworker = 'absent.md'", "`absent.md`, which is not committed"),
    ];
    for (settings, message) in cases {
        let repo = workspace(settings, "keelson task done");
        add(&repo, &["A"]);
        repo.keelson("run").exits(2).says(message);
        assert_eq!(outcomes(&repo), ["open 0"]);
    }
    let repo = workspace("", "keelson task done");
    repo.keelson("run").exits(2).says("there is no task to run");
    repo.write("SPEC.md", "\u{feff} \r\n");
    repo.keelson("run SPEC.md").exits(2).says("is empty");
    repo.keelson("run absent.md").exits(2).says("cannot read the specification");
    repo.write("SPEC.md", "Build it");
    repo.replace("keelson.toml", "'sh'", "'dash'");
    repo.keelson("run SPEC.md").exits(2).says("yours differs in `[agents]`: commit it");
    assert_eq!(outcomes(&repo), [""; 0]);
}

#[test]
fn a_failed_login_is_told_once_however_many_agents_meet_it() {
    let repo = workspace("", "echo 'The key has expired'; exit 77");
    add(&repo, &["A", "B", "C"]);
    let run = repo.keelson("run").exits(2);
    assert_eq!(
        run.stderr.matches("error: agent `script` cannot log in (The key has expired)").count(),
        1,
        "{run}"
    );
    assert_eq!(outcomes(&repo), ["open 0"; 3]);
}

#[test]
fn with_no_configuration_it_uses_the_client_that_is_installed_and_says_so() {
    let repo = workspace("", "");
    repo.write("keelson.toml", "[land]\ngate = []\n");
    repo.commit("Name no agent");
    add(&repo, &["A"]);
    // This machine's own agents must not be found.
    let programs = repo.beside("bin");
    programs.write("README", "");
    for name in ["git", "cargo", "sh"] {
        let found = env::split_paths(&env::var_os("PATH").unwrap())
            .map(|it| it.join(name))
            .find(|it| it.exists());
        std::os::unix::fs::symlink(found.unwrap(), programs.path(name)).unwrap();
    }
    let user = repo.with_env("PATH", programs.root());
    user.keelson("run").exits(2).says("no agent's program is installed");
    fs::write(programs.path("gemini"), "#!/bin/sh\nexec keelson task done\n").unwrap();
    programs.run("chmod", "+x gemini").succeeds();
    user.keelson("run")
        .succeeds()
        .says("every role gets `gemini`, which is installed")
        .says("1 agent ended without a full report");
}
