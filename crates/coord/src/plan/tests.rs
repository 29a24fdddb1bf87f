//! Plans as people write them.

use super::read;
use crate::tasks::Link;

/// A line for each task, or the error.
fn outline(name: &str, text: &str) -> String {
    let tasks = match read(name, text) {
        Ok(tasks) => tasks,
        Err(error) => return error.message,
    };
    let link = |link: &Link| match link {
        Link::Draft(at) => tasks[*at].draft.title.clone(),
        Link::Task(id) => format!("#{id}"),
    };
    let describe = |task: &super::PlannedTask| {
        let draft = &task.draft;
        let fields = [
            ("under", Vec::from_iter(draft.parent.iter().map(link))),
            ("after", draft.after.iter().map(link).collect()),
            ("scope", task.scope.iter().map(|it| it.0.clone()).collect()),
            ("accept", draft.accept.clone()),
            ("brief", draft.brief.trim().lines().map(str::to_owned).collect()),
            ("done", Vec::from_iter(draft.is_done.then(|| "yes".to_owned()))),
        ];
        let set = fields.iter().filter(|(_, values)| !values.is_empty());
        draft.title.clone()
            + &String::from_iter(
                set.map(|(name, values)| format!(" [{name} {}]", values.join("|"))),
            )
    };
    Vec::from_iter(tasks.iter().map(describe)).join("\n")
}

#[test]
fn every_way_to_write_a_plan_gives_the_same_tasks() {
    let expected = "\
Storage
Read pages [under Storage] [scope pager|docs/{a,b}.md] [brief From the file.]
Write pages [under Storage] [after Read pages] [accept cargo test -p pager]
Log [after Storage]";
    let bullets = "\
- Storage
  - Read pages
    From the file.
    scope: pager, docs/{a,b}.md
  - Write pages
    after: Read pages
    accept: cargo test -p pager
- Log
  after: storage
";
    let numbered = "\
1. Storage
   1. Read pages

      From the file.

      - **Scope:** `pager`, `docs/{a,b}.md`
   2. Write pages
      - Depends on: 1
      - accept: `cargo test -p pager`
2) **Log**
   - After: Storage
";
    let headings = "\
Plan
====

Some words.

## 1. Storage ##

* [ ] Read pages
\tFrom the file.
\tscope: pager
\tscope: docs/{a,b}.md
* [ ] Write pages
\tafter: read pages
\taccept: cargo test -p pager

## Background

None.

## 2. Log

after: 1
";
    let markdown = [
        bullets.to_owned(),
        bullets.replace("- ", "- [ ] "),
        bullets.replace("- ", "+ "),
        format!("\u{feff}{}", bullets.replace('\n', "\r\n")),
        format!("---\ntitle: x\n---\n# A plan\n\nWords.\n\n## Tasks\n\n{bullets}"),
        numbered.to_owned(),
        headings.to_owned(),
    ];
    for text in markdown {
        assert_eq!(outline("plan.md", &text), expected, "{text}");
    }
    let toml = r#"
        [[task]]
        title = "Read pages"
        id = "read"
        parent = "Storage"
        brief = "From the file."
        scope = ["pager", "docs/{a,b}.md"]

        [[task]]
        title = "Storage"

        [[task.task]]
        title = "Write pages"
        after = "read"
        accept = "cargo test -p pager"

        [[task]]
        title = "Log"
        after = ["Storage"]
    "#;
    assert_eq!(outline("PLAN.TOML", &toml.replace('\n', "\r\n")), expected);
}

#[test]
fn code_and_quotations_are_brief_and_never_tasks_or_fields() {
    let text = "- One\n\n  ```\n  accept: rm -r .\n  - Two\n  ```\n\n  > - scope: x\n- [x] `a::b`: fix\n  after: #7\n";
    assert_eq!(
        outline("plan.md", text),
        "One [brief ```|accept: rm -r .|- Two|```||> - scope: x]\n`a::b`: fix [after #7] [done yes]"
    );
    assert_eq!(
        outline("plan.md", "# Plan\n\n## One\n\nWords.\n\n## Two\n"),
        "One [brief Words.]\nTwo"
    );
}

#[test]
fn numbered_tasks_and_lists_of_commands_are_read_as_they_are_meant() {
    let text =
        "## Task 1: One\naccept: `make`, and `make test`.\n## Task 2: Two\nBlocked by: Task 1\n";
    assert_eq!(outline("plan.md", text), "One [accept make|make test]\nTwo [after One]");
}

#[test]
fn a_fault_is_refused_with_its_line() {
    for (name, text, start) in [
        ("p.md", "# Only a title\n\nWords.\n", "p.md:1: it has no tasks"),
        ("p.md", "- A\n- B\n  after: C\n", "p.md:3: no task in the plan is called `C`"),
        ("p.md", "1. A\n2. B\n   after: 3\n", "p.md:3: no task in the plan is called `3`"),
        (
            "p.md",
            "- A\n- A\n- B\n  after: A\n",
            "p.md:4: `A` could be the task at line 1 or at line 2",
        ),
        (
            "p.md",
            "- A\n  scpoe: pager\n",
            "p.md:2: a task has no field `scpoe`; did you mean `scope`?",
        ),
        ("p.md", "- A\n- B\n  after: 1\n", "p.md:3: no task in the plan is called `1`"),
        (
            "p.toml",
            "[[task]]\ntitle = 'A'\nafter = 1\n",
            "p.toml:3: no task in the plan is called `1`",
        ),
        ("p.md", "1. A\n1. B\n1. C\n   after: 1\n", "p.md:4: `1` could be the task at line 1 or"),
        ("p.md", "- A\n  accept: `make` passes\n", "p.md:2: `accept` takes commands and no other"),
        (
            "p.md",
            "- A\n  accept: make \\\n    test\n",
            "p.md:2: an `accept` command must be on one line",
        ),
        (
            "p.md",
            "- A\n  accept: make\n    && make test\n",
            "p.md:3: an `accept` command must be on one",
        ),
        ("p.md", "- A\n- [-] B\n", "p.md:2: this item is struck out"),
        ("p.md", "- A\n- [ ] ~~B~~\n", "p.md:2: this item is struck out"),
        ("p.md", "- A\n  role: boss\n", "p.md:2: there is no role `boss`"),
        ("p.md", "- A\n  id: a\n- B\n  id: A\n", "p.md:4: the task at line 1 has the id `A` too"),
        ("p.md", "- A\n- scope: pager\n", "p.md:2: `scope:` belongs to no task"),
        ("p.md", "- A\n  rivals: many\n", "p.md:2: `rivals` must be a number"),
        (
            "p.toml",
            "[[task]]\ntitle = 'A'\nscopes = []\nx = 1\n",
            "p.toml:3: a task has no field `scopes`",
        ),
        ("p.toml", "[[task]]\ntitle = 'A\n", "p.toml:2: "),
        ("p.toml", "[[task]]\ntitle = 'A'\nparent = 'A'\n", "p.toml:1: its parents form a cycle"),
        ("p.toml", "[[tsak]]\ntitle = 'A'\n", "p.toml:1: a plan has no key `tsak`"),
    ] {
        let message = outline(name, text);
        assert!(message.starts_with(start), "{text}: {message}");
    }
}
