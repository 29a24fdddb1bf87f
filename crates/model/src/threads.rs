//! Small helpers for sharing work and values between threads.

use std::{
    panic::resume_unwind,
    sync::{Mutex, MutexGuard, PoisonError},
    thread,
};

/// Ignores poisoning: no value that Keelson guards this way is ever left half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `here` on this thread and `beside` on a new one, or afterwards if none can be started. Unlike
/// a pool's, that thread can wait for others and has the stack that it needs.
pub fn side_by_side<A, B: Send>(
    here: impl FnOnce() -> A,
    stack_bytes: usize,
    beside: impl Fn() -> B + Sync,
) -> (A, B) {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(stack_bytes).spawn_scoped(scope, &beside);
        let ours = here();
        let theirs = thread.map_or_else(|_| Ok(beside()), |it| it.join());
        (ours, theirs.unwrap_or_else(|payload| resume_unwind(payload)))
    })
}
