//! What a path has held on the base is the same, whether the base was followed or is read afresh.

use std::collections::BTreeMap;

use fastrand::Rng;
use keelson_model::ContentId;
use keelson_workspace::{Base, BaseVersions, CommitId, Repository};

use crate::support::Repo;

const COMMITS: usize = 80;
/// Only so many of the base's last commits count.
const WINDOW: usize = 6;
/// The fork lacks the last.
const PATHS: [&str; 3] = ["a.md", "notes/b.md", "notes/new/c.md"];

type Files = BTreeMap<&'static str, ContentId>;

#[test]
fn a_followed_base_shows_the_versions_in_its_last_commits() {
    let (repo, mut rng) = (Repo::new("//- src/lib.rs crate\n"), Rng::with_seed(4));
    let repository = Repository::discover(repo.root()).unwrap();
    let commit = |files: &mut Files, path, text: Option<&str>| {
        if let Some(text) = text {
            repo.write(path, text);
            files.insert(path, repository.content_id(text.as_bytes()));
        } else if files.remove(path).is_some() {
            repo.remove(path);
        }
        repo.git("add -A");
        repo.git("commit -qm next --allow-empty");
        let tip: CommitId = repo.git("rev-parse HEAD").parse().unwrap();
        repository.follow_base(&Base { name: "main".to_owned(), local: Some(tip), upstream: None });
        tip
    };
    let mut fork = Files::new();
    commit(&mut fork, PATHS[0], Some("0"));
    let mut seen_tip = commit(&mut fork, PATHS[1], Some("0"));

    let (mut files, mut history) = (fork.clone(), Vec::new());
    let (mut followed, mut compared) = (BaseVersions::default(), 0);
    for _ in 0..COMMITS {
        let text = rng.choice([Some("0"), Some("1"), Some("2"), None]).unwrap();
        let tip = commit(&mut files, rng.choice(PATHS).unwrap(), text);
        history.push(files.clone());
        if rng.u8(..3) == 0 {
            continue;
        }
        let window = &history[history.len().saturating_sub(WINDOW)..];
        followed.follow(&repository.advance(seen_tip, tip).unwrap(), window.len());
        seen_tip = tip;
        for path in PATHS {
            let (original, expected) = (fork.get(path).copied(), held(path, &fork, window));
            for versions in [&mut followed, &mut BaseVersions::default()] {
                let found = versions.of(&path.into(), original, (tip, window.len()), &repository);
                assert_eq!(found, expected, "{path} after {} commits", history.len());
            }
            compared += expected.len();
        }
    }
    assert!(compared > COMMITS, "only {compared} versions were compared");
}

fn held(path: &str, fork: &Files, window: &[Files]) -> Vec<Option<ContentId>> {
    let original = fork.get(path).copied();
    let mut versions = Vec::from_iter(window.iter().map(|it| it.get(path).copied()));
    if original.is_some() && versions.last() == Some(&original) {
        return Vec::new();
    }
    versions.retain(|&it| it != original);
    versions.dedup();
    versions
}
