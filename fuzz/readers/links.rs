//! The arguments of `#[decision]` and `#[breaking]` are refused, or name one file's stem.

use std::path::{Component, Path};

use keelson_records::{BreakMark, Link};

pub(crate) fn read(text: &str) {
    if let Ok(link) = Link::parse(text) {
        assert_is_a_stem(&link.id);
        // `ack` and the quick fixes write a link back.
        assert_eq!(Link::parse(&link.to_string()).ok(), Some(link));
    }
    if let Ok(mark) = BreakMark::parse(text) {
        assert_is_a_stem(&mark.id);
    }
}

fn assert_is_a_stem(id: &str) {
    let parts: Vec<_> = Path::new(id).components().collect();
    assert_eq!(parts, [Component::Normal(id.as_ref())]);
}
