//! The steps that `add`, `build` and `publish` share: open, sign, store, check.

use std::path::{Path, PathBuf};

use agent::Workflows;
use api::Kind;
use jiff::Timestamp;
use pipeline::Package;
use protocol::{
    Audience, BundleId, BundleKey, BundlePath, Content, Terms, VerifiedBundle, VerifiedRelease,
    layout, next_sequence,
};
use store::blobs::{Blobs, Source};

use super::Shelf;
use crate::{Error, Node, Result, blocking};

/// The most names in a summary of what was left out.
const NAMED: usize = 10;

impl Node {
    /// The key of the owner's bundle with that id.
    pub(crate) fn own(&self, id: &BundleId) -> BundleKey {
        BundleKey { publisher: self.me(), id: id.clone() }
    }

    /// The bundle at `path`, or each one under it.
    pub(super) fn bundles_at(&self, path: &Path) -> Result<Vec<PathBuf>> {
        blocking(|| Ok(pipeline::find_bundles(absolute(path)?)?))
    }

    pub(super) fn open_package(&self, path: &Path) -> Result<Package> {
        Ok(blocking(|| Package::open(path, &self.home.tmp()))?)
    }

    /// Signs `content` as the next release on `shelf`. Hold `signing` from loading the shelf until
    /// the release is recorded.
    pub(super) fn sign(
        &self,
        content: &Content,
        shelf: &Shelf,
        audience: Audience,
    ) -> Result<VerifiedBundle> {
        let digest = content.digest();
        let key = protocol::ReleaseKey { bundle: self.own(&content.manifest().id), digest };
        if let Some(reason) = crate::catalog::revoked(&self.ledger.read()?, &key)? {
            return Err(Error::new(
                Kind::Conflict,
                format!("you revoked this very content: {reason}"),
            )
            .hint("a revocation is permanent; raise the version in manifest.yaml"));
        }
        let issued_at = Timestamp::now();
        let terms = Terms {
            publisher: self.home.config()?.name(self.me()),
            sequence: next_sequence(shelf.sequence(), issued_at),
            audience,
            issued_at,
        };
        Ok(VerifiedBundle::sign(content.clone(), terms, &self.identity.key)?)
    }

    /// Copies the files of `package` into the store, durably.
    pub(super) async fn store(&self, bundle: &VerifiedBundle, package: &Package) -> Result<()> {
        let progress = self
            .activities
            .begin(format!("storing {}", bundle.release().id), bundle.release().size);
        let source = |file: &protocol::File| {
            progress.advance(file.hashes.size);
            match package.source(file) {
                pipeline::Source::Path(path) => Source::Path(path),
                pipeline::Source::Bytes(bytes) => Source::Bytes(bytes),
            }
        };
        Ok(self.blobs.put(bundle, source).await?)
    }
}

/// The workflows of a stored release. Most bundles have none.
pub(crate) async fn workflows(blobs: &Blobs, release: &VerifiedRelease) -> Result<Workflows> {
    let path = release.manifest().workflows.as_ref().map_or(layout::WORKFLOWS, BundlePath::as_str);
    let Some(bytes) = blobs.read_path(release, path).await? else {
        return Ok(Workflows::default());
    };
    Workflows::parse(&bytes).map_err(|error| Error::new(Kind::Invalid, error).about(path))
}

/// The daemon's working folder means nothing to its callers.
pub(crate) fn absolute(path: &Path) -> Result<&Path> {
    let relative =
        || Error::new(Kind::Invalid, format!("the path {} is not absolute", path.display()));
    path.is_absolute().then_some(path).ok_or_else(relative)
}

/// What a person should know was left out of `package`.
pub(super) fn left_out(package: &Package) -> Vec<String> {
    let all = package.left_out();
    let more = (all.len() > NAMED).then(|| format!("left out {} more", all.len() - NAMED));
    all.iter().take(NAMED).map(|it| format!("left out {it}")).chain(more).collect()
}
