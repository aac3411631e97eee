//! `fetch`: consent, transfer, verify, install.

use std::collections::HashSet;

use api::{
    Kind, Remote,
    bundles::{Bundle, Fetch, Format, Offer},
    contents::Download,
    events::EventKind,
};
use futures::{StreamExt, TryFutureExt, future::join_all, stream};
use mesh::DownloadError;
use pipeline::Package;
use protocol::{BundleKey, ReleaseKey, VerifiedBundle, VerifiedRelease};
use store::{blobs::BlobError, records::View};

use super::{Among, Answer, Consent, Listed, Viewer, batch::Batch};
use crate::{
    Actor, Error, Node, Result, audit::Note, blocking, catalog, daemon::report, feed, library,
};

/// How many bundles are transferred side by side.
pub(super) const SIDE_BY_SIDE: usize = 8;

impl Node {
    /// Installs announced bundles. Nothing is transferred until each of them has consent.
    pub async fn fetch(&self, actor: &Actor, call: Fetch) -> Result<Vec<Bundle>> {
        if call.refs.is_empty() && !call.updates {
            return Err(Error::new(Kind::Invalid, "name a bundle, or ask for updates"));
        }
        let is_open_ended = call.updates || call.refs.iter().any(|it| it.ends_with('*'));
        if is_open_ended
            || wanted(&self.viewer()?, &call).is_err_and(|error| error.kind() == Kind::NotFound)
        {
            self.catch_up().await;
        }
        let viewer = self.viewer()?;
        let (mut batch, mut consents) = (Batch::default(), Vec::new());
        for listed in wanted(&viewer, &call)? {
            if !Self::has_content(&viewer.view, &listed.key())? {
                self.online()?;
            }
            match Consent::ask(
                &viewer,
                &listed,
                Answer { actor, yes: call.yes, named: &call.consents },
            )? {
                Ok(consent) => {
                    let installed =
                        viewer.shelf(&listed.bundle())?.installed().map(|it| it.sequence);
                    consents.push(consent.in_place_of(installed))
                }
                Err(offer) => {
                    batch.offers.push(Offer { seeds: call.seed.unwrap_or(offer.seeds), ..offer })
                }
            }
        }
        if !batch.offers.is_empty() {
            return batch.finish();
        }

        drop(viewer);
        // Before any content is here, so that there is no moment in which it is passed on.
        call.seed.map(|seed| self.set_seeding(actor, &consents, seed)).transpose()?;

        let (results, mut fetched) =
            (self.obtain_durably(&consents, call.follow).await?, Vec::new());
        for (consent, result) in consents.iter().zip(results) {
            fetched.extend(
                batch.check(consent.title(), result).map(|notes| (consent.release().key(), notes)),
            );
        }
        self.settle_follows(actor, &call, fetched.iter().map(|(key, _)| key))?;
        let viewer = self.viewer()?;
        for (key, notes) in fetched {
            batch.done.push(Bundle { notes, ..viewer.describe(&key)? });
        }
        self.refresh_global(actor, &mut batch.done).await;
        batch.finish()
    }

    fn set_seeding(&self, actor: &Actor, consents: &[Consent], seed: bool) -> Result<()> {
        let event = if seed { "bundle.seeded" } else { "bundle.unseeded" };
        self.ledger.change(|change| {
            consents.iter().try_for_each(|consent| {
                library::set_seeding(change, &consent.release().bundle(), seed)?;
                if library::is_held(change, &consent.release().key())? {
                    catalog::tag(change, &consent.release().key())?;
                }
                self.ledger.audit(change, Note::new(actor.name(), event, consent.title().into()))
            })
        })
    }

    /// Gets and records the content of each consent, from `upstream` or else the mesh.
    /// Gives, for each, what there is to say about it.
    pub(crate) async fn obtain_all(
        &self,
        consents: &[Consent],
        upstream: Option<&Remote>,
    ) -> Vec<Result<Vec<String>>> {
        let obtained =
            stream::iter(0..consents.len()).map(|at| self.obtain(&consents[at], upstream));
        obtained.buffered(SIDE_BY_SIDE).collect().await
    }

    pub(crate) async fn obtain(
        &self,
        consent: &Consent,
        upstream: Option<&Remote>,
    ) -> Result<Vec<String>> {
        let release = consent.release();
        let _lease = self.blobs.lease().await;
        let is_installed =
            Listed::find(&self.ledger.read()?, &release.key())?.is_some_and(|it| it.installed);
        let bundle = match (self.stored(release).await?, upstream) {
            (Some(Ok(_)), _) if is_installed => return Ok(vec!["it was installed already".into()]),
            (Some(Ok(bundle)), _) => bundle,
            (Some(Err(damage)), None) if release.public_key == self.me() => {
                self.download(release, consent.title()).await.map_err(|_| damage)?
            }
            (_, Some(upstream)) => {
                self.transfer(release, self.download_from(upstream, consent)).await?
            }
            (_, None) => self.download(release, consent.title()).await?,
        };
        self.ledger.change(|change| self.take_in(change, &bundle, consent))?;
        Ok(Vec::new())
    }

