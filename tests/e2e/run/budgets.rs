//! No run is unlimited, and an unknown price is never zero.

use serde_json::{Value, json};

use super::{add, outcomes, workspace};

/// A dollar, or 100,000 tokens, at a time, until it finds that it has been stopped before.
const SPENDER: &str = "[ -e $KEELSON_TASK.txt ] && exec keelson task done
    echo > $KEELSON_TASK.txt; while keelson usage add --model $MODEL --input 0 --output 100000; do :; done";

#[test]
fn a_budget_is_overshot_by_at_most_one_report_for_each_agent_and_the_next_run_carries_on() {
    let repo = workspace("", SPENDER).with_env("MODEL", "m");
    add(&repo, &["A", "B", "C", "D"]);
    let summary = repo.keelson("--format json run --jobs 3 --budget 30").exits(1).json();
    let spent = summary["total_usd"].as_f64().unwrap();
    assert!(summary["ended_by"] == "budget" && (30.0..=33.0).contains(&spent), "{summary}");
    assert_eq!(outcomes(&repo), ["open 0"; 4]);

    repo.keelson("run --jobs 1")
        .exits(1)
        .says("The budget of $20.00 is spent")
        .says("Cost: $20.00");
    assert_eq!(repo.git("ls-files '*.txt'"), "1.txt\n2.txt\n3.txt");
}

#[test]
fn tokens_with_no_price_are_counted_and_their_cost_is_unknown() {
    let repo = workspace("", SPENDER).with_env("MODEL", "homemade");
    add(&repo, &["A"]);
    let summary = repo.keelson("--format json run --budget-tokens 250000").exits(1).json();
    assert_eq!((&summary["tokens"], &summary["total_usd"]), (&json!(300_000), &Value::Null));
    assert_eq!(repo.json("cost")["total_usd"], Value::Null);
    repo.keelson("cost --by model").says("unknown").never_says("Cost: $");
}

#[test]
fn a_subtree_stops_at_its_own_budget_and_other_tasks_go_on() {
    let repo =
        workspace("", &format!("[ $KEELSON_TASK = 3 ] && exec keelson task done\n{SPENDER}"))
            .with_env("MODEL", "m");
    repo.beside("").write("plan.md", "- Part\n  budget: $2.50\n  - A\n- B\n");
    repo.keelson("task import ../plan.md").succeeds();
    repo.keelson("run").exits(1).says("task 1 has spent its budget of $2.50").says("Cost: $3.00");
    assert_eq!(outcomes(&repo), ["failed 0", "failed 0", "done 1"]);
    repo.keelson("task retry 1").succeeds();
    repo.keelson("task retry 2").succeeds();
    repo.keelson("run").succeeds().says("Landed: 1 task");
}
