//! Rust text that gives findings.

use std::fmt::Write;

/// A function that is long and distinctive enough for a copy to be a twin.
pub(crate) fn varint_reader(name: &str) -> String {
    super::dedent(&format!(
        "
        pub fn {name}(bytes: &[u8]) -> Result<(u64, usize), String> {{
            let mut value = 0u64;
            let mut shift = 0u32;
            for (index, byte) in bytes.iter().enumerate() {{
                if shift >= 64 {{
                    return Err(format!(\"varint overflows after {{index}} bytes\"));
                }}
                value |= u64::from(byte & 0x7f) << shift;
                if byte & 0x80 == 0 {{
                    return Ok((value, index + 1));
                }}
                shift += 7;
            }}
            Err(String::from(\"varint is truncated\"))
        }}
        "
    ))
}

/// That many lines, each of them a constant.
pub(crate) fn constants(lines: usize) -> String {
    (0..lines).fold(String::new(), |mut text, at| {
        writeln!(text, "pub const C{at}: usize = {at};").unwrap();
        text
    })
}
