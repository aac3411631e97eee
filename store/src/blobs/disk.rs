//! iroh-blobs' file store, behind the few operations that we need. No other file names it.

use std::{
    collections::HashSet,
    fs, io,
    num::NonZeroU64,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use iroh_blobs::{
    Hash,
    api::{
        self, RequestError,
        blobs::{BlobStatus, EncodedItem},
    },
    protocol::{ChunkRanges, ChunkRangesExt},
    store::{
        GcConfig, IROH_BLOCK_SIZE, ProtectOutcome,
        fs::{FsStore, options::Options},
    },
};
use protocol::BlobHash;
use tokio::sync::Notify;

use super::{AT_ONCE, Source, blocking};

/// Blobs by their BLAKE3. What is read has been checked against that hash.
#[derive(Debug)]
pub(super) struct Disk {
    store: FsStore,
    options: Options,
}

/// A blob that is being read.
pub(super) struct Reading {
    pub(super) size: u64,
    items: stream::BoxStream<'static, EncodedItem>,
    /// Keeps the store from resting.
    _disk: Arc<Disk>,
}

/// What [`Disk::find`] found.
#[derive(Default)]
pub(super) struct Found {
    pub(super) bytes: u64,
    pub(super) files: Vec<PathBuf>,
    pub(super) is_in_database: bool,
    /// The blobs that were not looked for.
    pub(super) others: Vec<BlobHash>,
}

impl Disk {
    pub(super) async fn open(dir: &Path) -> io::Result<Self> {
        Self::open_with(dir, Options::new(dir)).await
    }

    async fn open_with(dir: &Path, options: Options) -> io::Result<Self> {
        let database = dir.join("blobs.db");
        let is_new = !database.exists();
        let store = FsStore::load_with_opts(database, options.clone()).await;
        let store = store.map_err(|error| io::Error::other(format!("{error:#}")))?;
        if is_new {
            sync_paths(dir.ancestors().take(2).map(Path::to_owned).collect()).await?;
        }
        // The database's lock is ours now, so these are left from imports that were cut short.
        for leftover in fs::read_dir(&options.path.temp_path)? {
            fs::remove_file(leftover?.path())?;
        }
        Ok(Self { store, options })
    }

    pub(super) async fn close(&self) {
        if let Err(error) = self.store.shutdown().await {
            tracing::debug!(%error, "the content store was closed already");
        }
    }

    /// The space that the blobs which pass `test` take, whole or not.
    pub(super) async fn find(&self, test: impl Fn(&BlobHash) -> bool) -> io::Result<Found> {
        let mut found = Found::default();
        for hash in self.store.list().hashes().await.map_err(cause)? {
            if !test(&BlobHash(hash.into())) {
                found.others.push(BlobHash(hash.into()));
                continue;
            }
            found.is_in_database = true;
            if let BlobStatus::Complete { size } = self.store.status(hash).await?
                && self.options.is_inlined_data(size)
            {
                found.bytes += size;
            }
        }
        for entry in fs::read_dir(&self.options.path.data_path)? {
            let path = entry?.path();
            let hash =
                path.file_stem().and_then(|it| blake3::Hash::from_hex(it.as_encoded_bytes()).ok());
            if hash.is_some_and(|hash| test(&BlobHash(hash.into()))) {
                found.bytes += path.metadata()?.len();
                found.files.push(path);
            }
        }
        Ok(found)
    }

    /// Deletes every other blob from the closed store in `dir`.
    ///
    /// Only its periodic collector may delete, so the store is opened with one, for a single run.
    pub(super) async fn retain(dir: &Path, keep: Vec<BlobHash>) -> io::Result<()> {
        let keep: HashSet<_> = keep.into_iter().map(|hash| Hash::from(hash.0)).collect();
        let (starts, mut runs) = tokio::sync::mpsc::unbounded_channel();
        let gc = GcConfig {
            interval: Duration::ZERO,
            add_protected: Some(Arc::new(move |live| {
                live.clone_from(&keep);
                let go = Arc::new(Notify::new());
                let is_watched = starts.send(go.clone()).is_ok();
                Box::pin(async move {
                    if is_watched {
                        go.notified().await;
                    }
                    ProtectOutcome::Continue
                })
            })),
        };
        let disk = Self::open_with(dir, Options { gc: Some(gc), ..Options::new(dir) }).await?;
        runs.recv().await.inspect(|first| first.notify_one());
        // The start of a second run says that the first went well. It fails on the closed store,
        // which is the only way to end the collector.
        let second = runs.recv().await;
        disk.close().await;
        second.map(|it| it.notify_one()).ok_or_else(|| io::Error::other("its database failed"))
    }

    /// Copies bytes in, over any copy that is there, and returns their hash.
    pub(super) async fn add(&self, source: Source) -> io::Result<BlobHash> {
        let add = || async {
            let progress = match &source {
                Source::Path(path) => self.store.add_path(std::path::absolute(path)?),
                Source::Bytes(bytes) => self.store.add_bytes(bytes.clone()),
            };
            Ok(BlobHash(progress.temp_tag().await.map_err(cause)?.hash().into()))
        };
        when_free(add).await
    }

    pub(super) async fn read(self: &Arc<Self>, hash: BlobHash) -> io::Result<Reading> {
        let start = || async {
            let mut items = self.store.export_bao(hash.0, ChunkRanges::all()).stream().boxed();
            match items.next().await {
                Some(EncodedItem::Size(size)) => Ok(Reading { size, items, _disk: self.clone() }),
                Some(EncodedItem::Error(error)) => Err(error.into()),
                _ => Err(io::ErrorKind::NotFound.into()),
            }
        };
        when_free(start).await
    }

    /// How many of a blob's first bytes verify, and its size.
    pub(super) async fn sound_part(self: &Arc<Self>, hash: BlobHash) -> Option<(u64, u64)> {
        let (mut reading, mut sound) = (self.read(hash).await.ok()?, 0);
        loop {
            match reading.next().await {
                Ok(Some(bytes)) => sound += bytes.len() as u64,
                Err(_) if sound == reading.size => return None,
                _ => return Some((sound, reading.size)),
            }
        }
    }

    /// Whether the store takes a blob for whole, though it does not verify.
    pub(super) async fn is_damaged(self: &Arc<Self>, hash: BlobHash) -> bool {
        self.store.has(hash.0).await.unwrap_or(false)
            && self.sound_part(hash).await.is_none_or(|(sound, size)| sound < size)
    }

    /// Where a blob is that is too large for the database.
    pub(super) fn data_path(&self, hash: BlobHash) -> PathBuf {
        self.options.path.data_path(&hash.0.into())
    }

    /// Part of a blob, with the hashes that prove it to be that part.
    pub(super) async fn piece(&self, hash: BlobHash, part: Range<u64>) -> io::Result<Vec<u8>> {
        let export = || self.store.export_bao(hash.0, ChunkRanges::bytes(part.clone()));
        when_free(|| async { export().bao_to_vec().await.map_err(cause) }).await
    }

    /// Keeps a blob's files open until the result is dropped. Without it, the store would flush
    /// them after every piece.
    pub(super) async fn expect_pieces(
        &self,
        hash: BlobHash,
        size: NonZeroU64,
    ) -> io::Result<impl Send + use<>> {
        Ok(self.store.import_bao(hash.0, size, 1).await?)
    }

    /// Stores a [`Self::piece`] if its proof holds.
    pub(super) async fn add_piece(
        &self,
        hash: BlobHash,
        part: Range<u64>,
        piece: Bytes,
    ) -> io::Result<()> {
        let part = ChunkRanges::bytes(part);
        let import = || self.store.import_bao_bytes(hash.0.into(), part.clone(), piece.clone());
        when_free(|| async { import().await.map_err(cause) }).await
    }

    /// Syncs the files of a blob that is not whole yet. Follow it with [`Self::make_durable`].
    pub(super) async fn sync_pieces(&self, hash: BlobHash) -> io::Result<()> {
        let (path, hash) = (&self.options.path, &Hash::from(hash.0));
        let files = [path.data_path(hash), path.outboard_path(hash), path.sizes_path(hash)];
        let files = files.into_iter().filter(|file| file.exists());
        sync_paths(files.chain([path.data_path.clone()]).collect()).await
    }

    /// Makes these blobs, given with their sizes, survive a power cut.
    pub(super) async fn make_durable(&self, blobs: Vec<(BlobHash, u64)>) -> io::Result<()> {
        let mut paths: Vec<_> =
            blobs.into_iter().flat_map(|(hash, size)| self.files_of(hash, size)).collect();
        if !paths.is_empty() {
            paths.push(self.options.path.data_path.clone());
        }
        // The store syncs only its database, which must not point at bytes that could be lost.
        sync_paths(paths).await?;
        self.store.sync_db().await.map_err(cause)
    }

    /// The files of a blob's data and hash tree. Either is in the database instead if it is small.
    fn files_of(&self, hash: BlobHash, size: u64) -> impl Iterator<Item = PathBuf> + use<> {
        let (options, hash) = (&self.options, Hash::from(hash.0));
        let blocks = size.div_ceil(IROH_BLOCK_SIZE.bytes() as u64);
        let tree_size = blocks.saturating_sub(1) * size_of::<[Hash; 2]>() as u64;
        let data = (!options.is_inlined_data(size)).then(|| options.path.data_path(&hash));
        let tree =
            (!options.is_inlined_outboard(tree_size)).then(|| options.path.outboard_path(&hash));
        data.into_iter().chain(tree)
    }
}

impl Reading {
    /// The next bytes, in order.
    pub(super) async fn next(&mut self) -> io::Result<Option<Bytes>> {
        while let Some(item) = self.items.next().await {
            match item {
                EncodedItem::Leaf(leaf) => return Ok(Some(leaf.data)),
                EncodedItem::Error(error) => return Err(error.into()),
                EncodedItem::Size(_) | EncodedItem::Parent(_) | EncodedItem::Done => {}
            }
        }
        Ok(None)
    }

    /// All of it. The caller has checked [`Self::size`].
    pub(super) async fn into_bytes(mut self) -> io::Result<Bytes> {
        let mut all = Vec::with_capacity(self.size as usize);
        while let Some(bytes) = self.next().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(all.into())
    }
}

fn cause(error: RequestError) -> io::Error {
    let api::Error::Io(cause) = error.into();
    cause
}

/// The store turns an operation away when too many wait for the same blob.
async fn when_free<T, F: Future<Output = io::Result<T>>>(attempt: impl Fn() -> F) -> io::Result<T> {
    let turned_away = |error: &io::Error| {
        error.kind() == io::ErrorKind::ResourceBusy && error.raw_os_error().is_none()
    };
    loop {
        match attempt().await {
            Err(error) if turned_away(&error) => tokio::time::sleep(Duration::from_millis(1)).await,
            result => return result,
        }
    }
}

/// Syncs side by side, so that the file system can commit many at once.
async fn sync_paths(paths: Vec<PathBuf>) -> io::Result<()> {
    let sync = |path: PathBuf| async { blocking(|| fs::File::open(path)?.sync_all()).await? };
    stream::iter(paths).map(sync).buffer_unordered(AT_ONCE).try_collect().await
}
