//! The calls that have no safe wrapper. All of the crate's `unsafe` is here.

use std::io::{self, PipeReader};
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};

use libc::{c_long, c_ulong, seccomp_notif, seccomp_notif_resp, sock_filter, sock_fprog};
use rustix::process::{Pid, Resource, Rlimit, setrlimit};
use tokio::process::Command;

const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
const NONE: c_ulong = 0;

/// Makes the child enter `ruleset` and give up the node's descriptors and capabilities.
pub(super) fn confine_before_exec(command: &mut Command, ruleset: OwnedFd) {
    let confine = move || {
        // A crash must not hand the command's memory to a dump handler outside the sandbox.
        setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
        let on_exec = libc::CLOSE_RANGE_CLOEXEC;
        // SAFETY: neither call takes a pointer, and no descriptor closes before `exec`.
        unsafe {
            checked(libc::syscall(libc::SYS_close_range, 3, u32::MAX, on_exec))?;
            checked(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0))?;
        }
        drop_capabilities()
    };
    // SAFETY: the closure only makes system calls. It neither allocates nor locks.
    unsafe { command.pre_exec(confine) };
}

/// Acts on this thread alone. Under `no_new_privs`, not even root gets them back at `exec`.
pub(super) fn drop_capabilities() -> io::Result<()> {
    let (mut header, sets) = ([CAPABILITY_VERSION_3, 0], [0_u32; 6]);
    // SAFETY: version 3 takes a header of two words and two sets of three, and both are live.
    checked(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), sets.as_ptr()) })?;
    Ok(())
}

/// Whether `process` is in `group`. Rustix's `getpgid` assumes a group above 0, which kernel
/// threads and the children of some inits do not have.
pub(super) fn is_member(process: Pid, group: Pid) -> io::Result<bool> {
    // SAFETY: the call takes no pointer.
    let found = checked(unsafe { libc::getpgid(process.as_raw_pid()) })?;
    Ok(found == c_long::from(group.as_raw_pid()))
}

/// Where the calls that a filter asks about arrive.
pub(super) struct Listener(OwnedFd);

impl Listener {
    /// Puts the calling thread, and all that it starts, under `program` for good.
    pub(super) fn filter_this_thread(program: &[sock_filter]) -> io::Result<Self> {
        let len = program.len().try_into().map_err(io::Error::other)?;
        let program = sock_fprog { len, filter: program.as_ptr().cast_mut() };
        let mode = libc::SECCOMP_SET_MODE_FILTER;
        let flags =
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        // SAFETY: the kernel only reads `program`, whose length is that of its slice. What it
        // returns is a new descriptor that nothing else owns.
        unsafe {
            checked(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1 as c_ulong, NONE, NONE, NONE))?;
            let listener = checked(libc::syscall(libc::SYS_seccomp, mode, flags, &program))?;
            Ok(Self(OwnedFd::from_raw_fd(listener as RawFd)))
        }
    }

    /// Waits for a call. Gives none once `ended` has closed, or no process is left to make one.
    pub(super) fn receive(&self, ended: &PipeReader) -> io::Result<Option<seccomp_notif>> {
        let mut watched = [self.0.as_raw_fd(), ended.as_raw_fd()].map(|fd| libc::pollfd {
            fd,
            events: libc::POLLIN,
            revents: 0,
        });
        // SAFETY: the pointer and the count describe `watched`.
        checked(unsafe { libc::poll(watched.as_mut_ptr(), watched.len() as _, -1) })?;
        let [calls, ended] = watched.map(|watched| watched.revents);
        if ended != 0 || calls & libc::POLLHUP != 0 {
            return Ok(None);
        }
        // SAFETY: the struct holds only integers, and it is the one that this request fills.
        unsafe {
            let mut call: seccomp_notif = mem::zeroed();
            checked(libc::ioctl(self.0.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call))?;
            Ok(Some(call))
        }
    }

    pub(super) fn answer(&self, mut answer: seccomp_notif_resp) -> io::Result<()> {
        let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
        // SAFETY: `answer` is the struct that this request takes.
        checked(unsafe { libc::ioctl(self.0.as_raw_fd(), request, &mut answer) })?;
        Ok(())
    }
}

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
