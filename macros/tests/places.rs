//! A link on every kind of item, and beside other macros. Each item still does what it did.

#![deny(warnings)]

use keelson_macros::{decision, decision as follows, decision_link};

decision_link!("macro-without-syn");

#[decision("macro-without-syn")]
extern crate alloc;

#[decision("macro-without-syn")]
use alloc::vec::Vec;

#[decision("macro-without-syn")]
#[derive(Debug, Clone, PartialEq)]
#[follows("seal-format#decision")]
#[cfg_attr(test, keelson_macros::decision("seal-format"))]
struct Page<T = u8>(Vec<T>);

#[derive(Clone, Copy)]
#[decision("macro-without-syn")]
enum Kind {
    Leaf = 7,
}

#[decision("macro-without-syn")]
union Word {
    _whole: u16,
}

#[decision("macro-without-syn")]
type Bytes = Page<u8>;

#[decision("macro-without-syn")]
const SIZES: &[fn() -> usize] = &[|| 4096, one::<1>];

#[decision("macro-without-syn")]
static NAME: Option<&(dyn Fn() -> &'static str + Sync)> = Some(&|| "page");

#[decision("macro-without-syn")]
const fn one<const N: usize>() -> usize {
    #![allow(clippy::let_and_return)]
    decision_link!("macro-without-syn");
    let one = N;
    one
}

#[decision("macro-without-syn")]
trait Store {
    #[decision("macro-without-syn")]
    const SIZE: usize;
    #[decision("macro-without-syn")]
    type Item;
    #[decision("macro-without-syn")]
    fn first(&self) -> Self::Item;
    #[decision("macro-without-syn")]
    fn size(&self) -> usize {
        Self::SIZE
    }
}

#[decision("macro-without-syn")]
impl Store for Bytes {
    #[decision("macro-without-syn")]
    const SIZE: usize = 8;
    #[decision("macro-without-syn")]
    type Item = u8;
    #[decision("macro-without-syn")]
    fn first(&self) -> u8 {
        self.0[0]
    }
}

#[decision("macro-without-syn")]
mod inline {
    #![allow(clippy::all)]
    pub(crate) const TWO: u8 = 2;
}

#[decision("macro-without-syn")]
macro_rules! linked {
    ($id:literal, $visibility:vis $name:ident -> $type:ty $body:block) => {
        #[decision($id)]
        $visibility fn $name() -> $type $body
    };
}

linked!("macro-without-syn", pub(crate) three -> u8 { 3 });

#[decision("macro-without-syn")]
#[async_trait::async_trait]
trait Remote {
    #[decision("macro-without-syn")]
    async fn fetch(&self) -> u8;
}

#[async_trait::async_trait]
#[decision("macro-without-syn")]
impl Remote for Bytes {
    #[decision("macro-without-syn")]
    async fn fetch(&self) -> u8 {
        self.first()
    }
}

#[decision("macro-without-syn")]
#[tokio::main(flavor = "current_thread")]
#[decision("seal-format")]
async fn fetch(remote: &dyn Remote) -> u8 {
    remote.fetch().await
}

#[decision("macro-without-syn")]
#[test]
#[decision("seal-format")]
fn linked_items_behave_as_they_would_unlinked() {
    let page = Page(vec![5]);
    assert_eq!((page.clone().first(), page.size(), fetch(&page)), (5, 8, 5));
    assert_eq!((SIZES[0](), SIZES[1](), NAME.map(|name| name())), (4096, 1, Some("page")));
    assert_eq!((Kind::Leaf as u8, size_of::<Word>(), inline::TWO, three()), (7, 2, 2, 3));
}
