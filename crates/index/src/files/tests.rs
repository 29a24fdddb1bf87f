//! A base and a delta behave as the plain list of files does.

use std::{collections::BTreeMap, sync::Arc};

use fastrand::Rng;
use keelson_model::{ContentId, Edition};

use crate::{Content, File, FileId, Files, Summary};

#[test]
fn layers_change_no_answer() {
    let mut rng = Rng::with_seed(3);
    let versions = |at: usize| {
        let path = format!("{}/{at}.rs", ["a", "a/b", "c"][at % 3]);
        [(1, "fn f() {}"), (2, "mod m; #[decision(\"d\")] fn f() {}")].map(|(id, text)| {
            let summary = Arc::new(Summary::of(text, Edition::E2021).unwrap());
            Arc::new(File::new(
                path.as_str().into(),
                ContentId::Sha1([id; 20]),
                Content::Rust(summary),
            ))
        })
    };
    let pool: Vec<_> = (0..60).map(versions).collect();
    let mut held: BTreeMap<_, _> = (0..40).map(|at| (at, pool[at][0].clone())).collect();
    let (mut layered, mut shared) = (Files::default(), 0);
    for _ in 0..300 {
        let (earlier, at) = (layered.clone(), rng.usize(..pool.len()));
        let file = pool[at][rng.usize(..2)].clone();
        layered = if rng.bool() && earlier.iter().next().is_some() {
            held.insert(at, file.clone());
            earlier.with(vec![file])
        } else {
            held.remove(&at);
            earlier.sharing_base(held.values().cloned().collect())
        };
        shared += usize::from(Arc::ptr_eq(&earlier.0.base, &layered.0.base));

        let plain = Files::new(held.values().cloned().collect());
        let answers = |files: &Files| {
            let ids = |it: &mut dyn Iterator<Item = (FileId, &Arc<File>)>| {
                it.map(|(id, file)| (id, file.id, files[id].id)).collect::<Vec<_>>()
            };
            let lists =
                [ids(&mut files.iter()), ids(&mut files.notable()), ids(&mut files.below("a/b"))];
            let digests = (files.digests().layout, files.digests().outlines);
            (
                lists,
                digests,
                files.find(&pool[at][0].path),
                earlier.differences(files),
                earlier.unshared(files),
                earlier.is_same(files),
            )
        };
        assert_eq!(answers(&layered), answers(&plain));
    }
    assert!((100..300).contains(&shared), "{shared} of 300 steps kept their base");
}
