use std::{collections::BTreeMap, fs, os::unix::fs::PermissionsExt, path::Path};

use bytes::Bytes;
use futures::future::try_join_all;
use protocol::{
    Audience, Content, File, Hashes, SecretKey, Statement, Terms, VerifiedBundle, VerifiedRelease,
    layout,
};
use serde_json::json;
use tempfile::TempDir;

use super::*;

/// A signed bundle with its bytes.
pub(super) struct Sample {
    pub(super) bundle: VerifiedBundle,
    bytes: BTreeMap<String, Bytes>,
}

fn key() -> SecretKey {
    SecretKey::from_seed([1; 32])
}

pub(super) fn noise(size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&size.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

pub(super) async fn store() -> (Blobs, TempDir) {
    let dir = TempDir::new().unwrap();
    (Blobs::open(dir.path()).await.unwrap(), dir)
}

impl Sample {
    pub(super) fn new(files: impl IntoIterator<Item = (impl Into<String>, Vec<u8>)>) -> Self {
        let mut bytes = BTreeMap::from([(layout::MANIFEST.to_owned(), Bytes::from("id: notes"))]);
        bytes.extend(files.into_iter().map(|(path, data)| (path.into(), data.into())));
        let file = |(path, data): (&String, &Bytes)| File {
            path: path.parse().unwrap(),
            executable: path.ends_with(".sh"),
            hashes: Hashes::of(data),
        };
        let manifest = Some(&bytes[layout::MANIFEST][..]);
        let content = Content::new(bytes.iter().map(file).collect(), manifest, None).unwrap();
        let terms = Terms {
            publisher: "studio".parse().unwrap(),
            sequence: 1,
            epoch: 0,
            audience: Audience::Friends,
            issued_at: Default::default(),
        };
        Self { bundle: VerifiedBundle::sign(content, terms, &key()).unwrap(), bytes }
    }

    /// Has a file of each size that is stored or sent in its own way.
    pub(super) fn mixed() -> Self {
        Self::new([
            ("empty", vec![]),
            ("rag/a.md", b"# A".to_vec()),
            ("rag/medium", noise(100_000)),
            ("rag/large", noise(4_500_000)),
            ("scripts/run.sh", b"true".to_vec()),
        ])
    }

    pub(super) fn release(&self) -> &VerifiedRelease {
        self.bundle.release()
    }

    pub(super) fn file(&self, path: &str) -> &File {
        self.bundle.content().file(path).unwrap()
    }

    fn source(&self, file: &File) -> Source {
        Source::Bytes(self.bytes[file.path.as_str()].clone())
    }

    pub(super) async fn stored(&self) -> (Blobs, TempDir) {
        let (blobs, dir) = store().await;
        blobs.put(&self.bundle, |file| self.source(file)).await.unwrap();
        (blobs, dir)
    }

    /// The release as a dishonest publisher could sign it.
    pub(super) fn release_with(&self, field: &str, value: serde_json::Value) -> VerifiedRelease {
        let [_, (_, signed), _] = self.bundle.seal();
        let mut fields: serde_json::Value = serde_json::from_slice(signed).unwrap();
        fields[field] = value;
        let signed = fields.to_string().into_bytes();
        let manifest = self.release().manifest().bytes();
        Statement::from_parts(&signed, &key().sign(&signed), manifest).unwrap().try_into().unwrap()
    }
}

/// The file that has a blob, and where in it that starts.
pub(super) fn location(blobs: &Blobs, file: &File) -> (PathBuf, usize) {
    let (disk, hash) = (blobs.disk().unwrap(), file.hashes.blob);
    match disk.index.lookup().unwrap().place(hash).unwrap() {
        Some(place) => (disk.packs.path(place.pack), place.offset as usize),
        None => (disk.data_path(hash), 0),
    }
}

/// Changes one stored byte of a file.
pub(super) fn damage(blobs: &Blobs, file: &File) {
    let (path, start) = location(blobs, file);
    let mut bytes = fs::read(&path).unwrap();
    bytes[start + 50_000] ^= 1;
    fs::write(path, bytes).unwrap();
}

/// What a crash at this moment would leave, if all that was written reached the disk.
pub(super) fn copy_of(dir: &Path) -> TempDir {
    let (copy, mut cp) = (TempDir::new().unwrap(), std::process::Command::new("cp"));
    assert!(cp.arg("-R").arg(dir.join(".")).arg(copy.path()).status().unwrap().success());
    copy
}

#[tokio::test]
async fn what_was_put_is_there_after_the_source_is_gone_and_the_store_is_reopened() {
    let (sample, (blobs, dir), folder) = (Sample::mixed(), store().await, TempDir::new().unwrap());
    let on_disk = |file: &File| {
        let path = folder.path().join(file.hashes.blob.hex());
        fs::write(&path, &sample.bytes[file.path.as_str()]).unwrap();
        Source::Path(path)
    };
    blobs.put(&sample.bundle, on_disk).await.unwrap();
    folder.close().unwrap();
    blobs.close().await;

    let blobs = Blobs::open(dir.path()).await.unwrap();
    let loaded = blobs.load(sample.release()).await.unwrap();
    assert_eq!(loaded.content().files(), sample.bundle.content().files());
    for (path, bytes) in &sample.bytes {
        assert!(blobs.read(sample.file(path)).await.unwrap() == bytes, "{path}");
    }
}

#[tokio::test]
async fn what_was_put_is_on_disk_before_the_store_is_closed() {
    let sample = Sample::new([("a.md", b"# A".to_vec())]);
    let (_open, dir) = sample.stored().await;
    let copy = copy_of(dir.path());
    let after_crash = Blobs::open(copy.path()).await.unwrap();
    assert!(after_crash.load(sample.release()).await.is_ok());
}

#[tokio::test]
async fn a_file_that_changed_since_it_was_hashed_is_named() {
    let (sample, (blobs, _dir)) = (Sample::new([("a.md", b"# A".to_vec())]), store().await);
    let edited = |file: &File| match file.path.as_str() {
        "a.md" => Source::Bytes("# B".into()),
        _ => sample.source(file),
    };
    let error = blobs.put(&sample.bundle, edited).await.unwrap_err();
    assert_eq!(error.to_string(), "`a.md` changed while it was being read");
    assert!(matches!(blobs.load(sample.release()).await, Err(BlobError::Missing(_))));
}

#[tokio::test]
async fn damage_is_named_by_every_read_and_mended_by_a_new_put() {
    let sample = Sample::mixed();
    let ((blobs, _dir), file) = (sample.stored().await, sample.file("rag/medium"));
    damage(&blobs, file);
    for error in [
        blobs.load(sample.release()).await.unwrap_err(),
        blobs.read(file).await.unwrap_err(),
        blobs.checkout(sample.release()).await.unwrap_err(),
    ] {
        assert_eq!(error.to_string(), "the stored copy of `rag/medium` is damaged");
    }
    assert_eq!(
        blobs
            .read_path(sample.release(), "rag/a.md", protocol::Limits::MANIFEST)
            .await
            .unwrap()
            .unwrap(),
        "# A"
    );

    damage(&blobs, sample.file("rag/large"));
    assert!(matches!(blobs.read(sample.file("rag/large")).await, Err(BlobError::Damaged(_))));
    blobs.put(&sample.bundle, |file| sample.source(file)).await.unwrap();
    assert!(blobs.load(sample.release()).await.is_ok());
}

#[tokio::test]
async fn a_release_that_misstates_its_content_does_not_load() {
    let sample = Sample::new([("run.sh", b"true".to_vec())]);
    let (blobs, _dir) = sample.stored().await;
    for (field, value, named) in [
        ("size", json!(3), "size"),
        ("files", json!(1), "number of files"),
        ("files", json!(3), "number of files"),
        ("digest", json!(protocol::Digest::of(b"")), "digest"),
        ("permissions", json!(protocol::Permissions::default()), "permissions"),
    ] {
        let error = blobs.load(&sample.release_with(field, value)).await.unwrap_err();
        assert_eq!(error.to_string(), format!("the content does not match the signed {named}"));
    }
}

#[tokio::test]
async fn a_path_is_read_only_if_it_is_listed_and_small() {
    let sample = Sample::new([("big.yaml", noise(70_000))]);
    let (blobs, _dir) = sample.stored().await;
    assert_eq!(
        blobs.read_path(sample.release(), "other.yaml", protocol::Limits::MANIFEST).await.unwrap(),
        None
    );
    let error = blobs
        .read_path(sample.release(), "big.yaml", protocol::Limits::MANIFEST)
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("big.yaml") && error.contains("64 KiB"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn many_tasks_can_put_and_load_equal_files_at_once() {
    let sample = Arc::new(Sample::new((0..20).map(|n| (format!("{n}.md"), b"same".to_vec()))));
    let (blobs, _dir) = store().await;
    let tasks = (0..20).map(|_| {
        let (blobs, sample) = (blobs.clone(), sample.clone());
        tokio::spawn(async move {
            blobs.put(&sample.bundle, |file| sample.source(file)).await?;
            blobs.load(sample.release()).await
        })
    });
    for loaded in try_join_all(tasks).await.unwrap() {
        assert_eq!(loaded.unwrap().content().files().len(), 21);
    }
}

#[tokio::test]
async fn tasks_that_ask_at_once_get_one_read_only_checkout() {
    let sample = Sample::new([("a/b.md", b"# B".to_vec()), ("run.sh", b"true".to_vec())]);
    let (blobs, _dir) = sample.stored().await;
    let tasks = (0..8).map(|_| {
        let (blobs, release) = (blobs.clone(), sample.release().clone());
        tokio::spawn(async move { blobs.checkout(&release).await.unwrap() })
    });
    let mut dirs = try_join_all(tasks).await.unwrap();
    dirs.dedup();
    let [dir] = &dirs[..] else { panic!("{dirs:?}") };
    let mode = |path| fs::metadata(dir.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("a/b.md"), mode("run.sh")), (0o444, 0o555));
}

#[tokio::test]
async fn a_checkout_that_was_changed_is_written_anew() {
    fn rewrite(path: &Path, text: &str, mode: u32) {
        fs::remove_file(path).unwrap();
        fs::write(path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }
    let sample = Sample::new([("a.md", b"# A".to_vec()), ("same.md", b"# A".to_vec())]);
    let (blobs, _dir) = sample.stored().await;
    let changes: [fn(&Path); 6] = [
        |file| rewrite(file, "# B", 0o444),
        |file| rewrite(file, "# A", 0o555),
        |file| fs::remove_file(file).unwrap(),
        |file| fs::write(file.with_file_name("extra"), "").unwrap(),
        |file| fs::create_dir(file.with_file_name("extra")).unwrap(),
        |file| {
            fs::remove_file(file).unwrap();
            std::os::unix::fs::symlink("same.md", file).unwrap();
        },
    ];
    for change in changes {
        change(&blobs.checkout(sample.release()).await.unwrap().join("a.md"));
        let dir = blobs.checkout(sample.release()).await.unwrap();
        assert_eq!(fs::read(dir.join("a.md")).unwrap(), b"# A");
        assert_eq!(fs::symlink_metadata(dir.join("a.md")).unwrap().permissions().mode(), 0o100444);
        assert_eq!(fs::read_dir(dir).unwrap().count(), 3);
    }
}

#[tokio::test]
async fn a_store_rests_only_when_unused_and_opens_again_with_all_that_it_had() {
    let ((blobs, _dir), sample) = (store().await, Sample::mixed());
    blobs.put(&sample.bundle, |file| sample.source(file)).await.unwrap();
    let is_open_after_resting = async || {
        blobs.rest().await;
        lock(&blobs.0.disk).is_some()
    };
    for _ in 0..20 {
        let reading = blobs.reader().await.unwrap();
        assert!(is_open_after_resting().await && is_open_after_resting().await);
        drop(reading);
        assert!(!is_open_after_resting().await);
    }
    assert!(blobs.load(sample.release()).await.is_ok());
}

#[tokio::test]
async fn nothing_is_freed_under_a_lease_and_the_wait_holds_up_no_other() {
    let sample = Sample::mixed();
    let (blobs, _dir) = sample.stored().await;
    let (lease, mut idle) = (blobs.lease().await, std::pin::pin!(blobs.idle()));
    assert!(futures::poll!(&mut idle).is_pending());
    blobs.load(sample.release()).await.unwrap();
    drop(lease);
    assert!(
        idle.await.free(Garbage::Everything, Vec::new()).await.unwrap() > sample.release().size
    );
    assert!(matches!(blobs.read(sample.file("rag/a.md")).await, Err(BlobError::Missing(_))));
}

#[tokio::test]
async fn freeing_gives_back_the_space_between_blobs_that_stay() {
    let sample =
        |from: usize| Sample::new((from..from + 200).map(|at| (at.to_string(), noise(at))));
    let (gone, kept, later) = (sample(10_000), sample(10_100), sample(20_000));
    let (blobs, dir) = gone.stored().await;
    blobs.put(&kept.bundle, |file| kept.source(file)).await.unwrap();
    let packed = || blobs.disk().unwrap().packs.all().unwrap().values().sum::<u64>();
    let free = async || {
        blobs.idle().await.free(Garbage::Everything, vec![kept.release().clone()]).await.unwrap()
    };
    let (before, freed) = (packed(), free().await);
    assert!(freed > 1_000_000 && packed() == before - freed, "{freed} of {before}");
    assert_eq!(free().await, 0);

    blobs.put(&later.bundle, |file| later.source(file)).await.unwrap();
    blobs.close().await;
    let blobs = Blobs::open(dir.path()).await.unwrap();
    assert!(blobs.load(kept.release()).await.is_ok() && blobs.load(later.release()).await.is_ok());
    assert!(matches!(blobs.load(gone.release()).await, Err(BlobError::Missing(_))));
}

#[tokio::test]
async fn what_a_crash_left_at_the_end_of_a_pack_is_passed_over_and_freed() {
    let (first, second) = (Sample::new([("a", noise(100))]), Sample::new([("a", noise(200))]));
    let (blobs, dir) = first.stored().await;
    let (pack, _) = location(&blobs, first.file("a"));
    blobs.close().await;
    fs::write(&pack, [fs::read(&pack).unwrap(), noise(777)].concat()).unwrap();

    let blobs = Blobs::open(dir.path()).await.unwrap();
    blobs.put(&second.bundle, |file| second.source(file)).await.unwrap();
    let both = vec![first.release().clone(), second.release().clone()];
    assert_eq!(blobs.idle().await.free(Garbage::Everything, both).await.unwrap(), 777);
    assert!(
        blobs.load(first.release()).await.is_ok() && blobs.load(second.release()).await.is_ok()
    );
}

#[tokio::test]
async fn a_bundle_of_many_packs_and_a_file_at_each_edge_of_a_piece_read_back() {
    let piece = PIECE as usize;
    let sizes = (piece - 20..=piece + 1).chain([2 * piece, 2 * piece + 1]);
    let sample = Sample::new(sizes.map(|size| (size.to_string(), noise(size))));
    let (blobs, _dir) = sample.stored().await;
    assert_eq!(blobs.disk().unwrap().packs.all().unwrap().len(), 2);
    let loaded = blobs.load(sample.release()).await.unwrap();
    assert_eq!(loaded.content().files(), sample.bundle.content().files());
}

#[tokio::test]
async fn a_large_file_is_stored_as_it_was_when_a_spool_hashed_it() {
    let (sample, (blobs, dir)) = (Sample::new([("large", noise(2_500_000))]), store().await);
    let (source, spool) = (dir.path().join("source"), blobs.spool());
    fs::write(&source, noise(2_500_000)).unwrap();
    assert_eq!(spool.hash(&source, 2_500_000), Some(sample.file("large").hashes));
    fs::write(&source, noise(2_400_000)).unwrap();
    let on_disk = |file: &File| match file.path.as_str() {
        "large" => Source::Path(source.clone()),
        _ => sample.source(file),
    };
    blobs.put(&sample.bundle, on_disk).await.unwrap();
    assert!(blobs.load(sample.release()).await.is_ok());

    assert_eq!(blobs.spool().hash(&source, 2_500_000), None, "it may be stored already");
    assert!(spool.hash(&source, 2_400_000).is_some());
    drop(spool);
    assert_eq!(fs::read_dir(dir.path().join(TEMP)).unwrap().count(), 0);
}
