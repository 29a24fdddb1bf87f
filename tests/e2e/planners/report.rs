//! `report --html`, as text and in a browser.

use serde_json::json;

use super::{assert_holds, browser, churn};
use crate::support::{Repo, constants, varint_reader};

const WORKER: &str = "<i>storage</i>";
const REASON: &str = "Pages hold <b>ids</b> & </td>more";
const FILE: &str = "pager/src/<u title=\"x\">.rs";
const SOURCE: &str = "</pre><script>document.title = 1</script><img src=x>";

#[test]
fn names_and_source_are_escaped() {
    let repo = busy_repo();
    repo.served().keelson("report --html ../page.html").succeeds().says("page.html");
    let page = repo.read("../page.html");
    for markup in ["<i>", "<b>", "<u ", "<script", "<img"] {
        assert!(!page.contains(markup), "`{markup}` is in the page");
        assert_holds(&page, &markup.replace('<', "&lt;").replace('>', "&gt;"));
    }
}

#[test]
fn an_empty_folder_gets_a_page_and_a_bad_path_a_reason() {
    let folder = Repo::without_git("//- notes.md\n");
    folder.keelson("report --html page.html").succeeds();
    assert_holds(&folder.read("page.html"), "there is no history");
    folder.write("notes.md", "Mine");
    folder.keelson("report --html notes.md").exits(2).says("is not a Keelson report");
    for _ in 0..2 {
        folder.keelson("report --html page").succeeds();
    }
    folder.keelson("report --html missing/page.html").exits(2).says("cannot write");
}

#[test]
#[ignore = "needs Chromium, on the path or in CHROMIUM"]
fn chromium_draws_it() {
    let repo = busy_repo();
    repo.keelson("report --html ../page.html").succeeds();
    let seen = browser::evaluate(
        &repo.at(".."),
        "page.html",
        "(all => ({
            foreign: all('i, b, u, script, img, link, [src]').length,
            fetched: page.defaultView.performance.getEntriesByType('resource').length,
            overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
            tiles: Object.fromEntries(all('.tile').map(tile => {
                const rect = tile.querySelector('rect'), box = rect.getBoundingClientRect();
                const { fill, strokeWidth } = page.defaultView.getComputedStyle(rect);
                const path = tile.querySelector('title').textContent.split(':')[0];
                return [path, { area: box.width * box.height, fill, strokeWidth }];
            })),
            crates: all('.crate')
                .sort((a, b) => a.getBoundingClientRect().top - b.getBoundingClientRect().top)
                .map(it => [...it.querySelectorAll('text')].map(text => text.textContent)),
            broken: all('.edge.broken').length,
            sides: all('#twins pre').map(it => {
                const { top, left, right } = it.getBoundingClientRect();
                return { top, left, right, text: it.textContent };
            }),
            text: Object.fromEntries(all('section').map(it => [it.id, it.innerText])),
        }))(selector => [...page.querySelectorAll(selector)])",
    );
    assert!(seen["foreign"] == 0 && seen["fetched"] == 0, "{seen:#}");
    assert_eq!(seen["overflows"], false);

    let [quiet, hot, edited] =
        [FILE, "pager/src/hot.rs", "pager/src/lib.rs"].map(|it| &seen["tiles"][it]);
    let ratio = quiet["area"].as_f64().unwrap() / hot["area"].as_f64().unwrap();
    assert!((ratio - 3.0).abs() < 0.05, "300 lines against 100 are drawn as {ratio} to 1");
    assert_ne!(quiet["fill"], hot["fill"]);
    assert_ne!(quiet["strokeWidth"], edited["strokeWidth"]);

    assert_eq!(seen["crates"], json!([["wal", "1 open site"], ["pager", "page-ids"]]));
    assert_eq!(seen["broken"], 1);
    let text = |section: &str| seen["text"][section].as_str().unwrap();
    assert_holds(text("crates"), REASON);
    assert_holds(text("workers"), &format!("{WORKER} to land storage"));

    let [left, right] = [0, 1].map(|at| &seen["sides"][at]);
    assert!(left["top"] == right["top"] && left["right"].as_f64() <= right["left"].as_f64());
    assert_holds(left["text"].as_str().unwrap(), SOURCE);
    assert_holds(right["text"].as_str().unwrap(), SOURCE);
}

/// A break in flight, a twin in another worker's worktree, and markup wherever text can be.
fn busy_repo() -> Repo {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read() {}
        //- wal/src/lib.rs crate deps:pager
        pub fn replay() { pager::read() }
        ",
    );
    let twin = |name| varint_reader(name).replace("varint is truncated", SOURCE);
    repo.write(FILE, constants(300));
    repo.write("pager/src/hot.rs", constants(96));
    repo.commit("Grow");
    churn(&repo, &["pager/src/hot.rs"], 4);

    let storage = repo.worktree("storage").with_env("KEELSON_WORKER", WORKER);
    repo.worktree("log").keelson("claim wal").succeeds();
    repo.append("wal/src/lib.rs", &twin("read_varint"));
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    storage.append("pager/src/lib.rs", &twin("decode_varint"));
    storage.keelson(&format!("break declare page-ids --why '{REASON}'")).succeeds();
    repo
}
