//! Whether code can use an import without naming it, as a method call uses a trait.
//!
//! It matters only for code that no build compiles. The compiler answers for the rest.

/// The standard library's traits that have methods and are in no prelude, each with those methods.
const STANDARD: &str = "\
    Any type_id
    Borrow borrow
    BorrowMut borrow_mut
    BufRead consume fill_buf lines read_line read_until skip_until split
    BuildHasher build_hasher hash_one
    Error cause description source
    FromIterator from_iter
    FromStr from_str
    Future poll
    Hash hash hash_slice
    IsTerminal is_terminal
    RangeBounds contains end_bound start_bound
    Seek rewind seek seek_relative stream_position
    Termination report
    ToSocketAddrs to_socket_addrs
    TryFrom try_from
    TryInto try_into
    Wake wake wake_by_ref";

/// Standard traits with too many methods to list.
const BROAD: &str = "Allocator GlobalAlloc Hasher IntoFuture Read Write";

/// `is_mentioned` says whether the code has a name anywhere.
pub(super) fn may_be_used(path: &[String], is_mentioned: impl Fn(&str) -> bool) -> bool {
    let path: Vec<_> = path.iter().map(String::as_str).filter(|it| !it.is_empty()).collect();
    let is_capitalised = |name: &str| name.starts_with(char::is_uppercase);
    match path[..] {
        [.., "*"] => true,
        // A variant.
        [.., owner, _] if is_capitalised(owner) => false,
        ["std" | "core" | "alloc", module, .., name] if is_capitalised(name) => {
            let listed =
                STANDARD.lines().find_map(|it| it.trim().strip_prefix(name)?.strip_prefix(' '));
            match (listed, module) {
                (Some(methods), _) => methods.split(' ').any(is_mentioned),
                _ if BROAD.split(' ').any(|it| it == name) || name.ends_with("Ext") => true,
                (None, "fmt") => is_mentioned("fmt"),
                (None, "ops") => {
                    !name.starts_with("Range") && !matches!(name, "Bound" | "ControlFlow")
                }
                (None, "os" | "simd") => true,
                _ => false,
            }
        }
        [.., name] => is_capitalised(name),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_may_be_a_trait_with_a_mentioned_method_can_be_used_unnamed() {
        let may_be_used = |path: &str| {
            super::may_be_used(&Vec::from_iter(path.split("::").map(str::to_owned)), |it| {
                it == "seek"
            })
        };
        let used =
            ["std::io::Seek", "::std::io::Write", "std::os::unix::fs::MetadataExt", "rand::Rng"];
        let unused = ["std::str::FromStr", "std::sync::Mutex", "self::Token::Comma", "std::mem"];
        assert_eq!((used.map(may_be_used), unused.map(may_be_used)), ([true; 4], [false; 4]));
    }
}
