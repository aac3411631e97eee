//! Git over loopback: what teams do today, to measure against.

use std::{
    net::{Ipv4Addr, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use crate::{Ran, Result, wait_until};

/// A `git daemon` that serves the repositories under one folder.
pub(crate) struct Git {
    folder: PathBuf,
    port: u16,
    daemon: Child,
}

impl Git {
    pub(crate) fn serve(folder: &Path) -> Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        // Run directly: under `git daemon` it would be a grandchild, which killing the child leaves.
        let programs = git(folder, &["--exec-path"])?.stdout;
        let daemon = Command::new(Path::new(programs.trim()).join("git-daemon"))
            .args([
                "--listen=127.0.0.1",
                &format!("--port={port}"),
                "--export-all",
                "--base-path=.",
            ])
            .current_dir(folder)
            .stderr(Stdio::null())
            .spawn()?;
        let git = Self { folder: folder.into(), port, daemon };
        wait_until("git listens", || Ok(TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok()))?;
        Ok(git)
    }

    pub(crate) fn init(&self, repository: &str) -> Result<()> {
        git(&self.folder, &["init", "--quiet", repository]).map(drop)
    }

    /// Commits all that is in `repository`, and clones it over loopback.
    pub(crate) fn commit_and_clone(&self, repository: &str) -> Result<()> {
        let inside = self.folder.join(repository);
        git(&inside, &["add", "--all"])?;
        git(&inside, &["commit", "--quiet", "--message", "Publish"])?;
        let url = format!("git://127.0.0.1:{}/{repository}", self.port);
        git(&self.folder, &["clone", "--quiet", &url, &format!("{repository}-clone")]).map(drop)
    }
}

impl Drop for Git {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.daemon.kill().and_then(|()| self.daemon.wait());
    }
}

/// Runs git with its own defaults, whatever the user has set.
fn git(folder: &Path, args: &[&str]) -> Result<Ran> {
    let mut command = Command::new("git");
    command
        .args(["-c", "user.name=bench", "-c", "user.email=bench@localhost"])
        .args(args)
        .current_dir(folder);
    Ran::from(command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1"))?
        .exited(0)
}
