//! Keeps a daemon's memory near what it uses.

/// Hands freed memory back to the system, for as long as the daemon runs. Left alone, glibc keeps
/// the high-water mark of every thread, which after some indexing is several times the live heap.
#[cfg(target_env = "gnu")]
#[allow(unsafe_code)]
pub(crate) async fn give_back() {
    // Setting it also stops glibc from raising it each time that a large block is freed.
    // SAFETY: it takes no pointers and locks the allocator itself.
    unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 10) };
    loop {
        tokio::time::sleep(std::time::Duration::from_secs(3)).await;
        // SAFETY: the same.
        unsafe { libc::malloc_trim(0) };
    }
}

/// Other allocators do this by themselves.
#[cfg(not(target_env = "gnu"))]
pub(crate) async fn give_back() {}
