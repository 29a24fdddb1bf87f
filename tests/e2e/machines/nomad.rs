//! The job in `deploy/`, on a Nomad agent of the test's own, while machines fail.

use std::{
    collections::BTreeSet,
    env,
    fs::{self, File},
    net::TcpListener,
    os::unix::fs::symlink,
    time::Instant,
};

use serde_json::Value;

use super::{Daemon, free_ports};
use crate::support::{Cable, Checkout, DEADLINE, Database, PASSWORD, Repo, binary, project_root};

const STAGES: usize = 4;
const TASKS_IN_A_STAGE: usize = 25;
const RUNNERS: usize = 3;

/// A task's title is its stage. It waits while the test has that stage's lock.
const AGENT: &str = r#"cat >/dev/null; stage=${KEELSON_TASK_TITLE%% *}
    echo "runner $NOMAD_ALLOC_INDEX has $KEELSON_TASK"; touch ~/at-$stage-$NOMAD_ALLOC_INDEX
    flock --shared ~/stage-$stage true
    echo $KEELSON_TASK > $KEELSON_TASK.txt
    keelson usage add --model m --input 1000000 --output 0 && keelson task done"#;

const SETTINGS: &str = r#"
[agents.script]
client = "command"
command = ["sh", "-c", "exec sh ~/agent.sh"]
[prices.m]
input = 0.01
output = 0
[run]
lease = "8s"
[land]
push = true
env = ["NOMAD_ALLOC_INDEX"]
gate = ["echo $NOMAD_ALLOC_INDEX $(git rev-parse HEAD) >> ~/gated"]
"#;

