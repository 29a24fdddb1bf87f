//! The ledger does not grow for ever.

use std::time::Duration;

use keelson_ledger::Ledger;
use keelson_model::Timestamp;

use crate::{
    ledger::{read, write},
    support::{Repo, varint_reader},
};

const YEAR: Duration = Duration::from_hours(365 * 24);

fn make_old<'a>(times: impl Iterator<Item = &'a mut Timestamp>) {
    times.for_each(|it| it.0 -= YEAR.as_millis() as u64);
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
    let mut ledger = Ledger::open(&repo.path(".git/keelson"), None);
    let mut sites_after = |has_aged: bool| {
        write(&mut ledger, |state| make_old(state.breaks_used.values_mut().filter(|_| has_aged)));
        repo.check();
        let state = read(&mut ledger);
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
    let mut ledger = Ledger::open(&repo.path(".git/keelson"), None);
    let mut sightings_after = |have_aged: bool| {
        write(&mut ledger, |state| make_old(state.first_seen.values_mut().filter(|_| have_aged)));
        repo.check();
        read(&mut ledger).first_seen.len()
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
