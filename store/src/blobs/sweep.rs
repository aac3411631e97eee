//! Deleting blobs. What needs no new space goes first, so that it works on a full disk.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, ErrorKind},
    sync::Arc,
};

use protocol::BlobHash;

use super::{Disk, index::Edit, packs::Place, write::Writer};

/// Deletes each blob that is garbage, and what crashes have left in packs. Gives the bytes freed.
/// Nothing else may use the store meanwhile.
pub(super) fn sweep(disk: &Arc<Disk>, is_garbage: impl Fn(&BlobHash) -> bool) -> io::Result<u64> {
    let (small, large) =
        disk.index.lookup().and_then(|it| Ok((it.all_small()?, it.all_large()?)))?;
    let mut gone: Vec<_> = large.into_iter().map(|(hash, _)| hash).filter(&is_garbage).collect();
    let mut kept = HashMap::<_, Vec<_>>::new();
    for (hash, place) in small {
        match is_garbage(&hash) {
            true => gone.push(hash),
            false => kept.entry(place.pack).or_default().push((hash, place)),
        }
    }

    let mut freed = 0;
    for (_, path) in disk.data_files()?.into_iter().filter(|(hash, _)| is_garbage(hash)) {
        freed += path.metadata()?.len();
        fs::remove_file(path)?;
    }
    let mut holed = Vec::new();
    for (pack, size) in disk.packs.all()? {
        let kept = kept.remove(&pack).unwrap_or_default();
        let unused = size.saturating_sub(kept.iter().map(|(_, it)| u64::from(it.size)).sum());
        if unused > 0 {
            holed.push((pack, kept));
            freed += unused;
        }
    }
    if !holed.is_empty() {
        disk.packs.close_all()?;
    }
    for (pack, _) in holed.extract_if(.., |(_, kept)| kept.is_empty()) {
        fs::remove_file(disk.packs.path(pack))?;
    }
    disk.index.apply(Edit { gone, ..Edit::default() })?;
    holed.into_iter().try_for_each(|(pack, kept)| repack(disk, pack, kept))?;
    Ok(freed)
}

/// Moves the blobs that are `kept` to the newest pack, and deletes theirs.
fn repack(disk: &Arc<Disk>, pack: u32, mut kept: Vec<(BlobHash, Place)>) -> io::Result<()> {
    let (path, writer) = (disk.packs.path(pack), Writer::new(disk.clone()));
    let file = File::open(&path)?;
    kept.sort_by_key(|(_, place)| place.offset);
    for (hash, place) in kept {
        match place.read(&file) {
            // The pack was cut short, so this one is lost already.
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {}
            bytes => writer.add_small(hash, &bytes?)?,
        }
    }
    writer.commit()?;
    fs::remove_file(path)
}
