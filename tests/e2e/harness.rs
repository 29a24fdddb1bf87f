//! What the other tests take on trust from `support`.

use crate::support::Repo;

#[test]
fn fixtures_with_equal_names_share_no_build() {
    let fixture = |body: &str| {
        format!(
            "
            //- crates/pager/src/lib.rs crate deps:keelson-macros
            pub fn size() -> u32 {{ {body} }}
            //- wal/src/lib.rs crate deps:pager
            pub use pager::size;
            "
        )
    };
    // The broken one is the older, so a shared fingerprint would call it fresh.
    let broken = Repo::new(&fixture("false"));
    let sound = Repo::new(&fixture("4096"));
    sound.cargo("build").succeeds();
    broken.cargo("build").fails().says("mismatched types").never_says("Compiling keelson-macros");
}
