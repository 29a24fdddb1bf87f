//! Joins a clone's own ledger to one that other clones share.

use keelson_model::{Error, ErrorCode, SiteMark, Timestamp};

use crate::{LedgerState, claims, freezes};

/// `shared` has every row of `own` that it lacked. This decides those that both held, or refuses.
pub fn merge(shared: &mut LedgerState, own: &LedgerState, now: Timestamp) -> Result<(), Error> {
    // Both ledgers count from 1, and an id that workers know must not come to mean another task.
    if own.tasks.iter().any(|(key, row)| shared.tasks.get(key) != Some(row))
        || own.questions.iter().any(|(key, row)| shared.questions.get(key) != Some(row))
    {
        let message = "nothing was moved, because both ledgers have tasks or questions, and their \
                       ids clash. Finish this clone's, then move its `ledger.sqlite` away and run \
                       `keelson ledger move` again";
        return Err(Error::new(ErrorCode::LedgersConflict, message));
    }
    let mut conflicts = Vec::new();
    for (key, claim) in own.claims.iter().filter(|(_, claim)| claim.is_live(now)) {
        for other in claims::obstacles_to(shared, claim, now) {
            let (worker, pattern, other) =
                (&claim.worker, &claim.pattern, claims::held(other, now));
            conflicts.push(format!("`{worker}` holds `{pattern}` here, but {other}"));
        }
        if shared.claims.get(key).is_some_and(|stored| stored.expires_at < claim.expires_at) {
            shared.claims.put(key, claim.clone());
        }
    }
    for freeze in own.live_freezes(now) {
        match shared.live_freeze(&freeze.path, now) {
            Some(held) if held.splitter != freeze.splitter => {
                let (splitter, other) = (&freeze.splitter, freezes::describe(held));
                conflicts.push(format!("`{splitter}` has a freeze here, but {other}"));
            }
            Some(_) => {}
            None => shared.freezes.put(&freeze.path, freeze.clone()),
        }
    }
    for (id, _) in own.notices.iter().filter(|(_, row)| row.acknowledged) {
        shared.notices.update(id, |row| row.acknowledged = true);
    }
    for (key, &mark) in own.sites.iter().filter(|&(_, &mark)| mark == SiteMark::Verified) {
        shared.sites.put(key, mark);
    }
    if conflicts.is_empty() {
        return Ok(());
    }
    let message = format!(
        "nothing was moved, because the two ledgers disagree:\n{}\nRelease or thaw one of each, and \
         run `keelson ledger move` again. For this clone's, unset KEELSON_LEDGER_URL meanwhile",
        conflicts.join("\n")
    );
    Err(Error::new(ErrorCode::LedgersConflict, message))
}
