//! Following the base makes merge bases quick, and must change none.

use std::collections::BTreeSet;

use fastrand::Rng;
use keelson_workspace::{Base, CommitId, Repository};

use crate::support::Repo;

const COMMITS: usize = 150;
/// So many are made before anything is followed.
const UNSEEN: usize = 30;

#[test]
fn every_merge_base_is_one_of_gits_while_the_base_moves_merges_and_is_rewound() {
    (0..3).for_each(play);
}

#[test]
#[ignore = "long"]
fn soak_every_merge_base_is_one_of_gits() {
    (3..40).for_each(play);
}

fn play(seed: u64) {
    let (repo, mut rng) = (Repo::new("//- src/lib.rs crate\n"), Rng::with_seed(seed));
    let repository = Repository::discover(repo.root()).unwrap();
    let mut commits: Vec<CommitId> = vec![repo.git("rev-parse HEAD").parse().unwrap()];
    // Each commit's, itself included. The first head is the base.
    let (mut ancestors, mut heads) = (vec![BTreeSet::from([0])], [0; 5]);
    for new in 1..COMMITS {
        let (mover, other) = (
            if rng.bool() { 0 } else { rng.usize(..heads.len()) },
            heads[rng.usize(..heads.len())],
        );
        let parents = match rng.u8(..40) {
            0 => vec![rng.usize(..new)],
            1..10 if !ancestors[heads[mover]].contains(&other) => vec![heads[mover], other],
            _ => vec![heads[mover]],
        };
        let options = String::from_iter(parents.iter().map(|&it| format!("-p {} ", commits[it])));
        commits.push(
            repo.git(&format!("commit-tree {options}-m {new} HEAD^{{tree}}")).parse().unwrap(),
        );
        ancestors.push(parents.iter().flat_map(|&it| ancestors[it].clone()).chain([new]).collect());
        heads[mover] = new;
        if new < UNSEEN || rng.u8(..3) == 0 {
            continue;
        }
        repository.follow_base(&Base {
            name: "main".to_owned(),
            local: Some(commits[heads[0]]),
            upstream: None,
        });
        for (a, b) in
            heads.map(|it| (it, heads[0])).into_iter().chain([(rng.usize(..new), rng.usize(..new))])
        {
            let shared = &ancestors[a] & &ancestors[b];
            let found = repository.merge_base(commits[a], commits[b]);
            let found = commits.iter().position(|&it| Some(it) == found).unwrap();
            let newer = shared.iter().filter(|&&it| ancestors[it].contains(&found));
            assert_eq!(Vec::from_iter(newer), [&found], "seed {seed}: of {a} and {b}, after {new}");
        }
    }
}
