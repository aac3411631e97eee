//! A node's records, in one redb file.

mod postings;
mod rows;
mod table;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use redb::{Durability, ReadableDatabase, backends::InMemoryBackend};

pub use self::{
    postings::{Posting, Postings, Term},
    rows::Rows,
    table::{Change, Key, Order, Snapshot, Table, View},
};

/// The layout of the records that this program writes.
pub const FORMAT: u32 = 3;

const META: Table<str, u32> = Table::new("meta");

/// The page cache. The system's own cache holds the rest, and an idle node stays small.
const CACHE_BYTES: usize = 4 << 20;

/// Why the records can't be read or written.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    #[error("the records have format {0}, and this program knows format {FORMAT}; upgrade it")]
    Newer(u32),
    #[error("a record is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    #[error("the records can't be used: {0}")]
    Database(Box<redb::Error>),
}

fn database(error: impl Into<redb::Error>) -> RecordError {
    RecordError::Database(Box::new(error.into()))
}

/// The open records of a node.
#[derive(Debug)]
pub struct Records {
    path: PathBuf,
    /// Empty after a failed write, until it can be opened again.
    database: Mutex<Option<Arc<redb::Database>>>,
}

impl Records {
    /// Opens the file, or makes it. A newer format is refused.
    pub fn open(path: &Path) -> Result<Self, RecordError> {
        let records = Self { path: path.into(), database: Mutex::default() };
        let format = META.get(&records.read()?, "format")?;
        match format {
            Some(newer) if newer > FORMAT => return Err(RecordError::Newer(newer)),
            Some(_) => {}
            None => records.write(|change| META.put(change, "format", &FORMAT))?,
        }
        Ok(records)
    }

    /// Records that last as long as this value, for a simulation.
    pub fn in_memory() -> Result<Self, RecordError> {
        let open = redb::Builder::new()
            .set_cache_size(CACHE_BYTES)
            .create_with_backend(InMemoryBackend::new());
        Ok(Self {
            path: PathBuf::new(),
            database: Mutex::new(Some(Arc::new(open.map_err(database)?))),
        })
    }

    /// If the records are of an older format, has `migrate` bring them from that to [`FORMAT`].
    pub fn upgrade<E: From<RecordError>>(
        &self,
        migrate: impl FnOnce(&Change, u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(older @ ..FORMAT) = META.get(&self.read()?, "format")? else { return Ok(()) };
        self.write(|change| {
            migrate(change, older)?;
            Ok(META.put(change, "format", &FORMAT)?)
        })
    }

    /// The records as they are now. Later changes don't show in it.
    pub fn read(&self) -> Result<Snapshot, RecordError> {
        self.database()?.begin_read().map(Snapshot::new).map_err(database)
    }

    /// Applies `edit` whole and durably, or not at all if it fails.
    pub fn write<T, E: From<RecordError>>(
        &self,
        edit: impl FnOnce(&Change) -> Result<T, E>,
    ) -> Result<T, E> {
        self.commit(Durability::Immediate, edit)
    }

    /// The same without waiting for the disk, for what may be lost. A crash before the next
    /// [`Self::write`] undoes all of it.
    pub fn jot<T, E: From<RecordError>>(
        &self,
        edit: impl FnOnce(&Change) -> Result<T, E>,
    ) -> Result<T, E> {
        self.commit(Durability::None, edit)
    }

    fn commit<T, E: From<RecordError>>(
        &self,
        durability: Durability,
        edit: impl FnOnce(&Change) -> Result<T, E>,
    ) -> Result<T, E> {
        let open = self.database()?;
        let commit = || {
            let mut change = Change(open.begin_write().map_err(database)?);
            change.0.set_two_phase_commit(true);
            change.0.set_durability(durability).map_err(database)?;
            let value = edit(&change)?;
            change.0.commit().map_err(database)?;
            Ok(value)
        };
        // After one I/O error, such as a full disk, redb refuses all work until it is opened anew.
        commit().inspect_err(|_| {
            if open.begin_write().is_err() {
                self.slot().take_if(|current| Arc::ptr_eq(current, &open));
            }
        })
    }

    fn database(&self) -> Result<Arc<redb::Database>, RecordError> {
        let mut slot = self.slot();
        if let Some(open) = &*slot {
            return Ok(open.clone());
        }
        let opened = redb::Builder::new().set_cache_size(CACHE_BYTES).create(&self.path);
        Ok(slot.insert(Arc::new(opened.map_err(database)?)).clone())
    }

    fn slot(&self) -> MutexGuard<'_, Option<Arc<redb::Database>>> {
        self.database.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: Table<str, u32> = Table::new("names");
    const LOG: Table<u64, u32> = Table::new("log");

    fn records() -> (tempfile::TempDir, Records) {
        let folder = tempfile::tempdir().unwrap();
        let records = Records::open(&folder.path().join("records")).unwrap();
        (folder, records)
    }

    #[test]
    fn a_change_that_fails_leaves_nothing() {
        let (_folder, records) = records();
        let failed = records.write(|change| {
            NAMES.put(change, "a", &1)?;
            Err::<(), _>(RecordError::Newer(9))
        });
        assert!(failed.is_err());
        assert_eq!(NAMES.get(&records.read().unwrap(), "a").unwrap(), None);
    }

    #[test]
    fn a_prefix_finds_only_its_own_rows() {
        let (_folder, records) = records();
        let rows = [("a/é", 1), ("a-b/x", 2), ("a/x", 3), ("b/x", 4)];
        records.write(|change| rows.iter().try_for_each(|(k, v)| NAMES.put(change, k, v))).unwrap();
        assert_eq!(NAMES.under(&records.read().unwrap(), "a/").unwrap(), [3, 1]);
    }

    #[test]
    fn numbered_rows_are_read_in_the_order_asked_for() {
        let (_folder, records) = records();
        records
            .write(|change| (1..=300).try_for_each(|n| LOG.append(change, &n).map(drop)))
            .unwrap();
        let view = records.read().unwrap();
        assert_eq!(LOG.each(&view, &[300, 301, 255, 256]).unwrap(), [300, 255, 256]);
    }

    #[test]
    fn records_of_a_newer_format_are_refused() {
        let (folder, records) = records();
        records.write(|change| META.put(change, "format", &(FORMAT + 1))).unwrap();
        drop(records);
        assert!(matches!(
            Records::open(&folder.path().join("records")),
            Err(RecordError::Newer(newer)) if newer == FORMAT + 1
        ));
    }
}
