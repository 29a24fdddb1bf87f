//! An agent behind `ssh`.

use std::{env, fs};

use super::{Daemon, free_ports};
use crate::{
    run::{await_agent, workspace},
    support::{Checkout, binary},
};

/// Gives the workspace's agent a launcher that logs in to a server of the test's own.
fn behind_ssh(repo: &Checkout) -> Daemon {
    let (home, [port]) = (repo.beside("home"), free_ports());
    for key in ["host", "user"] {
        home.run("ssh-keygen", &format!("-q -t ed25519 -N '' -f {key}")).succeeds();
    }
    let folder = home.root().display();
    home.write(
        "sshd.conf",
        format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n\
             PidFile none\nStrictModes no\nUsePAM no\nPasswordAuthentication no\n"
        ),
    );
    home.write("known_hosts", format!("[127.0.0.1]:{port} {}", home.read("host.pub")));
    home.write(
        "ssh.conf",
        format!(
            "Host build\nHostName 127.0.0.1\nPort {port}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n\
             UserKnownHostsFile {folder}/known_hosts\nBatchMode yes\n"
        ),
    );
    // The login would otherwise have the home folder and the programs of whoever runs the tests.
    home.run("mkdir", "bin").succeeds();
    home.run("ln", &format!("-s {} bin/keelson", binary())).succeeds();
    let sandbox = repo.command("sh");
    let variables = sandbox.get_envs().filter_map(|(name, value)| {
        Some(format!("\"{}='{}'\", ", name.to_str()?, value?.to_str()?)).filter(|_| name != "PATH")
    });
    let launcher = format!(
        "launcher = ['ssh', '-F', '{folder}/ssh.conf', 'build', 'env', {}'PATH={folder}/bin:{}']",
        String::from_iter(variables),
        env::var("PATH").unwrap()
    );
    repo.replace("keelson.toml", "[land]", &format!("{launcher}\n[land]"));
    repo.commit("Launch through ssh");
    // As root, it needs this folder.
    _ = fs::create_dir("/run/sshd");
    let mut sshd = home.command("/usr/sbin/sshd");
    Daemon::start(sshd.args(["-D", "-e", "-f"]).arg(home.path("sshd.conf")), "Server listening")
}

#[test]
#[ignore = "needs sshd"]
fn an_agent_lands_a_task_and_its_check_runs_there_too() {
    let script = r#"case $KEELSON_ROLE/$n in
        planner/1) keelson task add 'It'\''s $(work)' --accept 'test -n "$SSH_CONNECTION" && test -s title.txt' ;;
        worker/*) test -n "$SSH_CONNECTION"; test -z "$MODEL_KEY"; echo "$KEELSON_TASK_TITLE" > title.txt ;;
        esac; keelson task done"#;
    let repo = workspace("", script);
    let _sshd = behind_ssh(&repo);
    repo.keelson("task add Plan --role planner").succeeds();
    repo.with_env("MODEL_KEY", "stays-here").keelson("run").succeeds();
    assert_eq!(repo.read("title.txt"), "It's $(work)\n");
}

#[test]
#[ignore = "needs sshd"]
fn an_agent_dies_with_its_runner_and_the_next_run_has_its_work() {
    let script = "echo $n >> work.txt; [ $n = 1 ] || exec keelson task done
        trap '' HUP TERM; exec 3> ~/pipe; setsid sleep 1000 & sleep 1000";
    let repo = workspace("", script);
    let _sshd = behind_ssh(&repo);
    repo.keelson("task add Work").succeeds();
    let runner = repo.spawn("run");
    let await_death = await_agent(&repo);
    repo.run("kill", &format!("-KILL {}", runner.pid())).succeeds();
    await_death();
    repo.keelson("run").succeeds();
    assert_eq!(repo.read("work.txt"), "1\n2\n");
}