    /// Equal files of another bundle may be in the store, so only the records say what is here.
    fn has_content(view: &impl View, key: &ReleaseKey) -> Result<bool> {
        Ok(library::is_held(view, key)? || library::is_mirrored(view, key)?)
    }

    /// The content of `release`, checked, if it is here.
    pub(super) async fn stored(
        &self,
        release: &VerifiedRelease,
    ) -> Result<Option<Result<VerifiedBundle, BlobError>>> {
        let is_here = Self::has_content(&self.ledger.read()?, &release.key())?;
        Ok(if is_here { Some(self.blobs.load(release).await) } else { None })
    }

    pub(super) async fn download(
        &self,
        release: &VerifiedRelease,
        title: &str,
    ) -> Result<VerifiedBundle> {
        let holders = self.holders_of(release.public_key)?;
        let earlier = library::stored_of(&self.ledger.read()?, &release.bundle())?;
        let progress = self.activities.begin(format!("fetching {title}"), release.size);
        let advance = |done| {
            if progress.is_a_step_to(done) {
                self.ledger.feed.mention(EventKind::TransferProgress, &release.bundle());
            }
            progress.set(done);
        };
        let download = self.online()?.download(release, &earlier, &holders, advance);
        let explained = |error| explain(&error).about(format!("can't fetch {title}"));
        self.transfer(release, download.map_err(explained)).await
    }

    /// Runs a download, and tells the feed how it goes.
    async fn transfer(
        &self,
        release: &VerifiedRelease,
        download: impl Future<Output = Result<VerifiedBundle>>,
    ) -> Result<VerifiedBundle> {
        let bundle = release.bundle();
        self.ledger.feed.mention(EventKind::TransferStarted, &bundle);
        let downloaded = self.transfers.count(release.size, download).await;
        report(match downloaded {
            // The change that takes the content in makes it durable, at no further cost.
            Ok(_) => self.ledger.jot(|it| feed::record(it, EventKind::TransferFinished, &bundle)),
            Err(_) => self.ledger.change(|it| feed::record(it, EventKind::TransferFailed, &bundle)),
        });
        downloaded
    }

    /// The other node is trusted with nothing: what it sends must be the release that has consent.
    async fn download_from(&self, upstream: &Remote, consent: &Consent) -> Result<VerifiedBundle> {
        let tmp = self.home.tmp();
        let file = tempfile::NamedTempFile::new_in(&tmp).map_err(Error::disk(&tmp))?;
        let call =
            Download { reference: consent.release().key().to_string(), format: Format::Bundle };
        upstream.download(&call, file.path()).await?;
        let package = blocking(|| Package::open(file.path(), &tmp))?;
        let bundle = consent.release().check_content(package.content().clone());
        let bundle = bundle.map_err(|mismatch| Error::new(Kind::Conflict, mismatch))?;
        self.store(&[(&bundle, &package)]).await?.into_iter().collect::<Result<()>>()?;
        Ok(bundle)
    }

    /// Hears what connected friends, and the mirrors of the others, have to say. One that does not answer is no reason to fail.
    pub(crate) async fn catch_up(&self) {
        if let Some(mesh) = self.mesh.get() {
            let syncs = join_all(mesh.connected().into_iter().map(|friend| mesh.sync(friend)));
            drop(tokio::join!(syncs, self.visit_mirrors()));
        }
    }
}

/// The releases that `call` asks for, one of each bundle.
fn wanted(viewer: &Viewer, call: &Fetch) -> Result<Vec<Listed>> {
    let mut wanted = Vec::new();
    for reference in &call.refs {
        for found in viewer.find_all(reference, Among::Others)? {
            wanted.push(viewer.unrevoked(found.prefer(|it| !it.draft))?.clone());
        }
    }
    if call.updates {
        wanted.extend(updates(viewer, library::bundles(&viewer.view, |_| true)?)?);
    }
    let mut seen = HashSet::new();
    wanted.retain(|release| seen.insert(release.bundle()));
    Ok(wanted)
}

/// The newer releases of those of `installed` that are other publishers'.
pub(crate) fn updates(
    viewer: &Viewer,
    installed: impl IntoIterator<Item = BundleKey>,
) -> Result<Vec<Listed>> {
    let mut updates = Vec::new();
    for bundle in installed.into_iter().filter(|it| it.publisher != viewer.me) {
        updates.extend(
            viewer.shelf(&bundle)?.update().filter(|it| viewer.is_within_reach(it)).cloned(),
        );
    }
    Ok(updates)
}

fn explain(error: &DownloadError) -> Error {
    match error {
        DownloadError::Refused => Error::new(Kind::Forbidden, error)
            .hint("it may have been revoked, or you may no longer be in its audience"),
        DownloadError::BadContent(_) => {
            Error::new(Kind::Conflict, error).hint("nothing was installed; tell the publisher")
        }
        DownloadError::Store(_) => Error::new(Kind::Internal, error),
        _ => Error::new(Kind::Unavailable, error)
            .hint("try again when its publisher, a mirror or a friend who has it is online; see `bundlefabric doctor`"),
    }
}
