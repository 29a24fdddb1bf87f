//! Which twin to keep, and how the other can reach it.

use super::{database, twins};
use crate::support::{Checkout, varint_reader};

#[track_caller]
fn assert_advises(checkout: &Checkout, expected: &str) {
    let help = twins(checkout).single().help.unwrap();
    assert!(help.contains(expected), "{help}");
}

#[test]
fn a_newcomer_is_never_kept_even_where_it_is_better_placed() {
    let repo = database();
    repo.write("wal/src/lib.rs", varint_reader("read_varint"));
    repo.commit("Read varints");
    let worker = repo.worktree("worker");
    worker.write("core/src/lib.rs", varint_reader("take_number"));
    assert_advises(&worker, "keep only `read_varint`: move it to `base`");
}

#[test]
fn the_one_with_more_users_is_kept() {
    for (used, unused) in [("a", "b"), ("b", "a")] {
        let repo = database();
        repo.write("wal/src/lib.rs", format!("mod a;\nmod b;\npub use {used}::read_{used};\n"));
        for module in [used, unused] {
            repo.write(&format!("wal/src/{module}.rs"), varint_reader(&format!("read_{module}")));
        }
        repo.commit("Read varints");
        assert_advises(&repo, &format!("and use it as `crate::{used}::read_{used}`"));
    }
}

#[test]
fn among_equals_the_older_is_kept() {
    for modules in [["a", "b"], ["b", "a"]] {
        let repo = database();
        for module in modules {
            repo.append("wal/src/lib.rs", &format!("mod {module};\n"));
            repo.write(&format!("wal/src/{module}.rs"), varint_reader(&format!("read_{module}")));
            repo.commit("Read varints");
        }
        assert_advises(&repo, &format!("keep only `read_{}`", modules[0]));
    }
}

#[test]
fn the_path_is_one_that_compiles() {
    let repo = database();
    repo.write("core/src/lib.rs", "mod codec { mod r#type; }\n");
    repo.write("core/src/codec/type.rs", varint_reader("read_varint"));
    repo.write("wal/src/lib.rs", varint_reader("take_number"));
    repo.commit("Read varints");
    assert_advises(&repo, "make `mod codec` and `mod r#type` public");
    assert_advises(&repo, "as `base::codec::r#type::read_varint`");
}

#[test]
fn a_twin_for_one_platform_is_not_kept() {
    for (gated, plain) in [("a", "b"), ("b", "a")] {
        let repo = database();
        repo.write("wal/src/lib.rs", format!("#[cfg(windows)]\nmod {gated};\nmod {plain};\n"));
        for module in [gated, plain] {
            repo.write(&format!("wal/src/{module}.rs"), varint_reader(&format!("read_{module}")));
        }
        repo.commit("Read varints");
        assert_advises(&repo, &format!("keep only `read_{plain}`"));
    }
}

#[test]
fn a_method_cannot_stand_in_for_that_of_another_type() {
    let repo = database();
    let method = varint_reader("read_varint").replace("(bytes", "(&self, bytes");
    for (path, owner) in [("core/src/lib.rs", "Reader"), ("wal/src/lib.rs", "Log")] {
        repo.write(path, format!("struct {owner};\nimpl {owner} {{\n{method}}}\n"));
    }
    assert_advises(&repo, "to a function in `base` that all of them call");
}
