//! Where each blob is. An entry is written only once its bytes are durable.

use std::{io, path::Path};

use protocol::BlobHash;
use redb::{ReadOnlyTable, ReadableTable, TableDefinition, TableError};

use super::{packs::Place, tree::Tree};
use crate::records::{RecordError, Records, Snapshot};

type Key = &'static [u8; 32];

const SMALL: TableDefinition<Key, (u32, u32, u32)> = TableDefinition::new("small");
const LARGE: TableDefinition<Key, &[u8]> = TableDefinition::new("large");

#[derive(Debug)]
pub(super) struct Index(Records);

/// The index as it was at one moment. A table is there once something has been written.
pub(super) struct Lookup {
    small: Option<ReadOnlyTable<Key, (u32, u32, u32)>>,
    large: Option<ReadOnlyTable<Key, &'static [u8]>>,
}

/// One change to the index.
#[derive(Default)]
pub(super) struct Edit {
    pub(super) small: Vec<(BlobHash, Place)>,
    pub(super) large: Vec<(BlobHash, Tree)>,
    pub(super) gone: Vec<BlobHash>,
}

impl Index {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        Records::open(path).map(Self).map_err(io::Error::other)
    }

    pub(super) fn lookup(&self) -> io::Result<Lookup> {
        let snapshot = self.0.read().map_err(io::Error::other)?;
        Ok(Lookup { small: table(&snapshot, SMALL)?, large: table(&snapshot, LARGE)? })
    }

    pub(super) fn apply(&self, mut edit: Edit) -> io::Result<()> {
        if edit.small.is_empty() && edit.large.is_empty() && edit.gone.is_empty() {
            return Ok(());
        }
        // In order, each page is touched once.
        edit.small.sort_unstable_by_key(|(hash, _)| *hash);
        let apply = |change: &redb::WriteTransaction| -> Result<(), redb::Error> {
            let (mut small, mut large) = (change.open_table(SMALL)?, change.open_table(LARGE)?);
            for (hash, Place { pack, offset, size }) in &edit.small {
                small.insert(&hash.0, (*pack, *offset, *size))?;
            }
            for (hash, tree) in &edit.large {
                large.insert(&hash.0, &tree.to_bytes()[..])?;
            }
            for hash in &edit.gone {
                small.remove(&hash.0)?;
                large.remove(&hash.0)?;
            }
            Ok(())
        };
        let failed = |error| RecordError::Database(Box::new(error));
        self.0.write(|change| apply(&change.0).map_err(failed)).map_err(io::Error::other)
    }
}

impl Lookup {
    pub(super) fn place(&self, hash: BlobHash) -> io::Result<Option<Place>> {
        let found = self.small.as_ref().map_or(Ok(None), |table| table.get(&hash.0));
        Ok(found.map_err(io::Error::other)?.map(|it| place(it.value())))
    }

    pub(super) fn tree(&self, hash: BlobHash) -> io::Result<Option<Tree>> {
        let found = self.large.as_ref().map_or(Ok(None), |table| table.get(&hash.0));
        let found = found.map_err(io::Error::other)?.map(|it| Tree::parse(hash, it.value()));
        found.map(|tree| tree.ok_or_else(|| io::ErrorKind::InvalidData.into())).transpose()
    }

    pub(super) fn all_small(&self) -> io::Result<Vec<(BlobHash, Place)>> {
        rows(self.small.as_ref(), place)
    }

    /// Each with its size, unless its tree is damaged.
    pub(super) fn all_large(&self) -> io::Result<Vec<(BlobHash, Option<u64>)>> {
        rows(self.large.as_ref(), |tree| tree.first_chunk().copied().map(u64::from_le_bytes))
    }
}

fn place((pack, offset, size): (u32, u32, u32)) -> Place {
    Place { pack, offset, size }
}

fn table<V: redb::Value>(
    snapshot: &Snapshot,
    definition: TableDefinition<Key, V>,
) -> io::Result<Option<ReadOnlyTable<Key, V>>> {
    match snapshot.transaction.open_table(definition) {
        Err(TableError::TableDoesNotExist(_)) => Ok(None),
        table => table.map(Some).map_err(io::Error::other),
    }
}

fn rows<V: redb::Value, T>(
    table: Option<&ReadOnlyTable<Key, V>>,
    read: impl Fn(V::SelfType<'_>) -> T,
) -> io::Result<Vec<(BlobHash, T)>> {
    let Some(table) = table else { return Ok(Vec::new()) };
    let rows = table.iter().map_err(io::Error::other)?;
    let rows =
        rows.map(|row| row.map(|(key, value)| (BlobHash(*key.value()), read(value.value()))));
    rows.collect::<Result<_, _>>().map_err(io::Error::other)
}
