//! Tells a client how far indexing has come.

use std::time::Duration;

use tokio::{sync::watch, time};
use tower_lsp_server::{Client, ls_types as lsp};

/// Fewer files than this are done before anyone could read a report.
const MIN_FILES: usize = 20;
const INTERVAL: Duration = Duration::from_millis(100);

pub(super) async fn report(client: Client, mut progress: watch::Receiver<(usize, usize)>) {
    let is_long = |&(done, total): &(usize, usize)| done < total && total >= MIN_FILES;
    for round in 0.. {
        let Ok(first) = progress.wait_for(is_long).await.map(|it| *it) else { return };
        let token = lsp::ProgressToken::String(format!("keelson/indexing/{round}"));
        if client.create_work_done_progress(token.clone()).await.is_err() {
            return;
        }
        let (message, percentage) = describe(first);
        let work = client.progress(token, "Indexing").with_message(message);
        let work = work.with_percentage(percentage).begin().await;
        loop {
            time::sleep(INTERVAL).await;
            let now = *progress.borrow();
            if !is_long(&now) {
                break;
            }
            let (message, percentage) = describe(now);
            work.report_with_message(message, percentage).await;
        }
        work.finish().await;
    }
}

fn describe((done, total): (usize, usize)) -> (String, u32) {
    (format!("{done}/{total}"), (done * 100 / total) as u32)
}
