//! One process owns a home at a time.

use std::{
    fs::{self, File, TryLockError},
    path::PathBuf,
};

use serde::{Deserialize, Serialize};

use super::{Home, UNFINISHED, make_private};
use crate::{Error, Result};

/// This process's ownership of a home. The system takes it back when the process dies.
#[derive(Debug)]
pub struct Claim {
    home: Home,
    _lock: File,
}

/// Where the daemon that owns a home answers.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Running {
    pub pid: u32,
    /// Such as `http://127.0.0.1:7420`.
    pub api: String,
}

impl Home {
    /// Claims the home, unless another process has it.
    pub fn claim(&self) -> Result<Option<Claim>> {
        let path = self.root.join("lock");
        let lock = File::create(&path).map_err(Error::disk(&path))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => return Ok(None),
            Err(TryLockError::Error(error)) => return Err(Error::disk(&path)(error)),
        }
        // What a killed process left behind. None of it has to be there.
        let _ = fs::remove_file(self.daemon_file());
        let _ = fs::remove_dir_all(self.tmp());
        for entry in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                let _ = fs::remove_file(entry.path());
            }
        }
        make_private(&self.tmp())?;
        Ok(Some(Claim { home: self.clone(), _lock: lock }))
    }

    /// The daemon, if that is who has claimed the home. Ask only when [`Home::claim`] was refused:
    /// otherwise the address may be a dead daemon's, and the token would go to whoever has it now.
    pub fn daemon(&self) -> Option<Running> {
        serde_json::from_slice(&fs::read(self.daemon_file()).ok()?).ok()
    }

    fn daemon_file(&self) -> PathBuf {
        self.root.join("daemon.json")
    }
}

impl Claim {
    /// The home that is claimed.
    pub fn home(&self) -> &Home {
        &self.home
    }

    /// Tells other processes where this one answers, or that it no longer does.
    pub(crate) fn advertise(&self, running: Option<&Running>) -> Result<()> {
        let path = self.home.daemon_file();
        match running {
            Some(running) => super::write(&path, &serde_json::json!(running).to_string()),
            None => fs::remove_file(&path).map_err(Error::disk(&path)),
        }
    }
}
