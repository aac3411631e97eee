//! The steps that `add`, `build` and `publish` share: open, sign, store, check.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use api::Kind;
use jiff::Timestamp;
use pipeline::Package;
use protocol::{
    Audience, BundleId, BundleKey, Content, ReleaseKey, Terms, VerifiedBundle, next_sequence,
};
use rayon::prelude::*;
use store::blobs::{Source, Spool};

use super::{Shelf, Viewer, batch::Batch, contents::workflows_path, policy, workflows};
use crate::{Actor, Error, Node, Result, blocking, catalog, trust::grants};

/// How many bundles of a folder are open at once, and share one commit.
pub(super) const AT_ONCE: usize = 256;
/// The most names in a summary of what was left out.
const NAMED: usize = 10;

/// The owner's content, signed and not yet recorded. Hold `signing` from making one until then.
pub(super) struct Staged {
    /// What an error calls it.
    pub subject: String,
    pub bundle: VerifiedBundle,
    /// The audience that was asked for, which the manifest may have narrowed.
    pub wanted: Audience,
    /// The bundle's releases as they were when it was signed.
    pub shelf: Shelf,
    /// Where its files are, if they are still to be stored.
    pub package: Option<Package>,
    pub notes: Vec<String>,
}

/// The bundles and skills at a path.
pub(super) struct Tree {
    root: PathBuf,
    pub paths: Vec<PathBuf>,
    seen: HashSet<BundleKey>,
    spool: Spool,
}

impl Node {
    /// The key of the owner's bundle with that id.
    pub(crate) fn own(&self, id: &BundleId) -> BundleKey {
        BundleKey { publisher: self.me(), id: id.clone() }
    }

    pub(super) fn tree(&self, actor: &Actor, path: &Path) -> Result<Tree> {
        let root = self.allowed_path(actor, path)?;
        Ok(Tree {
            root: root.into(),
            paths: blocking(|| pipeline::find_bundles(root))?,
            seen: HashSet::new(),
            spool: self.blobs.spool(),
        })
    }

    /// Opens the next bundles of `tree`, each with what an error calls it.
    pub(super) fn open_some(&self, tree: &mut Tree, batch: &mut Batch) -> Vec<(String, Package)> {
        let paths: Vec<_> = tree.paths.drain(..tree.paths.len().min(AT_ONCE)).collect();
        let (tmp, hasher) = (self.home.tmp(), |file: &Path, size| tree.spool.hash(file, size));
        let opened = paths.par_iter().map(|path| Package::open_with(path, &tmp, &hasher));
        let opened: Vec<_> = blocking(|| opened.collect());
        let mut packages = Vec::new();
        for (path, package) in paths.iter().zip(opened) {
            let subject = path.strip_prefix(tree.root.parent().unwrap_or(&tree.root));
            let subject = subject.unwrap_or(path).display().to_string();
            let package = package.map_err(Error::from).and_then(|package| {
                let id = &package.content().manifest().id;
                let key = package.signed().map_or_else(|| self.own(id), |it| it.release().bundle());
                let twin = format!("another in this folder has the id `{id}` too");
                tree.seen.insert(key).then_some(package).ok_or(Error::new(Kind::Conflict, twin))
            });
            packages.extend(batch.check(&subject, package).map(|package| (subject, package)));
        }
        packages
    }

    /// Signs a package for the audience that `audience` picks, given the releases so far.
    pub(super) fn stage(
        &self,
        viewer: &Viewer,
        (subject, mut package): (String, Package),
        audience: impl Fn(&BundleId, &Shelf) -> Result<Audience>,
    ) -> Result<Staged> {
        let shelf = viewer.shelf(&self.own(&package.content().manifest().id))?;
        number_skill(&mut package, &shelf)?;
        let wanted = audience(&package.content().manifest().id, &shelf)?;
        let bundle = self.sign(viewer, package.content(), &shelf, wanted)?;
        Ok(Staged {
            subject,
            bundle,
            wanted,
            shelf,
            notes: left_out(&package),
            package: Some(package),
        })
    }

