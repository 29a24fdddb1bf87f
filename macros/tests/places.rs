//! A link on every kind of item, and beside other macros. Each item still does what it did.

#![deny(warnings)]

use keelson_macros::{decision, decision as follows, decision_link};

decision_link!("transparent-links");

#[decision("transparent-links")]
extern crate alloc;

#[decision("transparent-links")]
use alloc::vec::Vec;

#[decision("transparent-links")]
#[derive(Debug, Clone, PartialEq)]
#[follows("seal-format#decision", rev = 2)]
#[cfg_attr(test, keelson_macros::decision("seal-format", rev = 2))]
struct Page<T = u8>(Vec<T>);

#[derive(Clone, Copy)]
#[decision("transparent-links")]
enum Kind {
    Leaf = 7,
}

#[decision("transparent-links")]
union Word {
    _whole: u16,
}

#[decision("transparent-links")]
type Bytes = Page<u8>;

#[decision("transparent-links")]
const SIZES: &[fn() -> usize] = &[|| 4096, one::<1>];

#[decision("transparent-links")]
static NAME: Option<&(dyn Fn() -> &'static str + Sync)> = Some(&|| "page");

#[decision("transparent-links")]
const fn one<const N: usize>() -> usize {
    #![allow(clippy::let_and_return)]
    decision_link!("transparent-links");
    let one = N;
    one
}

#[decision("transparent-links")]
trait Store {
    #[decision("transparent-links")]
    const SIZE: usize;
    #[decision("transparent-links")]
    type Item;
    #[decision("transparent-links")]
    fn first(&self) -> Self::Item;
    #[decision("transparent-links")]
    fn size(&self) -> usize {
        Self::SIZE
    }
}

#[decision("transparent-links")]
impl Store for Bytes {
    #[decision("transparent-links")]
    const SIZE: usize = 8;
    #[decision("transparent-links")]
    type Item = u8;
    #[decision("transparent-links")]
    fn first(&self) -> u8 {
        self.0[0]
    }
}

#[decision("transparent-links")]
mod inline {
    #![allow(clippy::all)]
    pub(crate) const TWO: u8 = 2;
}

#[decision("transparent-links")]
macro_rules! linked {
    ($id:literal, $visibility:vis $name:ident -> $type:ty $body:block) => {
        #[decision($id)]
        $visibility fn $name() -> $type $body
    };
}

linked!("transparent-links", pub(crate) three -> u8 { 3 });

#[decision("transparent-links")]
#[async_trait::async_trait]
trait Remote {
    #[decision("transparent-links")]
    async fn fetch(&self) -> u8;
}

#[async_trait::async_trait]
#[decision("transparent-links")]
impl Remote for Bytes {
    #[decision("transparent-links")]
    async fn fetch(&self) -> u8 {
        self.first()
    }
}

#[decision("transparent-links")]
#[tokio::main(flavor = "current_thread")]
#[decision("seal-format", rev = 2)]
async fn fetch(remote: &dyn Remote) -> u8 {
    remote.fetch().await
}

#[decision("transparent-links")]
#[test]
#[decision("seal-format", rev = 2)]
fn linked_items_behave_as_they_would_unlinked() {
    let page = Page(vec![5]);
    assert_eq!((page.clone().first(), page.size(), fetch(&page)), (5, 8, 5));
    assert_eq!((SIZES[0](), SIZES[1](), NAME.map(|name| name())), (4096, 1, Some("page")));
    assert_eq!((Kind::Leaf as u8, size_of::<Word>(), inline::TWO, three()), (7, 2, 2, 3));
}
