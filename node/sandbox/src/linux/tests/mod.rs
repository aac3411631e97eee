//! Real commands in the real sandbox. Raw system calls are made with Perl.

mod files;
mod processes;
mod scripts;

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use libc::{c_int, c_long};
use tempfile::TempDir;

use crate::{Exit, Folder, Job, Outcome, run};

/// Four folders side by side, each holding `file`. Commands are shown all but `$OUTSIDE`.
struct Site {
    root: TempDir,
    writable: bool,
}

impl Site {
    const FOLDERS: [&str; 4] = ["BUNDLE", "SCRATCH", "DIR", "OUTSIDE"];

    fn new() -> Self {
        let site = Self { root: TempDir::new().unwrap(), writable: false };
        for folder in Self::FOLDERS {
            fs::create_dir(site.path(folder)).unwrap();
            fs::write(site.path(folder).join("file"), format!("{folder}\n")).unwrap();
        }
        site
    }

    fn writable() -> Self {
        Self { writable: true, ..Self::new() }
    }

    fn path(&self, relative: &str) -> PathBuf {
        self.root.path().join(relative)
    }

    fn job(&self, command: &str) -> Job {
        let variable = |name: &str| (name.to_owned(), self.path(name).display().to_string());
        Job {
            command: command.to_owned(),
            read_only: vec![self.path("BUNDLE")],
            scratch: self.path("SCRATCH"),
            dir: Some(Folder { path: self.path("DIR"), writable: self.writable }),
            env: Self::FOLDERS.map(variable).into(),
            timeout: Duration::from_secs(600),
        }
    }

    async fn run(&self, command: &str) -> Outcome {
        run(&self.job(command)).await.unwrap()
    }

    /// The output of a script whose every line must succeed, without a warning.
    async fn output(&self, script: &str) -> String {
        let outcome = self.run(&format!("set -e\n{script}")).await;
        assert_eq!((outcome.exit, outcome.stderr.as_str()), (Exit::Code(0), ""), "{script}");
        outcome.stdout
    }

    async fn assert_refused(&self, command: &str) {
        let Outcome { exit, stderr, .. } = self.run(command).await;
        let refusals = ["Permission denied", "not permitted", "cross-device"];
        assert_ne!(exit, Exit::Code(0), "{command}");
        assert!(refusals.iter().any(|why| stderr.contains(why)), "{command}: {stderr}");
    }

    /// The error number of a system call, or 0. The arguments are Perl expressions.
    async fn errno(&self, call: c_long, arguments: &str) -> c_int {
        let perl = format!("@a = ({arguments}); print syscall({call}, @a) < 0 ? $! + 0 : 0");
        self.output(&format!("perl -e '{perl}'")).await.parse().unwrap()
    }
}