/// It probes no cloud's metadata service, and asks for no update.
const NOMAD: &str = r#"
bind_addr = "127.0.0.1"
disable_update_check = true
advertise { http = "127.0.0.1" rpc = "127.0.0.1" serf = "127.0.0.1" }
server { enabled = true bootstrap_expect = 1 }
client {
  enabled = true
  network_interface = "lo"
  cpu_total_compute = 4000
  gc_disk_usage_threshold = 100
  gc_inode_usage_threshold = 100
  options {
    "driver.allowlist" = "raw_exec"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}
consul { auto_advertise = false server_auto_join = false client_auto_join = false }
plugin "raw_exec" { config { enabled = true } }
"#;

struct Cluster {
    /// The test's own clone.
    repo: Checkout,
    home: Checkout,
    _nomad: Daemon,
    /// From each runner to the database.
    cables: Vec<Cable>,
    database: Database,
}

#[test]
#[ignore = "needs Nomad and PostgreSQL"]
fn three_runners_land_a_hundred_tasks_once_each_through_a_kill_a_cut_and_a_restart() {
    let origin = Repo::new("//- src/lib.rs crate\npub fn open() {}\n");
    let home = origin.beside("home");
    let hold = |stage| {
        let file = File::create(home.path(&format!("stage-{stage}"))).unwrap();
        file.lock().map(|()| file).unwrap()
    };
    let [kill, cut, restart] = [1, 2, 3].map(hold);
    let cluster = Cluster::start(&origin);
    let await_agent =
        |stage, runner| cluster.until(|| home.path(&format!("at-{stage}-{runner}")).exists());

    (0..RUNNERS).for_each(|runner| await_agent(1, runner));
    let dead = cluster.lander();
    cluster.nomad(&format!(
        "alloc signal -s SIGKILL {}",
        cluster.allocations()[dead]["ID"].as_str().unwrap()
    ));
    drop(kill);

    let survivors = Vec::from_iter((0..RUNNERS).filter(|&it| it != dead));
    survivors.iter().for_each(|&runner| await_agent(2, runner));
    let cut_off = cluster.lander();
    assert_ne!(cut_off, dead);
    cluster.cables[cut_off].cut();
    fs::remove_file(cluster.remote_of(cut_off)).unwrap();
    drop(cut);

    let other = survivors.into_iter().find(|&it| it != cut_off).unwrap();
    await_agent(3, other);
    cluster.cables[cut_off].mend();
    symlink("remote.git", cluster.remote_of(cut_off)).unwrap();
    await_agent(3, cut_off);
    cluster.database.crash();
    drop(restart);
    cluster.database.start();

    let status = |runner: usize| cluster.allocations()[runner]["ClientStatus"].clone();
    cluster.until(|| [other, cut_off].into_iter().all(|it| status(it) != "running"));
    assert_eq!([other, cut_off].map(status), ["complete"; 2], "{}", cluster.logs());
    cluster.assert_each_landed_once();
}

impl Cluster {
    fn start(origin: &Repo) -> Cluster {
        let (home, database, [http, rpc, serf, port]) =
            (origin.beside("home"), Database::new(), free_ports());
        origin.write("keelson.toml", SETTINGS);
        origin.commit("Name the agent");
        origin.git("clone --quiet --bare . ../remote.git");
        origin.git("-C ../remote.git config core.logAllRefUpdates true");
        home.write("agent.sh", AGENT);
        let repo = origin.with_env("KEELSON_LEDGER_URL", database.url(""));
        let stage = |stage: usize| {
            let after =
                stage.checked_sub(1).map(|it| format!("  after: Stage {it}\n")).unwrap_or_default();
            let tasks =
                (0..TASKS_IN_A_STAGE).map(|at| format!("  - {stage} is the stage of {at}\n"));
            format!("- Stage {stage}\n{after}{}", String::from_iter(tasks))
        };
        home.write("plan.md", String::from_iter((0..STAGES).map(stage)));
        repo.keelson("task import ../home/plan.md").succeeds();

        home.write(
            "nomad.hcl",
            format!("{NOMAD}ports {{ http = {http} rpc = {rpc} serf = {serf} }}"),
        );
        home.run("mkdir", "bin").succeeds();
        symlink(binary(), home.path("bin/keelson")).unwrap();
        let path = format!("{}:{}", home.path("bin").display(), env::var("PATH").unwrap());
        let home =
            home.with_env("PATH", path).with_env("NOMAD_ADDR", format!("http://127.0.0.1:{http}"));
        let mut agent = home.command("nomad");
        agent.args(["agent", "-config=nomad.hcl", "-data-dir"]).arg(home.path("nomad"));
        let _nomad = Daemon::start(&mut agent, "node registration complete");
        let cable = |runner| {
            Cable::new(
                TcpListener::bind((format!("127.0.1{runner}.1"), port)).unwrap(),
                database.port(),
            )
        };
        let cluster =
            Cluster { repo, home, _nomad, cables: (0..RUNNERS).map(cable).collect(), database };

        // Nomad gives each runner its own way to the remote and to the database.
        (0..RUNNERS).for_each(|runner| symlink("remote.git", cluster.remote_of(runner)).unwrap());
        let index = "${NOMAD_ALLOC_INDEX}";
        let home = cluster.home.root().display();
        cluster.until(|| {
            cluster
                .home
                .run(
                    "nomad",
                    &format!("var put nomad/jobs/keelson PGPASSWORD={PASSWORD} HOME={home}"),
                )
                .code
                == Some(0)
        });
        cluster.nomad(&format!(
            "job run -detach -var repository=file://{} -var ledger=postgresql://keelson@127.0.1{index}.1:{port}/postgres \
             -var cpu=500 -var memory=1500 {}",
            cluster.remote_of(index).display(),
            project_root().join("deploy/keelson.nomad.hcl").display()
        ));
        cluster
    }

    fn assert_each_landed_once(&self) {
        let (remote, total) = (self.repo.beside("remote.git"), STAGES * TASKS_IN_A_STAGE);
        let tasks = self.repo.json("task list")["tasks"].take();
        let landed = tasks.as_array().unwrap().iter().filter(|it| it["state"] == "landed");
        let landed = Vec::from_iter(landed.map(|it| it["id"].as_str().unwrap()));
        let written = remote.git(
            "log --first-parent --diff-merges=first-parent --format= --name-only main -- *.txt",
        );
        let mut written =
            Vec::from_iter(written.split_whitespace().map(|it| it.trim_end_matches(".txt")));
        written.sort_by_key(|it| it.parse::<u32>().ok());
        assert_eq!((written, landed.len()), (landed.clone(), total));
        assert_eq!(remote.git("rev-list --first-parent --count main"), (total + 2).to_string());

        let (gated, tips) = (self.home.read("gated"), remote.git("rev-list --walk-reflogs main"));
        assert!(
            tips.lines().count() > STAGES && tips.lines().all(|tip| gated.contains(tip)),
            "{tips}"
        );

        // This clone has run no agent, and has every runner's logs and costs.
        let runner_of = |id: &&str| {
            let log = self.repo.json(&format!("task log {id}"))["agent_output"].take();
            log.as_str().unwrap().rsplit_once("runner ").unwrap().1[..1].to_owned()
        };
        assert_eq!(
            BTreeSet::from_iter(landed[..TASKS_IN_A_STAGE].iter().map(runner_of)).len(),
            RUNNERS
        );
        let bill = self.repo.json("cost --by task");
        assert_eq!(bill["groups"].as_array().unwrap().len(), total);
    }

    /// The runner that ran the last check.
    fn lander(&self) -> usize {
        self.home.read("gated").lines().last().unwrap()[..1].parse().unwrap()
    }

    fn remote_of(&self, runner: impl std::fmt::Display) -> std::path::PathBuf {
        self.repo.beside("").path(&format!("remote-{runner}.git"))
    }

    /// By runner.
    fn allocations(&self) -> Vec<Value> {
        let mut all: Vec<Value> =
            serde_json::from_str(&self.nomad("job allocs -json keelson")).unwrap();
        all.sort_by_key(|it| it["Name"].to_string());
        all
    }

    fn logs(&self) -> String {
        let log = |it: Value| {
            self.home.run("nomad", &format!("alloc logs -stderr -tail -n 25 {}", it["ID"])).output()
        };
        Vec::from_iter(self.allocations().into_iter().map(log)).join("\n")
    }

    #[track_caller]
    fn nomad(&self, arguments: &str) -> String {
        self.home.run("nomad", arguments).succeeds().stdout
    }

    /// Nomad and the runners give no sign of when that will be.
    #[track_caller]
    fn until(&self, holds: impl Fn() -> bool) {
        let started = Instant::now();
        while !holds() {
            assert!(started.elapsed() < 2 * DEADLINE, "it never came to hold:\n{}", self.logs());
            std::thread::park_timeout(std::time::Duration::from_millis(200));
        }
    }
}

impl Drop for Cluster {
    /// Nomad leaves its tasks running when it ends.
    fn drop(&mut self) {
        _ = self.home.command("nomad").args(["job", "stop", "-yes", "keelson"]).output();
        let (started, is_running) = (Instant::now(), |it: &Value| it["ClientStatus"] == "running");
        while self.allocations().iter().any(is_running) && started.elapsed() < DEADLINE {}
        _ = self.home.command("nomad").args(["system", "gc"]).output();
    }
}
