//! Items that do one job and share little text.

use keelson_model::Severity;

use super::{database, symbols, twins};

const LEVENSHTEIN: &str = "\
pub fn levenshtein(a: &str, b: &str) -> usize {
    let b: Vec<char> = b.chars().collect();
    let mut previous: Vec<usize> = (0..=b.len()).collect();
    for (i, ours) in a.chars().enumerate() {
        let mut current = vec![i + 1];
        for (j, theirs) in b.iter().enumerate() {
            let cost = usize::from(ours != *theirs);
            current.push((previous[j] + cost).min(previous[j + 1] + 1).min(current[j] + 1));
        }
        previous = current;
    }
    previous[b.len()]
}
";

const EDIT_DISTANCE: &str = "\
pub fn edit_distance(left: &str, right: &str) -> usize {
    let (left, right): (Vec<char>, Vec<char>) = (left.chars().collect(), right.chars().collect());
    let mut table = vec![vec![0; right.len() + 1]; left.len() + 1];
    for i in 0..=left.len() {
        for j in 0..=right.len() {
            table[i][j] = if i == 0 || j == 0 {
                i + j
            } else {
                let cost = if left[i - 1] == right[j - 1] { 0 } else { 1 };
                (table[i - 1][j - 1] + cost).min(table[i - 1][j] + 1).min(table[i][j - 1] + 1)
            };
        }
    }
    table[left.len()][right.len()]
}
";

const FORMAT_BYTES: &str = "\
pub fn format_bytes(bytes: u64) -> String {
    let units = [\"B\", \"KiB\", \"MiB\", \"GiB\"];
    let (mut size, mut unit) = (bytes as f64, 0);
    while size >= 1024.0 && unit < 3 {
        size /= 1024.0;
        unit += 1;
    }
    format!(\"{size:.1} {}\", units[unit])
}
";

const HUMAN_SIZE: &str = "\
fn human_size(len: u64) -> String {
    match len.checked_ilog(1024).unwrap_or(0) as usize {
        0 => format!(\"{len} B\"),
        power => format!(\"{} {}\", len >> (10 * power), [\"KiB\", \"MiB\", \"GiB\"][power - 1]),
    }
}
";

#[test]
fn one_algorithm_under_two_unrelated_names_is_told_to_its_second_writer() {
    let repo = database();
    repo.write("core/src/lib.rs", LEVENSHTEIN);
    repo.commit("Suggest names");
    repo.write("wal/src/lib.rs", EDIT_DISTANCE);
    assert_eq!(symbols(&twins(&repo).single()), ["edit_distance", "levenshtein"]);
}

#[test]
fn a_doubtful_match_is_told_to_its_writer_and_is_weak_once_it_has_landed() {
    let repo = database();
    repo.write("core/src/lib.rs", FORMAT_BYTES);
    repo.commit("Show sizes");
    let worker = repo.worktree("worker");
    worker.write("wal/src/lib.rs", HUMAN_SIZE);
    let finding = worker.findings("check --changed").single();
    assert_eq!(finding.message, "`human_size` may duplicate `format_bytes` in `core/src/lib.rs`");
    assert_eq!(finding.severity, Severity::Info);
    assert!(finding.help.unwrap().starts_with("if they do the same job, keep only `format_bytes`"));

    worker.commit("Show sizes again");
    repo.merge("worker");
    twins(&repo).assert_none();
    assert_eq!(repo.findings("duplicates --include-weak").single().id, finding.id);
}

#[test]
fn of_two_workers_only_the_later_hears_of_a_doubtful_match() {
    let repo = database();
    let (early, late) = (repo.worktree("early").served(), repo.worktree("late").served());
    early.write("pager/src/lib.rs", FORMAT_BYTES);
    twins(&early).assert_none();
    late.write("wal/src/lib.rs", HUMAN_SIZE);
    let message = twins(&late).single().message;
    assert!(message.ends_with("may duplicate `format_bytes`, which worker `early` is writing"));
    twins(&early).assert_none();
}

#[test]
fn a_type_is_found_under_another_name_by_its_members() {
    let repo = database();
    repo.write(
        "core/src/lib.rs",
        "pub struct RetryPolicy { max_attempts: u32, initial_backoff: Duration, \
         max_backoff: Duration, jitter: f64 }\n",
    );
    repo.commit("Retry");
    repo.write(
        "wal/src/lib.rs",
        "struct RetrySettings { max_attempts: u32, initial_backoff: Duration, jitter: f64, \
         max_backoff: Duration }\n\
         struct Frame { max_attempts: u32, page: u32, checksum: u64, bytes: Vec<u8> }\n",
    );
    assert_eq!(symbols(&twins(&repo).single()), ["RetrySettings", "RetryPolicy"]);
}

#[test]
fn calling_a_method_of_one_name_makes_no_wrapper_of_a_free_function() {
    let repo = database();
    repo.write(
        "core/src/lib.rs",
        "fn truncate(text: &str, limit: usize) -> String {
            text.chars().take(limit).chain(['…']).collect()
        }",
    );
    let objection = |call| {
        let body = format!("let mut it = String::from(text); {call}; it + \"…\"");
        repo.write("wal/src/lib.rs", format!("fn cut(text: &str, limit: usize) {{ {body} }}"));
        repo.json("compare core/src/lib.rs:1 wal/src/lib.rs:1")["pairs"][0]["objection"].clone()
    };
    assert!(objection("it.truncate(limit)").is_null());
    assert!(objection("String::truncate(&mut it, limit)").is_null());
    assert_eq!(objection("it = base::truncate(&it, limit)"), "one uses the other");
}

#[test]
fn a_waiver_stays_good_once_it_has_landed_and_hides_no_later_copy() {
    let repo = database();
    repo.write("core/src/lib.rs", FORMAT_BYTES);
    repo.write(
        "wal/src/lib.rs",
        format!("// keelson: allow(split-brain): logs round down\n{HUMAN_SIZE}"),
    );
    repo.check().assert_none();
    repo.commit("Show sizes");
    repo.check().assert_none();
    repo.write("pager/src/lib.rs", HUMAN_SIZE);
    assert!(repo.findings("check --changed").single().message.contains("in `wal/src/lib.rs`"));
}
