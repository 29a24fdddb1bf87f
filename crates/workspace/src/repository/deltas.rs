//! Keeps unpacked objects, for a reader that goes through many versions of the same ones.
//!
//! A pack stores a tree as a delta on its next version. Without this, each read would replay the
//! whole chain.

use gix::{objs::Kind, odb::pack::cache::DecodeEntry};
use rustc_hash::FxHashMap;

/// How much it may hold before it starts afresh.
const MAX_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct DeltaBases {
    /// By pack and offset, each with its packed size.
    objects: FxHashMap<(u32, u64), (Vec<u8>, Kind, usize)>,
    bytes: usize,
}

impl DecodeEntry for DeltaBases {
    fn put(&mut self, pack: u32, offset: u64, data: &[u8], kind: Kind, packed_size: usize) {
        if self.bytes > MAX_BYTES {
            *self = DeltaBases::default();
        }
        self.bytes += data.len();
        self.objects.insert((pack, offset), (data.to_vec(), kind, packed_size));
    }

    fn get(&mut self, pack: u32, offset: u64, out: &mut Vec<u8>) -> Option<(Kind, usize)> {
        let (data, kind, packed_size) = self.objects.get(&(pack, offset))?;
        out.clone_from(data);
        Some((*kind, *packed_size))
    }
}
