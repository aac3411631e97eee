//! The Linux sandbox.
//!
//! Landlock decides which files open ([`files`]). A seccomp filter refuses the other ways out
//! ([`filter`]), and hands the few calls whose target decides to a thread of the node
//! ([`supervisor`]). All the command's processes stay in one [`group`], and die with it.

mod bpf;
mod files;
mod filter;
mod group;
#[allow(unsafe_code)]
mod kernel;
mod output;
mod supervisor;
#[cfg(test)]
mod tests;

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{panic, thread};

use tokio::process::{Child, Command};
use tokio::runtime::Handle;

use self::files::Files;
use self::group::Group;
use self::kernel::Listener;
use self::output::Capture;
use self::supervisor::Supervisor;
use crate::{Exit, Job, Outcome, SandboxError};

const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub(crate) async fn run(job: &Job) -> Result<Outcome, SandboxError> {
    let Files { ruleset, writable } = Files::of(job)?;
    let (group, ended) = Group::start().map_err(SandboxError::Start)?;
    let (mut child, listener) = spawn(job, ruleset, &group)?;
    Supervisor { listener, group: group.id(), writable }
        .serve_until(ended)
        .map_err(SandboxError::Start)?;

    let (stdout, stderr, exit) = tokio::try_join!(
        Capture::read(child.stdout.take()),
        Capture::read(child.stderr.take()),
        wait(child, group, job.timeout),
    )
    .map_err(SandboxError::Collect)?;
    Ok(output::outcome(exit, &stdout, &stderr))
}

/// Starts the shell from a thread made for the purpose. A filter binds the thread that installs
/// it and that thread's children, so the command is filtered, the node is not, and the listener
/// is among the node's descriptors from the start.
fn spawn(job: &Job, ruleset: OwnedFd, group: &Group) -> Result<(Child, Listener), SandboxError> {
    let mut command = Command::new(shell());
    command
        .args(["-c", "--", &job.command])
        .current_dir(&job.scratch)
        .env_clear()
        .envs([("PATH", PATH), ("LANG", "C.UTF-8")])
        .envs(&job.env)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .process_group(group.id().as_raw_pid());
    kernel::confine_before_exec(&mut command, ruleset);

    let program = filter::program(group.id());
    let runtime = Handle::current();
    let filtered = || {
        let _runtime = runtime.enter();
        let listener = Listener::filter_this_thread(&program).map_err(SandboxError::Seccomp)?;
        Ok((command.spawn().map_err(SandboxError::Start)?, listener))
    };
    thread::scope(|scope| {
        let thread = thread::Builder::new().spawn_scoped(scope, filtered);
        thread.map_err(SandboxError::Start)?.join().unwrap_or_else(|why| panic::resume_unwind(why))
    })
}

fn shell() -> &'static str {
    ["/bin/bash", "/usr/local/bin/bash"]
        .into_iter()
        .find(|bash| Path::new(bash).exists())
        .unwrap_or("/bin/sh")
}

/// Waits for the shell, then kills what it left running, which also closes its output.
async fn wait(mut child: Child, group: Group, timeout: Duration) -> io::Result<Exit> {
    let status = tokio::time::timeout(timeout, child.wait()).await;
    drop(group);
    let Ok(status) = status else {
        child.wait().await?;
        return Ok(Exit::TimedOut);
    };
    let status = status?;
    let exit = status.code().map(Exit::Code).or(status.signal().map(Exit::Signal));
    exit.ok_or_else(|| io::Error::other(format!("the shell ended with {status}")))
}
