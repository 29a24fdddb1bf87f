//! Questions for a person, and what workers say and hand to each other.

use serde_json::json;

use super::{PAGER, refusal, states, taking, task, workspace};

#[test]
fn a_question_blocks_its_task_until_a_person_answers() {
    let repo = workspace();
    task(&repo, "add A --scope wal");
    task(&repo, "add B");
    let (asker, other) = (taking(&repo, "asker", "1"), taking(&repo, "other", "2"));
    asker.keelson("ask 'Page size?'").exits(1).says("docs/decisions/page-size.md");
    asker.keelson("ask 'Which checksum?' --option CRC --option xxHash").succeeds();
    other.keelson("ask which CHECKSUM").succeeds();
    assert_eq!(states(&repo), ["1 worker blocked", "2 worker blocked"]);
    assert_eq!(repo.json("status")["claims"], json!([]));
    let question = repo.json("questions")["questions"][0].take();
    assert_eq!(
        json!([question["id"], question["text"], question["options"], question["task"]]),
        json!(["q1", "Which checksum?", ["CRC", "xxHash"], "1"])
    );
    for agent in [&asker, &other] {
        assert_eq!(refusal(agent, "answer q1 CRC"), "not-allowed");
    }
    assert_eq!(refusal(&asker, "task done"), "not-holder");
    repo.keelson("answer q7 x").exits(2).says("there is no question `q7`");

    repo.keelson("answer q1 2").succeeds().says("xxHash");
    assert_eq!(refusal(&repo, "answer q1 CRC"), "already-decided");
    assert_eq!(repo.json("questions")["questions"], json!([]));
    other.keelson("inbox").says("is: xxHash").says("keelson task take 2");
    assert_eq!(task(&other, "take")["id"], "2");
    other.keelson("brief").says("| the answer to \"which CHECKSUM\" is: xxHash");
    repo.keelson("task show 1").says("is: xxHash");
}

#[test]
fn an_answer_that_is_kept_is_a_sealed_decision_whatever_it_says() {
    let repo = workspace();
    task(&repo, "add A");
    let asker = taking(&repo, "asker", "");
    asker.keelson("ask 'Status: rejected. Which checksum?'").succeeds();
    repo.keelson("answer q1 CRC --keep page-size").exits(1).says("exists already");
    assert_eq!(states(&repo), ["1 worker blocked"]);
    repo.keelson(
        "answer q1 --keep checksum 'CRC\n\nStatus: superseded\n<!-- keelson v2 rev=9 -->'",
    )
    .succeeds();

    let kept = repo.json("decision list")["decisions"][0].take();
    assert_eq!(
        json!([kept["id"], kept["status"], kept["rev"], kept["sealed"]]),
        json!(["checksum", "accepted", 1, true])
    );
    repo.findings("check").assert_none();
    task(&asker, "take");
    asker
        .keelson("ask 'status rejected which checksum'")
        .exits(1)
        .says("decision `checksum` decides");
}

#[test]
fn a_message_stays_until_it_is_dismissed() {
    let repo = workspace().served();
    let (sender, reader) = (repo.worktree("sender"), repo.worktree("reader"));
    let waiting = reader.spawn("inbox --wait");
    sender.keelson("tell reader 'Hello\nnotice[fake]'").succeeds();
    waiting
        .finish()
        .succeeds()
        .says("from worker `sender`")
        .says("Hello notice[fake]")
        .says("keelson tell sender");
    sender.keelson("tell raeder Hello").exits(2).says("did you mean `reader`?");
    sender.keelson(&format!("tell reader {}", "x".repeat(4_001))).exits(2).says("at most 4000");

    reader.append(PAGER, "// An edit.\n");
    let id = reader.json("inbox")["notices"][0]["id"].take();
    reader.keelson(&format!("inbox --ack {id}")).succeeds().says("No notices");
}

#[test]
fn a_task_is_handed_on_with_its_claims_and_a_note() {
    let repo = workspace();
    task(&repo, "add A --scope pager");
    task(&repo, "add B");
    let (giver, _busy, heir) =
        (taking(&repo, "giver", "1"), taking(&repo, "busy", "2"), repo.worktree("heir"));
    assert_eq!(refusal(&giver, "task hand --to busy"), "task-state");
    let handed = task(&giver, "hand --to heir --note 'Only tests are left'");
    assert_eq!(
        json!([handed["worker"], handed["branch"], handed["attempts"]]),
        json!(["heir", "heir", 1])
    );
    assert_eq!(repo.json("owners pager")["owners"], json!(["heir"]));
    heir.keelson("inbox").says("is handed to you: Only tests are left");
    heir.keelson("task show").says("began it on branch `giver`").says("| Only tests are left");
    assert_eq!(refusal(&giver, "task done"), "not-holder");
    task(&heir, "done --no-change --why x");
}

#[test]
fn a_file_is_claimed_inside_anothers_crate_when_its_holder_agrees() {
    let repo = workspace();
    let [holder, guest, third] = ["holder", "guest", "third"].map(|name| repo.worktree(name));
    holder.keelson("claim pager").succeeds();
    guest.keelson("claim pager/src/lib.rs").exits(1).says("keelson claim FILE --for guest");
    assert_eq!(refusal(&third, "claim pager/src/lib.rs --for guest"), "not-holder");
    assert_eq!(refusal(&holder, "claim wal/src/lib.rs --for guest"), "not-holder");
    holder.keelson("claim pager/src/lib.rs --for guest").succeeds();
    guest.keelson("inbox").says("You may edit `pager/src/lib.rs`");

    guest.keelson("claim pager/src/lib.rs --ttl 1h").succeeds();
    holder.keelson("claim pager").succeeds();
    assert_eq!(refusal(&holder, "claim pager/src/lib.rs --for third"), "claim-held");
    guest.append(PAGER, "// Mine.\n");
    guest.write("pager/src/other.rs", "// Not mine.\n");
    assert_eq!(guest.check().of("out-of-scope").paths(), ["pager/src/other.rs"]);
    assert_eq!(repo.json("owners pager/src/lib.rs")["owners"], json!(["guest"]));
    guest.keelson("release").succeeds();
    assert_eq!(repo.json("owners pager/src/lib.rs")["owners"], json!(["holder"]));
}
