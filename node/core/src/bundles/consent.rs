//! Consent. Another publisher's content enters the store only with one in hand.

use api::{Kind, bundles::Offer};
use protocol::{VerifiedBundle, VerifiedRelease};
use store::records::Change;

use super::{Listed, Shelf, Viewer};
use crate::{Actor, Error, Node, Result, audit::Note, catalog, library};

/// The owner's agreement to one publisher, id and digest.
pub(crate) struct Consent {
    release: VerifiedRelease,
    actor: Actor,
    title: String,
    /// The sequence of the release that the owner was told it replaces.
    replaces: Option<u64>,
}

impl Consent {
    /// The consent that `actor` gave, with a blanket `yes` or by naming the release among `named`.
    /// Without either, the offer to put to them.
    pub(crate) fn ask(
        viewer: &Viewer,
        (listed, release): (&Listed, VerifiedRelease),
        actor: &Actor,
        yes: bool,
        named: &[String],
    ) -> Result<Result<Self, Offer>> {
        let shelf = viewer.shelf(&listed.bundle())?;
        let installed = shelf.installed();
        let consent = release.key().to_string();
        let given_before = listed.installed || listed.public_key == viewer.me;
        if yes || given_before || named.contains(&consent) {
            let (title, replaces) = (viewer.title(listed), installed.map(|it| it.sequence));
            return Ok(Ok(Self { release, actor: actor.clone(), title, replaces }));
        }
        let added = installed.map(|old| listed.permissions.beyond(&old.permissions));
        Ok(Err(Offer {
            bundle: viewer.bundle(listed)?,
            trust: viewer.trust(listed),
            replaces: installed.map(|old| old.version.clone()),
            added: added.unwrap_or_default().into(),
            consent,
        }))
    }

    pub(crate) fn release(&self) -> &VerifiedRelease {
        &self.release
    }

    pub(crate) fn title(&self) -> &str {
        &self.title
    }
}

impl Node {
    /// Installs stored content under its consent. Things may have changed while it was transferred.
    pub(super) fn install(
        &self,
        change: &Change,
        bundle: &VerifiedBundle,
        consent: &Consent,
    ) -> Result<()> {
        let release = consent.release();
        if let Some(reason) = catalog::revoked(change, &release.key())? {
            return Err(Error::new(
                Kind::Conflict,
                format!("{} was revoked: {reason}", consent.title),
            ));
        }
        let installed = Shelf::load(change, &release.bundle())?.installed().map(|it| it.sequence);
        if installed > consent.replaces.max(Some(release.sequence)) {
            return Err(Error::new(
                Kind::Conflict,
                format!("a release newer than {} was installed meanwhile", consent.title),
            ));
        }
        library::install(change, bundle, None)?;
        let note = Note::new(consent.actor.name(), "bundle.consented", consent.title.clone());
        self.ledger.audit(change, Note { artefacts: vec![release.key().to_string()], ..note })
    }
}
