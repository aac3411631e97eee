//! The daemon's log files.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
};

use api::status::Logs;

use super::Home;
use crate::{Error, Result};

/// The most bytes in one piece, and how far back a reader with no cursor starts.
const PIECE: u64 = 64 << 10;
/// A larger log is set aside when it is next opened.
const ROTATE_AT: u64 = 8 << 20;

/// One of a node's logs.
#[derive(Debug, Clone, Copy)]
pub enum Log {
    /// What the daemon has to say.
    Daemon,
    /// A line for each request.
    Access,
}

impl Home {
    /// Opens a log for appending.
    pub fn open_log(&self, log: Log) -> Result<File> {
        let path = self.log_file(log);
        if fs::metadata(&path).is_ok_and(|log| log.len() > ROTATE_AT) {
            fs::rename(&path, path.with_extension("log.old")).map_err(Error::disk(&path))?;
        }
        File::options()
            .create(true)
            .append(true)
            .mode(0o600)
            .open(&path)
            .map_err(Error::disk(&path))
    }

    /// Reads a log from `cursor`, or else its last lines. It needs no claim on the home.
    pub fn read_log(&self, log: Log, cursor: Option<u64>) -> Result<Logs> {
        let path = self.log_file(log);
        let read = || -> io::Result<Logs> {
            let mut log = File::open(&path)?;
            let length = log.metadata()?.len();
            let cursor = cursor.filter(|at| *at <= length);
            let start =
                log.seek(SeekFrom::Start(cursor.unwrap_or(length.saturating_sub(PIECE))))?;
            let mut bytes = Vec::new();
            let end = start + log.take(PIECE).read_to_end(&mut bytes)? as u64;
            let text = String::from_utf8_lossy(&bytes);
            let mid_line = cursor.is_none() && start > 0;
            Ok(Logs { text: text.split_inclusive('\n').skip(mid_line.into()).collect(), end })
        };
        if path.exists() { read().map_err(Error::disk(&path)) } else { Ok(Logs::default()) }
    }

    pub(crate) fn log_file(&self, log: Log) -> PathBuf {
        self.root.join(match log {
            Log::Daemon => "daemon.log",
            Log::Access => "access.log",
        })
    }
}
