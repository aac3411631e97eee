//! Reading blobs. No byte is handed out before it is checked against its hash.

use std::{
    collections::HashMap,
    convert::identity,
    fs,
    io::{self, ErrorKind, Write},
    os::unix::fs::FileExt,
    sync::{Arc, Mutex},
};

use protocol::{BlobHash, Digest, File, Hashes};
use sha2::{Digest as _, Sha256};

use super::{BlobError, Disk, Lease, index::Lookup, lock, overlap::overlap, tree::Tree};

/// The most packs that a reader keeps open.
const OPEN_PACKS: usize = 16;

/// What the store held when this was made. Its calls block, and threads may share it.
pub struct Reader {
    lookup: Lookup,
    packs: Mutex<HashMap<u32, Arc<fs::File>>>,
    pub(super) disk: Arc<Disk>,
    _lease: Option<Lease>,
}

pub(super) enum Blob {
    Small(Vec<u8>),
    Large(Large),
}

pub(super) struct Large {
    pub(super) file: fs::File,
    pub(super) tree: Tree,
}

impl Reader {
    pub(super) fn new(disk: Arc<Disk>, lease: Option<Lease>) -> io::Result<Self> {
        Ok(Self { lookup: disk.index.lookup()?, packs: Mutex::default(), disk, _lease: lease })
    }

    /// The bytes of one file.
    pub fn read(&self, file: &File) -> Result<Vec<u8>, BlobError> {
        self.open(file.hashes.blob)
            .and_then(Blob::into_bytes)
            .map_err(BlobError::reading(&file.path))
    }

    /// Streams one file to `out`. After an error, `out` may hold part of it.
    pub fn write_to(&self, file: &File, out: &mut (impl Write + ?Sized)) -> Result<(), BlobError> {
        let unwritten = |cause| BlobError::Output { path: file.path.clone(), cause };
        let unread = BlobError::reading(&file.path);
        let blob = self.open(file.hashes.blob).map_err(&unread)?;
        blob.each_piece(&unread, |piece| out.write_all(piece).map_err(unwritten))
    }

    pub(super) fn open(&self, hash: BlobHash) -> io::Result<Blob> {
        let Some(place) = self.lookup.place(hash)? else {
            let tree = self.lookup.tree(hash)?.ok_or(ErrorKind::NotFound)?;
            return Ok(Blob::Large(Large {
                file: fs::File::open(self.disk.data_path(hash))?,
                tree,
            }));
        };
        let bytes = place.read(&*self.pack(place.pack)?)?;
        let is_sound = BlobHash::of(&bytes) == hash;
        is_sound.then_some(Blob::Small(bytes)).ok_or_else(|| ErrorKind::InvalidData.into())
    }

    /// As the index has it.
    pub(super) fn size(&self, hash: BlobHash) -> io::Result<u64> {
        match self.lookup.place(hash)? {
            Some(place) => Ok(place.size.into()),
            None => Ok(self.lookup.tree(hash)?.ok_or(ErrorKind::NotFound)?.size()),
        }
    }

    /// Whether all of a blob is here, and verifies.
    pub(super) fn has(&self, hash: BlobHash) -> bool {
        self.open(hash).and_then(|blob| blob.each_piece(identity, |_| Ok(()))).is_ok()
    }

    fn pack(&self, number: u32) -> io::Result<Arc<fs::File>> {
        let mut packs = lock(&self.packs);
        if let Some(open) = packs.get(&number) {
            return Ok(open.clone());
        }
        if packs.len() == OPEN_PACKS {
            packs.clear();
        }
        let opened = Arc::new(fs::File::open(self.disk.packs.path(number))?);
        Ok(packs.entry(number).or_insert(opened).clone())
    }
}

impl Blob {
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Small(bytes) => bytes.len() as u64,
            Self::Large(large) => large.tree.size(),
        }
    }

    /// All of it. The caller has checked [`Self::size`].
    pub(super) fn into_bytes(self) -> io::Result<Vec<u8>> {
        let Self::Small(bytes) = self else {
            let mut all = Vec::with_capacity(self.size() as usize);
            return self.each_piece(identity, |piece| all.write_all(piece)).map(|()| all);
        };
        Ok(bytes)
    }

    /// Reads it through, for its other hash.
    pub(super) fn hashes(&self, blob: BlobHash) -> io::Result<Hashes> {
        let mut sha256 = Sha256::new();
        self.each_piece(identity, |piece| {
            sha256.update(piece);
            Ok(())
        })?;
        Ok(Hashes { size: self.size(), sha256: Digest(sha256.finalize().into()), blob })
    }

    /// Each piece is read and checked while `take` has the one before it.
    fn each_piece<E: Send>(
        &self,
        unread: impl Fn(io::Error) -> E + Send,
        mut take: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let large = match self {
            Self::Small(bytes) => return take(bytes),
            Self::Large(large) => large,
        };
        let mut pieces = 0..large.tree.pieces();
        let next = move |piece: &mut Vec<u8>| match pieces.next() {
            Some(at) => large.piece(at, piece).map(|()| true).map_err(&unread),
            None => Ok(false),
        };
        overlap(next, take)
    }
}

impl Large {
    /// Reads piece `at` in place of what `piece` holds.
    pub(super) fn piece(&self, at: u64, piece: &mut Vec<u8>) -> io::Result<()> {
        let span = self.tree.span(at);
        piece.resize((span.end - span.start) as usize, 0);
        self.file.read_exact_at(piece, span.start)?;
        self.tree.holds(at, piece).then_some(()).ok_or_else(|| ErrorKind::InvalidData.into())
    }
}
