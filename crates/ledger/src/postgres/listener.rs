//! Hears of other processes' commits, on a connection of its own.
//!
//! An announcement only says "read again", so a lost one costs time and never a row.

use std::{io, sync::Arc, thread, time::Duration};

use super::{LedgerUrl, connection::Connection, sql::Tables};
use crate::store::StoreError;

/// After this much silence the connection is tested, and the ledger and its clock are read again.
const HEARTBEAT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Returns whether anyone still cares.
pub(crate) type Wake = Arc<dyn Fn() -> bool + Send + Sync>;

/// It connects again as often as it must.
pub(super) fn start(url: LedgerUrl, tables: Tables, wake: Wake) -> io::Result<()> {
    let keep_listening = move || {
        let mut pause = FIRST_PAUSE;
        while listen(&url, &tables, &wake, &mut pause).is_err() && wake() {
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    };
    thread::Builder::new().name("ledger-listener".to_owned()).spawn(keep_listening).map(drop)
}

fn listen(
    url: &LedgerUrl,
    tables: &Tables,
    wake: &Wake,
    pause: &mut Duration,
) -> Result<(), StoreError> {
    let mut connection = Connection::open(url)?;
    // Saying it again does nothing, and so tests the connection.
    let subscribe = |connection: &Connection| {
        let statement = format!("LISTEN {}", tables.channel);
        connection.run(url.answer_timeout, async {
            Ok(connection.client.batch_execute(&statement).await?)
        })
    };
    subscribe(&connection)?;
    *pause = FIRST_PAUSE;
    // The first call covers whatever was written before we listened.
    while wake() {
        if !connection.await_notification(HEARTBEAT, |writer| writer != tables.writer) {
            subscribe(&connection)?;
        }
    }
    Ok(())
}
