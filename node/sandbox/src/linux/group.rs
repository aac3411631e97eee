//! The process group that holds a command, and the guard that kills it if the node dies.

use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// The guard's input closes when the node dies, however it dies. A parent-death signal would
/// reach only the shell, and would fire when the thread that started it ends.
///
/// The kernel sends SIGHUP to an orphaned group that has a stopped member, hence the trap.
const GUARD: &str = "trap '' HUP INT TERM; echo; read -r line; kill -s KILL 0";

/// A process group that is killed when dropped. The filter lets no process leave it, and one
/// signal reaches every member, even those in the middle of a fork.
pub(super) struct Group {
    /// Leads the group, from outside the sandbox. Until it is reaped the id cannot be reused.
    guard: Child,
}

impl Group {
    /// Also gives a pipe that closes when the group has been killed.
    pub(super) fn start() -> io::Result<(Self, PipeReader)> {
        let (mut ended, writer) = io::pipe()?;
        let guard = Command::new("/bin/sh")
            .args(["-c", GUARD])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::piped())
            .stdout(writer)
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = Self { guard };
        // The guard's `echo` says that its trap is set.
        ended.read_exact(&mut [0])?;
        Ok((group, ended))
    }

    /// The group's id, which is also the guard's.
    pub(super) fn id(&self) -> Pid {
        Pid::from_child(&self.guard)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Both fail only if the group is gone already.
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.guard.wait();
    }
}
