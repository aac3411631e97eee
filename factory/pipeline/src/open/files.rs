//! The files that a walk found, by the paths that they have in the bundle.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, Read},
    path::Path,
};

use protocol::{BundlePath, Content, File, Hashes, Limits, layout};
use rayon::prelude::*;
use reader::{Budget, Found, Selection};

use super::{Hasher, OpenError};
use crate::{LeftOut, PER_THREAD, Source};

pub(super) struct Files(BTreeMap<BundlePath, Found>);

impl Files {
    pub(super) fn new(found: Vec<Found>) -> Result<Self, OpenError> {
        let mut files = BTreeMap::new();
        for file in found {
            // Two names on disk become one if they differ only in how an accent is stored.
            if let Some(twin) = files.insert(BundlePath::from_disk(&file.path)?, file) {
                return Err(OpenError::Duplicate(twin.path));
            }
        }
        Ok(Self(files))
    }

    /// The files that a draft shares, to lie under `prefix`, and what it leaves out.
    pub(super) fn shared(
        root: &Path,
        required: &str,
        prefix: &str,
    ) -> Result<(Self, Vec<LeftOut>), OpenError> {
        let mut walk = reader::walk(root, Selection::Shared, &mut Budget::default())?;
        let mut left_out = Vec::new();
        for skipped in walk.skipped {
            if skipped.reason.is_fault() || skipped.path == required {
                return Err(skipped.into());
            }
            left_out.push(LeftOut::from(skipped));
        }
        walk.files.iter_mut().for_each(|file| file.path.insert_str(0, prefix));
        Ok((Self::new(walk.files)?, left_out))
    }

    pub(super) fn contains(&self, path: &BundlePath) -> bool {
        self.0.contains_key(path)
    }

    /// Reads and hashes the files, and gives them in the order of a listing.
    pub(super) fn hash(&self, hasher: Hasher) -> Result<Vec<File>, OpenError> {
        let files = Vec::from_iter(&self.0).into_par_iter().with_min_len(PER_THREAD);
        let hashed = files.map(|(path, Found { location, executable, .. })| {
            let hashes = hash(location, hasher).map_err(OpenError::unreadable(location))?;
            Ok(File { path: path.clone(), executable: *executable, hashes })
        });
        hashed.collect()
    }

    /// The content that the hashed files make.
    pub(super) fn content(&self, hashed: Vec<File>) -> Result<Content, OpenError> {
        let (manifest, tools) = (self.yaml(layout::MANIFEST)?, self.yaml(layout::TOOLS)?);
        Ok(Content::new(hashed, manifest.as_deref(), tools.as_deref())?)
    }

    fn yaml(&self, file: &'static str) -> Result<Option<Vec<u8>>, OpenError> {
        let Some(found) = self.0.get(&file.parse()?) else { return Ok(None) };
        let bytes = read_to_limit(&found.location, Limits::MANIFEST.max())?;
        Limits::MANIFEST.check(bytes.len()).map_err(|limit| OpenError::TooLarge { file, limit })?;
        Ok(Some(bytes))
    }

    pub(super) fn into_sources(self) -> HashMap<BundlePath, Source> {
        self.0.into_iter().map(|(path, found)| (path, Source::Path(found.location))).collect()
    }
}

/// Reads at most one byte past `max`: enough for whatever checks the bytes to refuse them.
pub(super) fn read_to_limit(file: &Path, max: u64) -> Result<Vec<u8>, OpenError> {
    let mut bytes = Vec::new();
    fs::File::open(file)
        .and_then(|file| file.take(max + 1).read_to_end(&mut bytes))
        .map_err(OpenError::unreadable(file))?;
    Ok(bytes)
}

fn hash(path: &Path, hasher: Hasher) -> io::Result<Hashes> {
    let file = fs::File::open(path)?;
    hasher(path, file.metadata()?.len()).map_or_else(|| Hashes::read(file), Ok)
}
