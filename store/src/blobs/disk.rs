//! The open store: its index, its packs, and a file for each large blob.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::Arc,
};

use protocol::BlobHash;

use super::{index::Index, packs::Packs, sync::sync_folder, upgrade};

#[derive(Debug)]
pub(super) struct Disk {
    pub(super) index: Index,
    pub(super) packs: Packs,
    /// The folder of large blobs.
    pub(super) data: PathBuf,
}

impl Disk {
    pub(super) fn open(dir: &Path) -> io::Result<Arc<Self>> {
        let (index, packs, data) = (dir.join("index.redb"), dir.join("packs"), dir.join("data"));
        // The packs' folder is made last, so a store that has it is complete.
        let is_new = !packs.exists();
        let index = Index::open(&index)?;
        if is_new {
            [&data, &packs].into_iter().try_for_each(fs::create_dir_all)?;
            dir.ancestors().take(2).try_for_each(sync_folder)?;
        }
        let disk = Arc::new(Self { index, packs: Packs::at(packs), data });
        upgrade::take_over(dir, &disk)?;
        Ok(disk)
    }

    pub(super) fn data_path(&self, hash: BlobHash) -> PathBuf {
        self.data.join(format!("{}.data", hash.hex()))
    }

    /// Each file in the folder of large blobs, with the hash that names it.
    pub(super) fn data_files(&self) -> io::Result<Vec<(BlobHash, PathBuf)>> {
        let entries = fs::read_dir(&self.data)?.map(|entry| Ok(entry?.path()));
        let named = |path: PathBuf| Some((named_by(&path)?, path));
        Ok(entries.collect::<io::Result<Vec<_>>>()?.into_iter().filter_map(named).collect())
    }
}

/// The hash in the name of a file.
pub(super) fn named_by(path: &Path) -> Option<BlobHash> {
    Some(BlobHash(blake3::Hash::from_hex(path.file_stem()?.as_encoded_bytes()).ok()?.into()))
}
