//! Opens a page in headless Chromium, and asks it a question in JavaScript.

use serde_json::Value;

use crate::support::{Checkout, Run};

const FLAGS: &[&str] = &[
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    // The page runs no script, so one that frames it does the asking.
    "--allow-file-access-from-files",
    "--dump-dom",
];

/// `script` is an expression over `page`, the document of the file `name` in `folder`.
pub(super) fn evaluate(folder: &Checkout, name: &str, script: &str) -> Value {
    folder.write(
        "probe.html",
        format!(
            "<!doctype html><meta charset=utf-8><output></output>
             <script>function ask(page) {{
                 document.querySelector('output').textContent = encodeURIComponent(JSON.stringify({script}));
             }}</script>
             <iframe width=1280 height=900 src='{name}' onload='ask(this.contentDocument)'></iframe>"
        ),
    );
    let program = std::env::var("CHROMIUM").unwrap_or_else(|_| "chromium".to_owned());
    let mut chromium = folder.command(&program);
    chromium.args(FLAGS).arg(format!("--user-data-dir={}", folder.path("profile").display()));
    // It refuses to start its sandbox as root.
    if folder.run("id", "-u").stdout.trim() == "0" {
        chromium.arg("--no-sandbox");
    }
    let run = Run::of(chromium.arg(folder.path("probe.html"))).succeeds();
    let answer = run.stdout.split_once("<output>").and_then(|(_, rest)| rest.split_once('<'));
    let json = percent_encoding::percent_decode_str(answer.unwrap_or_default().0);
    serde_json::from_str(&json.decode_utf8_lossy()).unwrap_or_else(|_| panic!("no answer: {run}"))
}
