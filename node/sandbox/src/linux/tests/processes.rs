//! What a command cannot do to other processes, and how its own end.

use std::env;
use std::net::TcpListener;
use std::process::Stdio;

use libc::{ENOSYS, EPERM};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::Command;

use super::*;

/// Says `up` on the FIFO `alive`, from a background child that tries to get away and then holds
/// the FIFO open for as long as it lives. The shell goes on once that has been said.
const LINGER: &str = r#"read -r < <(perl -e '
    $SIG{$_} = "IGNORE" for qw(HUP TERM PIPE); fork and exit; setpgrp; require POSIX; POSIX::setsid();
    open F, ">alive"; syswrite F, "up\n"; syswrite STDOUT, "\n"; sleep 600')"#;

/// The test's end of the FIFO that [`LINGER`] writes to.
struct Lingerer(BufReader<pipe::Receiver>);

impl Lingerer {
    fn expect_in(site: &Site) -> Self {
        let fifo = site.path("SCRATCH/alive");
        rustix::fs::mkfifoat(rustix::fs::CWD, &fifo, rustix::fs::Mode::RWXU).unwrap();
        Self(BufReader::new(pipe::OpenOptions::new().open_receiver(fifo).unwrap()))
    }

    async fn started(&mut self) {
        let mut line = String::new();
        self.0.read_line(&mut line).await.unwrap();
        assert_eq!(line, "up\n");
    }

    async fn assert_dies(mut self) {
        let mut rest = Vec::new();
        let closed = tokio::time::timeout(Duration::from_secs(60), self.0.read_to_end(&mut rest));
        assert_eq!(closed.await.expect("a process outlived its command").unwrap(), 0);
    }
}

#[tokio::test]
async fn background_children_die_when_the_command_exits() {
    let site = Site::new();
    let mut lingerer = Lingerer::expect_in(&site);
    site.output(LINGER).await;
    lingerer.started().await;
    lingerer.assert_dies().await;
}

#[tokio::test]
async fn a_timeout_kills_the_command_and_its_children() {
    let site = Site::new();
    let job = Job { timeout: Duration::from_millis(50), ..site.job("sleep 600 & wait") };
    // `run` returns only when every process that holds the output has gone.
    assert_eq!(run(&job).await.unwrap().exit, Exit::TimedOut);
}

#[tokio::test]
async fn background_children_die_when_the_future_is_dropped() {
    let site = Site::new();
    let mut lingerer = Lingerer::expect_in(&site);
    let command = format!("{LINGER}; sleep 600");
    tokio::select! {
        outcome = site.run(&command) => panic!("ended early: {outcome:?}"),
        () = lingerer.started() => {}
    }
    lingerer.assert_dies().await;
}

#[tokio::test]
async fn background_children_die_when_the_node_is_killed() {
    const SCRATCH: &str = "SANDBOX_TEST_NODE_SCRATCH";
    // The test starts itself again to play the node.
    if let Some(scratch) = env::var_os(SCRATCH).map(PathBuf::from) {
        let job = Job {
            command: format!("{LINGER}; sleep 600"),
            read_only: Vec::new(),
            scratch,
            dir: None,
            env: [].into(),
            timeout: Duration::MAX,
        };
        let outcome = run(&job).await;
        panic!("ended early: {outcome:?}");
    }
    let site = Site::new();
    let mut lingerer = Lingerer::expect_in(&site);
    let mut node = Command::new(env::current_exe().unwrap())
        .arg("background_children_die_when_the_node_is_killed")
        .env(SCRATCH, site.path("SCRATCH"))
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    tokio::select! {
        status = node.wait() => panic!("the node ended early: {status:?}"),
        () = lingerer.started() => {}
    }
    node.kill().await.unwrap();
    lingerer.assert_dies().await;
}

#[tokio::test]
async fn another_process_cannot_be_signalled_read_or_limited() {
    let site = Site::new();
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    let pid = bystander.id().unwrap();
    for entry in ["environ", "cmdline", "fd/0"] {
        site.assert_refused(&format!("cat /proc/{pid}/{entry}")).await;
    }
    for (call, arguments) in [
        (libc::SYS_kill, format!("{pid}, 9")),
        (libc::SYS_tgkill, format!("{pid}, {pid}, 9")),
        (libc::SYS_fcntl, format!("1, {}, {pid}", libc::F_SETOWN)),
        (libc::SYS_ptrace, format!("{}, {pid}, 0, 0", libc::PTRACE_SEIZE)),
        (libc::SYS_prlimit64, format!("{pid}, 0, 0, 0")),
        (libc::SYS_setpriority, format!("0, {pid}, 19")),
    ] {
        assert_eq!(site.errno(call, &arguments).await, EPERM, "call {call}");
    }
    assert_eq!(bystander.try_wait().unwrap(), None);
}

#[tokio::test]
async fn the_guard_cannot_be_signalled() {
    let site = Site::new();
    for guard in ["getpgrp", "-getpgrp()", "0"] {
        assert_eq!(site.errno(libc::SYS_kill, &format!("{guard}, 0")).await, EPERM, "{guard}");
    }
}

#[tokio::test]
async fn a_local_server_cannot_be_reached() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    Site::new().assert_refused(&format!("echo > /dev/tcp/127.0.0.1/{port}")).await;
}

#[tokio::test]
async fn the_only_socket_is_a_connected_pair() {
    let site = Site::new();
    for family in [libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK] {
        let arguments = format!("{family}, {}, 0", libc::SOCK_DGRAM);
        assert_eq!(site.errno(libc::SYS_socket, &arguments).await, EPERM);
    }
    for (kind, error) in [(libc::SOCK_STREAM, 0), (libc::SOCK_DGRAM, EPERM)] {
        let arguments = format!(r#"{}, {kind}, 0, "\0" x 8"#, libc::AF_UNIX);
        assert_eq!(site.errno(libc::SYS_socketpair, &arguments).await, error);
    }
    assert_eq!(site.errno(libc::SYS_io_uring_setup, "1, 0").await, ENOSYS);
}

#[tokio::test]
async fn no_namespace_can_be_made() {
    let site = Site::new();
    let flags = libc::CLONE_NEWUSER;
    assert_eq!(site.errno(libc::SYS_unshare, &flags.to_string()).await, EPERM);
    assert_eq!(site.errno(libc::SYS_clone, &format!("{flags}, 0, 0, 0, 0")).await, EPERM);
    assert_eq!(site.errno(libc::SYS_clone3, "0, 0").await, ENOSYS);
}

#[tokio::test]
async fn a_command_has_no_capabilities_and_can_gain_none() {
    let script = format!(
        r#"perl -e '$header = pack "LL", 0x20080522, 0; $sets = "x" x 24;
            syscall {}, $header, $sets; print unpack("L6", $sets), " ", syscall {}, {}, 0, 0, 0, 0'"#,
        libc::SYS_capget,
        libc::SYS_prctl,
        libc::PR_GET_NO_NEW_PRIVS,
    );
    assert_eq!(Site::new().output(&script).await, "000000 1");
}
