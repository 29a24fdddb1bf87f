//! The ledger does not grow for ever.

use std::time::Duration;

use keelson_coord::Table;
use keelson_model::Timestamp;

use crate::{
    ledger::{in_file, read, write},
    support::{Repo, varint_reader},
};

const YEAR: Duration = Duration::from_hours(365 * 24);

fn make_old(times: &mut Table<Timestamp>) {
    for (key, at) in times.clone().iter() {
        times.put(key, Timestamp(at.0 - YEAR.as_millis() as u64));
    }
}

#[test]
fn the_marks_on_a_breaks_sites_go_a_while_after_the_break() {
    let repo = Repo::new(
        "
        //- pager/src/lib.rs crate
        pub fn read() {}
        //- wal/src/lib.rs crate deps:pager
        pub fn replay() { pager::read() }
        ",
    );
    let (storage, log) = (repo.worktree("storage"), repo.worktree("log"));
    log.keelson("claim wal").succeeds();
    storage.replace("pager/src/lib.rs", "read()", "read(_page: u32)");
    storage.keelson("break declare pages --why 'Reads take a page'").succeeds();
    let ledger = in_file(&repo.path(".git/keelson"));
    let sites_after = |has_aged: bool| {
        if has_aged {
            write(&ledger, |state| make_old(&mut state.breaks_used));
        }
        repo.check();
        let state = read(&ledger);
        assert_eq!(state.breaks_used.len(), state.sites.len());
        state.sites.len()
    };
    assert_eq!(sites_after(true), 1, "the break is open");
    repo.remove_worktree(&storage);
    assert_eq!(sites_after(false), 1, "the break may come back");
    assert_eq!(sites_after(true), 0);
}

#[test]
fn the_sighting_of_a_twin_goes_with_its_worktree_or_a_while_after_the_twin() {
    let repo = Repo::new("//- src/lib.rs crate");
    let workers = ["first", "second", "third"].map(|name| repo.worktree(name));
    for (at, worker) in workers.iter().enumerate() {
        worker.write(&format!("src/m{at}.rs"), varint_reader(&format!("read_{at}")));
    }
    let ledger = in_file(&repo.path(".git/keelson"));
    let sightings_after = |have_aged: bool| {
        if have_aged {
            write(&ledger, |state| make_old(&mut state.first_seen));
        }
        repo.check();
        read(&ledger).first_seen.len()
    };
    // Each twin is kept by its place and by its shape.
    assert_eq!(sightings_after(false), 6);
    repo.remove_worktree(&workers[2]);
    assert_eq!(sightings_after(false), 4);
    workers[1].git("stash --include-untracked");
    assert_eq!(sightings_after(false), 4, "the twin may come back");
    workers[1].git("stash pop");
    assert_eq!(sightings_after(true), 4, "they are still twins");
    workers[1].remove("src/m1.rs");
    assert_eq!(sightings_after(false), 0);
}
