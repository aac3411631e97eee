//! A bundle's files, hashed, and all that follows from them.

use crate::{
    BlobHash, BundlePath, Digest, Entry, Hashes, LimitExceeded, Limits, Listing, ListingError,
    ManifestFile, Permissions, layout, yaml::YamlError,
};

/// One file of a bundle.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct File {
    pub path: BundlePath,
    pub executable: bool,
    pub hashes: Hashes,
}

/// The hashed files of a bundle, signed or not.
#[derive(Debug, Clone)]
pub struct Content {
    files: Vec<File>,
    sums: Vec<u8>,
    manifest: ManifestFile,
    permissions: Permissions,
}

/// Why some files are not a bundle.
#[derive(Debug, thiserror::Error)]
pub enum ContentError {
    #[error("there is no manifest.yaml")]
    NoManifest,
    #[error("`{0}` changed while it was being read")]
    Changed(&'static str),
    #[error("{file}: {cause}")]
    Yaml { file: &'static str, cause: YamlError },
    #[error(transparent)]
    Listing(#[from] ListingError),
    #[error(transparent)]
    Limit(#[from] LimitExceeded),
}

impl Content {
    /// Takes the files, with the bytes of the two that speak for the bundle: [`layout::MANIFEST`]
    /// and, if it is among them, [`layout::TOOLS`].
    pub fn new(
        mut files: Vec<File>,
        manifest: Option<&[u8]>,
        tools: Option<&[u8]>,
    ) -> Result<Self, ContentError> {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let entry = |File { path, executable, hashes }: &File| Entry {
            path: path.clone(),
            executable: *executable,
            sha256: hashes.sha256,
        };
        let sums = Listing::new(files.iter().map(entry).collect())?.to_bytes();
        Limits::BUNDLE_SIZE.check(size(&files))?;

        for (path, bytes) in [(layout::MANIFEST, manifest), (layout::TOOLS, tools)] {
            if find(&files, path).map(|file| file.hashes.sha256) != bytes.map(Digest::of) {
                return Err(ContentError::Changed(path));
            }
        }
        let invalid = |file| move |cause| ContentError::Yaml { file, cause };
        let manifest = ManifestFile::parse(manifest.ok_or(ContentError::NoManifest)?)
            .map_err(invalid(layout::MANIFEST))?;
        let permissions = Permissions::of(&files, tools).map_err(invalid(layout::TOOLS))?;
        Ok(Self { files, sums, manifest, permissions })
    }

    /// The files, sorted by path.
    pub fn files(&self) -> &[File] {
        &self.files
    }

    /// The file at `path`.
    pub fn file(&self, path: &str) -> Option<&File> {
        find(&self.files, path)
    }

    /// The manifest.
    pub fn manifest(&self) -> &ManifestFile {
        &self.manifest
    }

    /// What the bundle asks to be allowed.
    pub fn permissions(&self) -> &Permissions {
        &self.permissions
    }

    /// The bytes of all files.
    pub fn size(&self) -> u64 {
        size(&self.files)
    }

    /// The bytes of `SHA256SUMS`.
    pub fn sums(&self) -> &[u8] {
        &self.sums
    }

    /// The SHA-256 of [`Self::sums`].
    pub fn digest(&self) -> Digest {
        Digest::of(&self.sums)
    }

    /// The hash sequence for transfer: the BLAKE3 of `SHA256SUMS`, then of each file in its order.
    pub fn hash_sequence(&self) -> Vec<u8> {
        let files = self.files.iter().flat_map(|file| file.hashes.blob.0);
        BlobHash::of(&self.sums).0.into_iter().chain(files).collect()
    }

    /// The BLAKE3 of [`Self::hash_sequence`].
    pub fn root(&self) -> BlobHash {
        BlobHash::of(&self.hash_sequence())
    }
}

fn size(files: &[File]) -> u64 {
    files.iter().map(|file| file.hashes.size).sum()
}

fn find<'a>(files: &'a [File], path: &str) -> Option<&'a File> {
    files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|at| &files[at])
}
