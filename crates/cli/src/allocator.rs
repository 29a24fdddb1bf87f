//! The allocator, and when it gives memory back.

use mimalloc::{MiMalloc, sys};

/// The system's allocator is slower at the parser's large, brief vectors, and keeps what a server
/// has freed.
#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// A command has no pause in which to call [`release`], and may start builds and agents.
pub(crate) fn tune_for_a_command() {
    const PURGE_DELAY_MS: std::ffi::c_long = 1;
    mimalloc::option_set(sys::mi_option_purge_delay, PURGE_DELAY_MS);
    allow_huge_pages_in_children();
}

/// With huge pages one live byte keeps 2 MiB, so mimalloc's `no_thp` feature asks for none. It also
/// forbids them for the process, which every child would inherit.
pub(crate) fn allow_huge_pages_in_children() {
    #[cfg(target_os = "linux")]
    rustix::thread::disable_transparent_huge_pages(false).ok();
}

/// Gives back what this thread has freed.
pub(crate) fn release() {
    mimalloc::collect(true);
}
