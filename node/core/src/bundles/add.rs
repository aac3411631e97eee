//! `add`: unsigned input becomes the owner's draft; signed input needs consent, like a fetch.

use std::{collections::HashSet, path::Path};

use api::{
    Kind,
    bundles::{Add, Bundle, Offer},
};
use pipeline::Package;
use protocol::{Arrival, Audience, BundleKey, Verified, VerifiedBundle};

use super::{Consent, Listed, batch::Batch, stage::left_out, workflows};
use crate::{
    Actor, Error, Node, Result,
    audit::Note,
    catalog,
    library::{self, Origin},
};

impl Node {
    /// Takes in the bundle at a path, or each one under it.
    pub async fn add(&self, actor: &Actor, call: Add) -> Result<Vec<Bundle>> {
        let (mut batch, mut seen) = (Batch::default(), HashSet::new());
        for path in self.bundles_at(&call.path)? {
            match batch.check(path.display(), self.add_one(actor, &path, &call, &mut seen).await) {
                Some(Ok(bundle)) => batch.done.push(bundle),
                Some(Err(offer)) => batch.offers.push(offer),
                None => {}
            }
        }
        batch.finish()
    }

    async fn add_one(
        &self,
        actor: &Actor,
        path: &Path,
        call: &Add,
        seen: &mut HashSet<BundleKey>,
    ) -> Result<Result<Bundle, Offer>> {
        let package = self.open_package(path)?;
        let signed = package.signed();
        let key = signed
            .map_or_else(|| self.own(&package.content().manifest().id), |it| it.release().bundle());
        first_with_its_id(seen, key)?;
        // The owner's own draft, exported earlier, was never in the catalog and does not enter it now.
        match signed.filter(|it| {
            (it.release().public_key, it.release().audience) != (self.me(), Audience::Owner)
        }) {
            Some(bundle) => self.add_signed(actor, bundle, &package, call).await,
            None => self.add_draft(actor, &package, None).await.map(Ok),
        }
    }

    /// Makes `package` the owner's draft of its id, in place of whatever was installed.
    pub(super) async fn add_draft(
        &self,
        actor: &Actor,
        package: &Package,
        origin: Option<Origin>,
    ) -> Result<Bundle> {
        let _signing = self.signing.lock().await;
        let shelf = self.viewer()?.shelf(&self.own(&package.content().manifest().id))?;
        let bundle = self.sign(package.content(), &shelf, Audience::Owner)?;
        let release = bundle.release();
        self.store(&bundle, package).await?;
        workflows(&self.blobs, release).await?;
        self.ledger.change(|change| {
            library::install(change, &bundle, origin)?;
            let note = Note::new(
                actor.name(),
                "bundle.drafted",
                format!("{} {}", release.id, release.version),
            );
            self.ledger.audit(change, Note { artefacts: vec![release.key().to_string()], ..note })
        })?;
        Ok(Bundle { notes: left_out(package), ..self.describe(&release.key())? })
    }

    async fn add_signed(
        &self,
        actor: &Actor,
        bundle: &VerifiedBundle,
        package: &Package,
        call: &Add,
    ) -> Result<Result<Bundle, Offer>> {
        let (viewer, release) = (self.viewer()?, bundle.release());
        let shelf = viewer.shelf(&release.bundle())?;
        let installed = shelf.installed();
        let listed = Listed::of_file(&viewer.view, release)?;
        viewer.unrevoked(&listed)?;
        // Anyone can mail an old file, and its name does not say that it is old.
        if let Some(newer) =
            installed.filter(|it| !listed.installed && it.sequence > release.sequence)
        {
            let message = format!(
                "{} is older than {}, which you have",
                viewer.title(&listed),
                newer.version
            );
            let reference = viewer.reference(&release.bundle());
            return Err(Error::new(Kind::Conflict, message)
                .hint(format!("to go back to it, first run `bundlefabric remove {reference}`")));
        }
        let consent = match Consent::ask(
            &viewer,
            (&listed, release.clone()),
            actor,
            call.yes,
            &call.consents,
        )? {
            Ok(consent) => consent,
            Err(offer) => return Ok(Err(offer)),
        };
        self.store(bundle, package).await?;
        self.ledger.change(|change| {
            catalog::admit(change, &Verified::Release(release.clone()), Arrival::Owner)??;
            self.install(change, bundle, &consent)
        })?;
        self.describe(&release.key()).map(Ok)
    }
}

/// Refuses the second of two bundles in one folder that would replace each other.
pub(super) fn first_with_its_id(seen: &mut HashSet<BundleKey>, key: BundleKey) -> Result<()> {
    let message = format!("another bundle in this folder has the id `{}` too", key.id);
    seen.insert(key).then_some(()).ok_or_else(|| Error::new(Kind::Conflict, message))
}
