//! The swarm's status, with who waits on whom and where workers crowd.

use std::time::{Duration, SystemTime};

use keelson_model::{
    Timestamp, count, list,
    request::{Board, BreakStatus, Contested, QueueReport, QueueStatus, Wait},
};

use super::{swarm, table_with_heading};

/// Of each list, so that a board stays near one screen.
const MAX_ROWS: usize = 12;

pub(crate) fn board(board: &Board) -> String {
    let (to_do, waits): (Vec<_>, Vec<_>) = board.waits.iter().partition(|it| it.on == it.worker);
    let wait = |it: &&Wait| [it.worker.clone(), it.on.clone(), it.reason.clone()];
    let own_step = |it: &&Wait| [it.worker.clone(), it.reason.clone()];
    let in_flight = |it: &BreakStatus| {
        let sites = it.open.iter().map(|open| open.sites.len()).sum();
        [it.id.clone(), it.author.clone(), count(sites, "use")]
    };
    let crowd = |it: &Contested| [it.path.to_string(), list(&it.workers)];
    let parts = [
        Some(swarm::status(&board.status)),
        board.queues.scarcest.is_some().then(|| queues(&board.queues)),
        section(["WORKER", "WAITS FOR", ""], &waits, wait),
        section(["WORKER", "NEEDS"], &to_do, own_step),
        section(["BREAK", "AUTHOR", "TO UPDATE"], &board.breaks, in_flight),
        section(["FILE", "BEING CHANGED BY"], &board.contested, crowd),
        Some(format!("As of {}. Watching for changes.\n", time(board.status.now))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

pub(crate) fn queues(QueueReport { queues, scarcest }: &QueueReport) -> String {
    let row = |QueueStatus { name, waiting, oldest_seconds, trend, .. }: &QueueStatus| {
        let oldest = if *waiting == 0 {
            String::new()
        } else {
            Timestamp(oldest_seconds * 1000).distance_from(Timestamp(0))
        };
        [name.clone(), waiting.to_string(), oldest, format!("{trend:?}").to_lowercase()]
    };
    let verdict = match queues.iter().find(|it| Some(&it.name) == scarcest.as_ref()) {
        Some(QueueStatus { name, relief, .. }) => format!("Most work waits for {name}. {relief}"),
        None => "Nothing waits.".to_owned(),
    };
    format!(
        "{}\n{verdict}\n",
        table_with_heading(["QUEUE", "WAITING", "OLDEST", "TREND"], queues.iter().map(row))
    )
}

pub(crate) fn time(at: Timestamp) -> String {
    humantime::format_rfc3339_seconds(SystemTime::UNIX_EPOCH + Duration::from_millis(at.0))
        .to_string()
}

fn section<T, const N: usize>(
    heading: [&str; N],
    rows: &[T],
    cells: impl Fn(&T) -> [String; N],
) -> Option<String> {
    let mut table = table_with_heading(heading, rows.iter().take(MAX_ROWS).map(cells));
    if rows.len() > MAX_ROWS {
        table += &format!("and {} more; `--format json` lists them\n", rows.len() - MAX_ROWS);
    }
    (!rows.is_empty()).then_some(table)
}
