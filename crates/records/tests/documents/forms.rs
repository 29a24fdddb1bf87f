//! Statuses and successions, in each of the ways that people write them.

use keelson_records::{Document, Reference, Status};

#[track_caller]
fn check(status: Status, texts: &[&str]) {
    for text in texts {
        assert_eq!(Document::parse(text).lifecycle.status, status, "{text}");
    }
}

fn names(references: &[Reference]) -> Vec<&str> {
    references.iter().map(Reference::name).collect()
}

#[test]
fn every_position() {
    check(
        Status::Rejected,
        &[
            "---\nstatus: rejected\n---\n# T\n",
            "---\ntags: [Rejected]\n---\n# T\n",
            "# T\n\n## Context\n\nText.\n\n## Status\n\n**Declined** on 2020-01-02.\n",
            "# T\n\n## Status\n\n- Proposed 2020-01-01\n- Rejected 2020-01-02\n",
            "# T\n\n* Status: rejected\n* Date: 2020-01-02\n",
            "RFC: T\n======\n\n> Status: [Abandoned](https://example.com/1)\n",
            "## Summary\n\n> Status: Rejected\n",
            "# T\n\n**Date:** 2020-01-02 **Status:** REJECTED\n",
            "# T\n\n|Metadata|Value|\n|-|-|\n| **Status** | Rejected |\n",
            "---\ntitle: '[rejected] T'\n---\n",
            "# T\n\n![status](https://example.com/badge/status-rejected-red)\n",
            "# T\n\n## Status\n\nRejected in favour of ADR 11\n",
        ],
    );
    check(
        Status::Deprecated,
        &["- Start: 1\n\n## This RFC was approved, but later **withdrawn**\n"],
    );
    check(Status::Proposed, &["# T\n\nStatus: Last call\n", "# T\n\n## Status\n\nIn Review.\n"]);
}

#[test]
fn a_live_document_is_never_read_as_retired() {
    check(
        Status::Accepted,
        &[
            "# T\n\n## Status\n\nPartly superseded\n",
            "# T\n\n## Status\n\nAccepted\n\nAmended by [9. U](0009-u.md)\n",
            "# T\n\n## Status\n\nAccepted\n\nDeprecated functions stay until 2.0.\n",
            "# T\n\n|||\n|-|-|\n|Status|Approved|\n|Superseded by:|N/A|\n",
            "# T\n\nStatus: accepted\n\n## Options\n\nThis proposal was rejected.\n",
            "---\ntags: [Superseded]\n---\n## Status\n\nAccepted\n",
        ],
    );
    check(
        Status::None,
        &[
            "# T\n\n```yaml\nstatus: rejected\n```\n",
            "---\n# status: rejected\ntitle: T\n---\n",
            "# T\n\n- [Status](#status)\n\n## Status\n\n{Deprecated|Proposed|Accepted}\n",
            "# T\n\nStatus: proposed | rejected | accepted\n",
            "# T\n\n## Status\n\n> It may be marked \"deprecated\" or \"superseded\".\n",
            "# T\n\n## Status\n\n## Context\n\nRejected options follow.\n",
            "# T\n\nA full queue answers with status: rejected.\n",
            "# T\n\nFreed pages are:\n\n- Replaced by zeroes\n",
            "# T\n\nAn earlier [RFC](1.md) tried it. This RFC was rejected.\n",
            "# T\n\n**Note:** This RFC has been partially superseded by `unions`.\n",
            "# T\n\n## Ranges\n\nSuperseded by [ADR 33](0033-ranges.md).\n",
        ],
    );
}

#[test]
fn successors() {
    for (text, successor) in [
        ("# T\n\n## Status\n\nSuperceded by [2. U](0002-u.md)\n", "0002-u"),
        ("---\nstatus: superseded by ADR-0123\n---\n", "ADR-0123"),
        ("---\nsuperseded_by: 0007-u.md\n---\n", "0007-u"),
        ("# T\n\n## Status\n\nSuperseded by [ADR 7](/adr/7)\n", "ADR 7"),
        ("# T\n\n|||\n|-|-|\n|Superseded by|[U](../003-u/index.md)|\n", "003-u"),
        ("- A: 1\n\n## Summary\n\n*Note:* this RFC has been superseded by RFC 19.\n", "RFC 19"),
    ] {
        let lifecycle = Document::parse(text).lifecycle;
        assert_eq!(lifecycle.status, Status::Superseded, "{text}");
        assert_eq!(names(&lifecycle.successors), [successor]);
    }
}

#[test]
fn predecessors() {
    for (text, expected) in [
        ("# T\n\n## Status\n\nAccepted\n\nSupercedes [1. S](0001-s.md)\n", &["0001-s"][..]),
        ("# T\n\n## Links\n\n- Supersedes [s](s.md) and [r](r.md)\n", &["s", "r"]),
        ("# T\n\n**Replaces:** ADR-3\n", &["ADR-3"]),
        ("---\nsupersedes: [s, r]\n---\n", &["s", "r"]),
        ("---\nlinks:\n  - target: 4\n    kind: supersedes\n---\n", &["4"]),
        ("---\nsupersedes: null\n---\n", &[]),
        ("# T\n\nThis ADR in part supersedes [3](0003-s.md).\n", &[]),
    ] {
        assert_eq!(names(&Document::parse(text).lifecycle.predecessors), expected, "{text}");
    }
}

#[test]
fn titles_questions_and_headings() {
    let text =
        "---\ntitle: |\n  Page\n  size\ndecides: Page-Size?\n---\n## Over `flow`!\n## Over flow\n";
    let document = Document::parse(text);
    assert_eq!(document.title.as_deref(), Some("Page size"));
    assert_eq!(document.decides, ["page size"]);
    let headings: Vec<_> = document.headings.iter().map(|it| (&*it.anchor, it.line)).collect();
    assert_eq!(headings, [("over-flow", 6), ("over-flow-1", 7)]);
}

#[test]
fn an_options_status_is_not_the_documents() {
    let options =
        "## Options\n### Redis\n#### Status\naccepted\n### Kafka\n#### Status\nrejected\n";
    let status = |text: &str| Document::parse(&format!("# Queue\n{text}")).lifecycle.status;
    assert_eq!(status(options), Status::None);
    assert_eq!(status(&format!("{options}## Status\nProposed\n")), Status::Proposed);
    assert_eq!(status("## Summary\n### Status\nRejected\n"), Status::Rejected);
}
