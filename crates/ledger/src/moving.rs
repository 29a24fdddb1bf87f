//! The two changes that a user makes to a whole ledger: moving it to a database, and migrating one.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Instant};

use keelson_coord::{LedgerState, merging};
use keelson_model::Error;
use serde_json::Value;

use crate::{
    Event, Location, Origin,
    replica::Replica,
    route::{LOCK_TIMEOUT, Route, explain},
    store::{Changes, Store, StoreError, latest_of_each},
};

pub struct Moved {
    pub address: String,
    /// What the file held, and where it is kept now. There is none if there was no file.
    pub file: Option<(Arc<LedgerState>, PathBuf)>,
}

/// Adds each row of the file that the database lacks, those of newer releases included, in one
/// transaction.
pub fn move_to_database(location: Location) -> Result<Moved, Error> {
    let location = Arc::new(location);
    let mut route = Route::new(location.clone());
    let (mut database, mut file) = (route.join()?, location.file());
    let address = database.address.clone();
    let at_source = |file: &mut dyn Store, error| explain(file, &location, error, "move");
    let at_target = |database: &mut dyn Store, error| explain(database, &location, error, "write");
    route.may_record().map_err(|error| at_source(&mut file, error))?;
    if !file.exists() {
        database.changes(None).map_err(|error| at_target(&mut database, error))?;
        route.record(&address)?;
        return Ok(Moved { address: address.to_string(), file: None });
    }

    // The file stays locked until the move is on record, so that no write can follow the copy.
    let (ours, own) = lock_and_read(&mut file).map_err(|error| at_source(&mut file, error))?;
    let (theirs, mut shared) =
        lock_and_read(&mut database).map_err(|error| at_target(&mut database, error))?;
    let present = theirs.rows.iter().filter(|row| row.json.is_some());
    let present: BTreeSet<_> = present.map(|row| (&row.kind, &row.key)).collect();
    let mut added = Changes { is_whole: false, clock: theirs.clock, ..ours };
    added.rows.retain(|row| !present.contains(&(&row.kind, &row.key)));
    shared.apply(&added).map_err(|error| at_source(&mut file, error))?;

    let mut merged = (*shared.state).clone();
    merging::merge(&mut merged, &own.state, shared.now())?;
    let rows = latest_of_each(added.rows.into_iter().chain(merged.take_changes()));
    let event = Event {
        origin: Origin::housekeeping("move"),
        at: shared.now(),
        sequence: 0,
        rows: rows.iter().map(|row| (row.kind.clone(), row.key.clone())).collect(),
        reply: Value::Null,
    };
    database.commit(&rows, &[event]).map_err(|error| at_target(&mut database, error))?;
    route.record(&address)?;
    let kept = file.retire().map_err(|error| at_source(&mut file, error.into()))?;
    Ok(Moved { address: address.to_string(), file: Some((own.state, kept)) })
}

/// Brings the ledger to this release's schema, in one transaction. Returns its name, and whether it
/// had an older one.
pub fn migrate(location: Location) -> Result<(String, bool), Error> {
    let mut route = Route::new(Arc::new(location));
    let migrated = route.store().and_then(|store| {
        let was_older = while_locked(|| store.migrate())?;
        Ok((store.name(), was_older))
    });
    route.roll_back();
    migrated.map_err(|failure| route.explain(failure, "migrate"))
}

fn lock_and_read(store: &mut dyn Store) -> Result<(Changes, Replica), StoreError> {
    while_locked(|| store.begin())?;
    let (changes, mut replica) = (store.changes(None)?, Replica::default());
    replica.apply(&changes)?;
    Ok((changes, replica))
}

/// Repeats `attempt` for as long as another process holds the lock, up to the timeout.
fn while_locked<T>(mut attempt: impl FnMut() -> Result<T, StoreError>) -> Result<T, StoreError> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(StoreError::Busy) if started.elapsed() < LOCK_TIMEOUT => {}
            outcome => return outcome,
        }
    }
}
