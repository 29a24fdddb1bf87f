//! `keelson queues`, and whom the dashboard answers. `tests/dashboard` drives the page itself.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use serde_json::{Value, json};

use crate::support::{Checkout, Repo};

struct Dashboard {
    process: Child,
    host: String,
    token: String,
}

impl Dashboard {
    fn start(repo: &Checkout) -> Dashboard {
        let mut process = repo
            .keelson_command("dashboard")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) =
            line.strip_prefix("http://").and_then(|it| it.split_once("/?token=")).unwrap();
        Dashboard { process, host: host.to_owned(), token: token.to_owned() }
    }

    /// Returns the status and the body. HOST and TOKEN stand for its own.
    fn ask(&self, start: &str, headers: &str, body: &str) -> (u16, String) {
        let request =
            format!("{start} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream
            .write_all(request.replace("HOST", &self.host).replace("TOKEN", &self.token).as_bytes())
            .unwrap();
        let response = std::io::read_to_string(stream).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.to_owned())
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
fn a_request_with_no_token_or_from_elsewhere_changes_and_reveals_nothing() {
    let repo = Repo::new("//- src/lib.rs crate");
    repo.keelson("task add CONFIDENTIAL").succeeds();
    let (dashboard, own) = (Dashboard::start(&repo), "Host: HOST\r\nOrigin: http://HOST\r\n");
    assert!(dashboard.host.starts_with("127.0.0.1:") && dashboard.token.len() == 32);
    let strangers = [
        ("", own, 401),
        ("?token=", own, 401),
        ("?token=TOKEN0", own, 401),
        ("?token=TOKEN", "Host: example.com\r\nOrigin: http://example.com\r\n", 403),
        ("?token=TOKEN", "Host: HOST.example.com\r\n", 403),
        ("?token=TOKEN", "Host: HOST\r\nHost: example.com\r\n", 403),
        ("?token=TOKEN", "Host: HOST\r\nOrigin: http://127.0.0.1:1\r\n", 403),
        ("?token=TOKEN", "Host: HOST\r\nOrigin: null\r\n", 403),
        ("?token=TOKEN", "", 403),
    ];
    for (query, headers, expected) in strangers {
        for start in [
            "GET /",
            "GET /tasks/1",
            "GET /api/state",
            "GET /page.js",
            "GET /absent",
            "POST /api/add",
        ] {
            let (status, body) =
                dashboard.ask(&format!("{start}{query}"), headers, "title=Planted");
            assert!(
                status == expected
                    && !body.contains("CONFIDENTIAL")
                    && !body.contains(&dashboard.token),
                "{start}{query} {headers}: {status} {body}"
            );
        }
    }
    assert_eq!(
        dashboard.ask("POST /api/add?token=TOKEN", "Host: HOST\r\n", "title=Planted").0,
        403
    );
    assert_eq!(dashboard.ask("GET /api/add?token=TOKEN&title=Planted", own, "").0, 404);
    assert_eq!(dashboard.ask("POST /api/add?token=TOKEN", own, "title=Wanted").0, 200);
    let state: Value =
        serde_json::from_str(&dashboard.ask("GET /api/state?token=TOKEN", "Host: HOST\r\n", "").1)
            .unwrap();
    assert_eq!(
        Vec::from_iter(state["tasks"].as_array().unwrap().iter().map(|it| &it["title"])),
        ["CONFIDENTIAL", "Wanted"]
    );
}

#[test]
fn the_longest_queue_is_the_scarcest() {
    let repo =
        Repo::new("//- src/lib.rs crate\n//- keelson.toml\n[land]\ngate = []\napprove = true");
    let lengths = || {
        let report = repo.json("queues");
        json!([
            Vec::from_iter(report["queues"].as_array().unwrap().iter().map(|it| &it["waiting"])),
            report["scarcest"]
        ])
    };
    assert_eq!(lengths(), json!([[0, 0, 0], null]));
    for task in ["A", "B", "C --after 1"] {
        repo.keelson(&format!("task add {task}")).succeeds();
    }
    assert_eq!(lengths(), json!([[2, 0, 0], "execution"]));
    let worker = repo.worktree("worker");
    worker.keelson("task take 1").succeeds();
    worker.write("a.txt", "a");
    worker.commit("Work");
    worker.keelson("task done").succeeds();
    repo.keelson("ask 'How wide?'").succeeds();
    assert_eq!(lengths(), json!([[1, 0, 2], "decision"]));

    // Approved, it waits only for a file in its way.
    repo.write("a.txt", "mine");
    repo.keelson("land --approve worker").exits(1);
    assert_eq!(lengths()[0], json!([1, 1, 1]));
    repo.keelson("task redirect 1 'Name it b.txt'").succeeds();
    assert_eq!(lengths()[0], json!([1, 0, 1]));
    worker.keelson("inbox").says("Name it b.txt");
    worker.keelson("task show").says("State: running");
}