    /// Signs `content` as the next release on `shelf`.
    pub(super) fn sign(
        &self,
        viewer: &Viewer,
        content: &Content,
        shelf: &Shelf,
        audience: Audience,
    ) -> Result<VerifiedBundle> {
        let key = ReleaseKey { bundle: self.own(&content.manifest().id), digest: content.digest() };
        if let Some(reason) = catalog::revoked(&viewer.view, &key)? {
            return Err(Error::new(
                Kind::Conflict,
                format!("you revoked this very content: {reason}"),
            )
            .hint("a revocation is permanent; change the content or its version, or delete it"));
        }
        let issued_at = Timestamp::now();
        let sequence = next_sequence(shelf.sequence(), issued_at);
        let audience = audience.within(content.manifest().widest_audience);
        let epoch = grants::epoch(&viewer.view, self.me(), audience)?;
        let terms = Terms { publisher: viewer.name.clone(), sequence, audience, epoch, issued_at };
        Ok(VerifiedBundle::sign(content.clone(), terms, &self.identity.key)?)
    }

    /// Stores what has a package, and gives back those whose files, workflows and policy hold.
    pub(super) async fn store_staged(
        &self,
        staged: Vec<Staged>,
        batch: &mut Batch,
    ) -> Result<Vec<Staged>> {
        let packed: Vec<_> =
            staged.iter().filter_map(|it| Some((&it.bundle, it.package.as_ref()?))).collect();
        let mut stored = self.store(&packed).await?.into_iter();
        let mut sound = Vec::new();
        for it in staged {
            let mut result = it.package.as_ref().and_then(|_| stored.next()).unwrap_or(Ok(()));
            if result.is_ok()
                && it.bundle.content().file(workflows_path(it.bundle.release())).is_some()
            {
                result = workflows(&self.blobs, it.bundle.release()).await.map(drop);
            }
            if result.is_ok() && it.bundle.content().file(protocol::layout::GATE).is_some() {
                result = policy(&self.blobs, it.bundle.release()).await.map(drop);
            }
            sound.extend(batch.check(&it.subject, result).map(|()| it));
        }
        Ok(sound)
    }

    /// Copies the files of each package into the store, durably.
    pub(crate) async fn store(
        &self,
        all: &[(&VerifiedBundle, &Package)],
    ) -> Result<Vec<Result<()>>> {
        let bundles: Vec<_> = all.iter().map(|(bundle, _)| *bundle).collect();
        let progress = self
            .activities
            .begin("storing".into(), bundles.iter().map(|it| it.release().size).sum());
        let source = |at: usize, file: &protocol::File| {
            progress.advance(file.hashes.size);
            all[at].1.source(file).map(|source| match source {
                pipeline::Source::Path(path) => Source::Path(path),
                pipeline::Source::Bytes(bytes) => Source::Bytes(bytes),
            })
        };
        Ok(self.blobs.put_all(&bundles, source).await?.into_iter().map(|it| Ok(it?)).collect())
    }
}

/// A skill has no manifest to raise a version in. Unless it declares a higher one, it keeps the
/// version that it had when it was last like this, and else gets the next patch.
fn number_skill(package: &mut Package, shelf: &Shelf) -> Result<()> {
    let highest = shelf.published().max_by_key(|it| &it.version);
    let (Some(declared), Some(highest)) = (package.skill_version(), highest) else { return Ok(()) };
    if declared > Some(&highest.version) {
        return Ok(());
    }
    // Revoked content must be known for what it is, and not come back under a new number.
    for earlier in shelf.published().filter(|it| it.revoked.is_some()).chain([highest]) {
        package.set_version(&earlier.version).map_err(Error::invalid)?;
        if package.content().digest() == earlier.digest {
            return Ok(());
        }
    }
    package.set_version(&highest.version.next_patch()).map_err(Error::invalid)
}

/// What a person should know was left out of `package`.
fn left_out(package: &Package) -> Vec<String> {
    let all = package.left_out();
    let more = (all.len() > NAMED).then(|| format!("left out {} more", all.len() - NAMED));
    all.iter().take(NAMED).map(|it| format!("left out {it}")).chain(more).collect()
}
