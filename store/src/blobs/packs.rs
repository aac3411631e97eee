//! Small blobs lie end to end in numbered files, so that thousands of them share one sync.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Mutex,
};

use super::{lock, sync::sync_folder};

/// A pack takes no more once it has this much. Freeing one blob copies the rest of its pack.
const FULL: u32 = 16 << 20;

/// Where a small blob is.
#[derive(Debug, Clone, Copy)]
pub(super) struct Place {
    pub(super) pack: u32,
    pub(super) offset: u32,
    pub(super) size: u32,
}

#[derive(Debug)]
pub(super) struct Packs {
    dir: PathBuf,
    /// The newest pack and its size, from the first write on.
    last: Mutex<Option<(u32, u32)>>,
}

impl Place {
    /// The bytes that are there, unchecked.
    pub(super) fn read(self, pack: &File) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; self.size.min(FULL) as usize];
        pack.read_exact_at(&mut bytes, self.offset.into())?;
        Ok(bytes)
    }
}

impl Packs {
    pub(super) fn at(dir: PathBuf) -> Self {
        Self { dir, last: Mutex::default() }
    }

    pub(super) fn path(&self, pack: u32) -> PathBuf {
        self.dir.join(format!("{pack:08}.pack"))
    }

    /// The size of each.
    pub(super) fn all(&self) -> io::Result<BTreeMap<u32, u64>> {
        let mut all = BTreeMap::new();
        for entry in fs::read_dir(&self.dir)? {
            let entry = entry?;
            let name = entry.file_name();
            if let Some(pack) = name.to_str().and_then(|it| it.strip_suffix(".pack")?.parse().ok())
            {
                all.insert(pack, entry.metadata()?.len());
            }
        }
        Ok(all)
    }

    /// Room that nobody else will write to, in a pack whose name is durable.
    pub(super) fn reserve(&self, size: u32) -> io::Result<Place> {
        let mut last = lock(&self.last);
        let (pack, offset) = match self.newest(*last)? {
            (pack, FULL..) => (pack + 1, 0),
            open => open,
        };
        if last.is_none_or(|(known, _)| known != pack) {
            File::options().append(true).create(true).open(self.path(pack))?;
            sync_folder(&self.dir)?;
        }
        *last = Some((pack, offset + size));
        Ok(Place { pack, offset, size })
    }

    /// Has later writes go to a new pack, so that any of today's can be deleted.
    pub(super) fn close_all(&self) -> io::Result<()> {
        let mut last = lock(&self.last);
        *last = Some((self.newest(*last)?.0, FULL));
        Ok(())
    }

    fn newest(&self, known: Option<(u32, u32)>) -> io::Result<(u32, u32)> {
        let on_disk = || Ok(self.all()?.pop_last().unwrap_or_default());
        let capped = |(pack, size): (u32, u64)| (pack, size.min(FULL.into()) as u32);
        known.map_or_else(|| on_disk().map(capped), Ok)
    }
}
