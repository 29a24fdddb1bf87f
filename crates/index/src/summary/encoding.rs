//! A summary as bytes, for the cache. Only the build that wrote them can read them.

use postcard::ser_flavors::Flavor;

use super::Summary;

const USUAL_BYTES_PER_LINE: usize = 64;

/// Nearly every value is a few bytes, for each of which postcard's own vector calls `memcpy`.
struct Bytes(Vec<u8>);

impl Summary {
    pub fn encode(&self) -> Option<Vec<u8>> {
        let bytes = Vec::with_capacity(self.lines as usize * USUAL_BYTES_PER_LINE);
        postcard::serialize_with_flavor(self, Bytes(bytes)).ok()
    }

    pub fn decode(bytes: &[u8]) -> Option<Summary> {
        postcard::from_bytes(bytes).ok()
    }
}

impl Flavor for Bytes {
    type Output = Vec<u8>;

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<Vec<u8>> {
        Ok(self.0)
    }
}
