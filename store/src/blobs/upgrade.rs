//! Takes over a store that iroh-blobs wrote, as homes of earlier record formats have.

use std::{
    cmp::Ordering,
    fs::{self, File},
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use protocol::BlobHash;
use redb::{ReadableDatabase, ReadableTable, TableDefinition, TableError, TypeName};

use super::{Disk, PARTIAL, PIECE, remove, sync::sync_folder, tree::Tree, write::Writer};

/// Blobs of up to 16 KiB. Each larger one is a file, named as ours are.
const INLINE: TableDefinition<OldHash, &[u8]> = TableDefinition::new("inline-data-0");

/// Nothing old is deleted until all is in the index, and the old database goes last. So an upgrade
/// that is cut short just runs again.
pub(super) fn take_over(dir: &Path, disk: &Arc<Disk>) -> io::Result<()> {
    let database = dir.join("blobs.db");
    if !database.exists() {
        return Ok(());
    }
    // An earlier try that failed has left its copies.
    if disk.index.lookup()?.all_small()?.is_empty() {
        disk.packs.all()?.into_keys().try_for_each(|pack| remove(&disk.packs.path(pack)))?;
    }
    let writer = Writer::new(disk.clone());
    // iroh-blobs takes this one for granted, and never stores it.
    writer.add_small(BlobHash::of(&[]), &[])?;
    take_inline(&database, &writer).map_err(io::Error::other)?;
    let mut leftovers = vec![dir.join(PARTIAL)];
    for (hash, path) in disk.data_files()? {
        if path != disk.data_path(hash) || take_file(hash, &path, &writer)? {
            leftovers.push(path);
        }
    }
    writer.commit()?;
    leftovers.iter().chain([&database]).try_for_each(|path| remove(path))?;
    sync_folder(dir)
}

fn take_inline(database: &Path, writer: &Writer) -> Result<(), redb::Error> {
    let database = redb::Builder::new().set_cache_size(4 << 20).create(database)?;
    let table = match database.begin_read()?.open_table(INLINE) {
        Err(TableError::TableDoesNotExist(_)) => return Ok(()),
        table => table?,
    };
    for row in table.iter()? {
        let (hash, bytes) = row?;
        writer.add_small(BlobHash(*hash.value()), bytes.value())?;
    }
    Ok(())
}

/// Says whether it went into a pack. One that is unfinished or damaged is left for `gc`.
fn take_file(hash: BlobHash, path: &Path, writer: &Writer) -> io::Result<bool> {
    let mut file = File::open(path)?;
    if file.metadata()?.len() <= PIECE {
        let bytes = fs::read(path)?;
        let added = (BlobHash::of(&bytes) == hash).then(|| writer.add_small(hash, &bytes));
        return Ok(added.transpose()?.is_some());
    }
    let (mut tree, mut piece) = (Tree::default(), Vec::new());
    while file.by_ref().take(PIECE).read_to_end(&mut piece)? > 0 {
        tree.grow(&piece);
        piece.clear();
    }
    if tree.root() == Some(hash) {
        file.sync_data()?;
        writer.add_large(hash, tree, path)?;
    }
    Ok(false)
}

/// redb opens a table only under the name of the type that wrote its keys.
#[derive(Debug)]
struct OldHash;

impl redb::Value for OldHash {
    type SelfType<'a> = &'a [u8; 32];
    type AsBytes<'a> = &'a [u8; 32];

    fn fixed_width() -> Option<usize> {
        Some(32)
    }

    fn from_bytes<'a>(data: &'a [u8]) -> &'a [u8; 32]
    where
        Self: 'a,
    {
        <&[u8; 32]>::from_bytes(data)
    }

    fn as_bytes<'a, 'b: 'a>(value: &'a &'b [u8; 32]) -> &'a [u8; 32]
    where
        Self: 'b,
    {
        value
    }

    fn type_name() -> TypeName {
        TypeName::new("iroh_blobs::Hash")
    }
}

impl redb::Key for OldHash {
    fn compare(left: &[u8], right: &[u8]) -> Ordering {
        left.cmp(right)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::blobs::tests::store;

    #[tokio::test]
    async fn the_empty_blob_is_there_and_the_copies_of_a_failed_try_are_not() {
        let (blobs, dir) = store().await;
        let pack = dir.path().join("packs/00000007.pack");
        drop(redb::Database::create(dir.path().join("blobs.db")).unwrap());
        ["packs", "data"].iter().for_each(|it| fs::create_dir(dir.path().join(it)).unwrap());
        fs::write(&pack, "copies").unwrap();

        assert!(blobs.reader().await.unwrap().has(BlobHash::of(&[])));
        assert!(!pack.exists());
    }
}
