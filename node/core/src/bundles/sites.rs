//! A site is read into a snapshot, which the factory then reads like any file.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use api::Kind;
use pipeline::Address;
use reader::{AddressPolicy, Reach, Site, SiteError, Snapshot};

use crate::{Actor, Error, Node, Result, blocking, ingest, library};

/// Where the owner's snapshots lie, under the node's data. No upload has a folder of this name.
const FOLDER: &str = "sites";
/// For so long a snapshot answers questions without the site being asked again.
const FRESH: Duration = Duration::from_secs(3600);

/// Why a site is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// Its URL was given, to build from.
    Named,
    /// Its URL was given with an intent.
    Asked,
    /// Its URL is remembered.
    Refresh,
}

impl Node {
    /// The path at which the owner's `source` is read: a site's snapshot, brought up to date.
    pub(crate) async fn readable(
        &self,
        actor: &Actor,
        source: &Path,
        occasion: Occasion,
    ) -> Result<PathBuf> {
        match Address::of(source) {
            Address::Site if actor.owns_machine() => self.renew(&site(source)?, occasion).await,
            Address::Site => {
                Err(Error::new(Kind::Forbidden, "only the owner's token may name a site here")
                    .hint("build a bundle from it, and ask that"))
            }
            Address::Git => Err(Error::invalid("only `build` takes a git URL")
                .hint("build a bundle from it, or clone it and name the folder")),
            Address::Ingest => self.ingested(actor, source),
            Address::Path => self.allowed_path(actor, source).map(Into::into),
        }
    }

    /// The same for all that an intent is to be answered from.
    pub(crate) async fn all_readable(
        &self,
        actor: &Actor,
        from: &[PathBuf],
    ) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for source in from {
            paths.push(self.readable(actor, source, Occasion::Asked).await?);
        }
        Ok(paths)
    }

    /// The same for one of the owner's standing sources, which the owner has named already.
    pub(super) async fn readable_standing(
        &self,
        source: PathBuf,
        occasion: Occasion,
    ) -> Result<PathBuf> {
        match Address::of(&source) {
            Address::Site => self.renew(&site(&source)?, occasion).await,
            Address::Ingest => self.ingest_folder(&source),
            _ => Ok(source),
        }
    }

    /// Reads a site for a token or an admin: at public addresses, and with nothing that the owner has read.
    pub(super) async fn read_for_token(&self, source: &Path, folder: &Path) -> Result<PathBuf> {
        self.read_site(&site(source)?, Reach::Public, None, folder).await
    }

    /// Where the snapshot of `source` lies, if it is a site.
    pub(crate) fn snapshot_of(&self, source: &Path) -> Option<PathBuf> {
        let site = site(source).ok().filter(|_| Address::of(source) == Address::Site)?;
        Some(Snapshot::path(&self.snapshots(), &site))
    }

    /// Deletes the snapshots that no bundle and no source needs, and gives their size.
    pub(super) fn free_snapshots(&self) -> Result<u64> {
        let built = library::built(&self.ledger.read()?)?.into_iter().filter_map(|it| it.origin);
        let standing = self.home.config()?.sources.0.into_iter().map(PathBuf::from);
        let sources = built.flat_map(|it| it.sources).chain(standing);
        let needed = Vec::from_iter(sources.filter_map(|it| self.snapshot_of(&it)));
        // A fresh one may be on its way into a bundle.
        let is_spare = |it: &PathBuf| !needed.contains(it) && !is_fresh(it);
        let all = fs::read_dir(self.snapshots()).into_iter().flatten().flatten();
        let delete =
            |it: PathBuf| it.metadata().and_then(|was| fs::remove_file(it).map(|()| was.len()));
        Ok(all.map(|it| it.path()).filter(is_spare).flat_map(delete).sum())
    }

    async fn renew(&self, site: &Site, occasion: Occasion) -> Result<PathBuf> {
        let path = Snapshot::path(&self.snapshots(), site);
        let earlier = blocking(|| Snapshot::load(&path));
        let reach = match (&earlier, occasion) {
            (Some(earlier), Occasion::Asked) if is_fresh(&path) && earlier.has_text() => {
                return Ok(path);
            }
            (Some(earlier), Occasion::Refresh) => earlier.reach(),
            _ => Reach::OwnHost,
        };
        self.read_site(site, reach, earlier, &self.snapshots()).await
    }

    async fn read_site(
        &self,
        site: &Site,
        reach: Reach,
        earlier: Option<Snapshot>,
        folder: &Path,
    ) -> Result<PathBuf> {
        let progress = self.activities.count(format!("reading {site}"), 1);
        let show = |done: usize, known: usize| progress.set_of(done as u64, known as u64);
        let snapshot = site.read(AddressPolicy::public(), reach, earlier, show).await?;
        let path = Snapshot::path(folder, site);
        blocking(|| snapshot.save(&path)).map_err(Error::disk(&path))?;
        Ok(path)
    }

    fn snapshots(&self) -> PathBuf {
        self.home.data().join(FOLDER)
    }
}

/// How a source is remembered: without credentials, the owner's snapshot by its URL, and the folder of
/// a source that is sent its documents by that source's name.
pub(crate) fn remembered(source: &Path) -> PathBuf {
    let url = match Address::of(source) {
        Address::Ingest => return source.into(),
        _ if let Some(named) = ingest::source_at(source) => return named,
        Address::Site => site(source).ok().map(|it| it.to_string()),
        _ if source.parent().is_some_and(|it| it.ends_with(FOLDER)) => Snapshot::url_at(source),
        _ => None,
    };
    url.map_or_else(|| crate::real(&pipeline::without_credentials(source)), Into::into)
}

fn site(source: &Path) -> Result<Site> {
    Ok(Site::parse(&source.to_string_lossy())?)
}

fn is_fresh(snapshot: &Path) -> bool {
    let written = snapshot.metadata().and_then(|it| it.modified());
    written.is_ok_and(|it| it.elapsed().is_ok_and(|age| age < FRESH))
}

impl From<SiteError> for Error {
    fn from(error: SiteError) -> Self {
        let kind = match error {
            SiteError::Refused { .. } => Kind::Forbidden,
            SiteError::Url(_) | SiteError::Failed { .. } => Kind::Invalid,
        };
        Self::new(kind, &error).hint(error.hint())
    }
}
