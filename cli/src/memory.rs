//! Keeps a daemon's memory near what it uses. Other allocators than glibc's do that by themselves.

#![allow(unsafe_code)]

use std::{
    ffi::{c_int, c_void},
    time::Duration,
};

const LOOK: Duration = Duration::from_secs(3);
/// More processor time between two looks than an idle node takes.
const WORK: Duration = Duration::from_millis(15);
/// How many quiet looks show that the work is over.
const SETTLED: u32 = 2;
/// After how many more it tidies again, since small jobs add up.
const AGAIN: u32 = 10;

/// Hands freed memory back to the system, for as long as the daemon runs. Left alone, glibc keeps
/// the high-water mark of every thread, which after some indexing is several times the live heap.
pub(crate) async fn give_back() {
    // Setting it also stops glibc from raising it each time that a large block is freed.
    // SAFETY: it takes no pointers and locks the allocator itself.
    unsafe { libc::mallopt(libc::M_TRIM_THRESHOLD, 256 << 10) };
    let mut quiet = 0_u32;
    loop {
        let before = processor_time();
        tokio::time::sleep(LOOK).await;
        quiet = if processor_time() > before + WORK { 0 } else { quiet + 1 };
        if quiet == 0 || quiet % AGAIN == SETTLED {
            // SAFETY: the same.
            unsafe { libc::malloc_trim(0) };
        }
        if quiet % (AGAIN * AGAIN) == SETTLED {
            // SAFETY: the callback takes no data.
            unsafe { libc::dl_iterate_phdr(Some(let_go_of_code), std::ptr::null_mut()) };
        }
    }
}

fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Unmaps the pages of the program's code and constants. This frees nothing by itself: they stay in
/// the system's cache, which now may drop them first, and come back when they are next used.
unsafe extern "C" fn let_go_of_code(
    program: *mut libc::dl_phdr_info,
    _: usize,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the loader describes what it has mapped. A segment that was never writable is the same
    // as its file, and only pages that lie wholly in one are named.
    unsafe {
        let (program, page) = (&*program, libc::sysconf(libc::_SC_PAGESIZE) as usize);
        for segment in std::slice::from_raw_parts(program.dlpi_phdr, program.dlpi_phnum.into()) {
            let start = (program.dlpi_addr + segment.p_vaddr) as usize;
            let (first, end) = (start.next_multiple_of(page), start + segment.p_filesz as usize);
            if segment.p_type == libc::PT_LOAD && segment.p_flags & libc::PF_W == 0 {
                libc::madvise(
                    first as _,
                    end.saturating_sub(first) / page * page,
                    libc::MADV_DONTNEED,
                );
            }
        }
    }
    // The libraries follow, and other processes use their pages anyway.
    1
}
