//! Consent. Another publisher's content enters the store only with one in hand.

use api::{
    Kind,
    access::Rank,
    bundles::{Bundle, Offer},
};
use protocol::{VerifiedBundle, VerifiedRelease};
use store::records::Change;

use super::{Listed, Shelf, Viewer, open, unfinished};
use crate::{Actor, Error, Node, Result, audit::Note, catalog, library};

/// What a caller has said about consent.
#[derive(Clone, Copy)]
pub(crate) struct Answer<'a> {
    pub actor: &'a Actor,
    /// Yes to whatever the call names.
    pub yes: bool,
    /// Yes to these offers.
    pub named: &'a [String],
}

/// The owner's agreement to one publisher, id and digest.
pub(crate) struct Consent {
    pub(super) release: VerifiedRelease,
    pub(super) actor: Actor,
    title: String,
    /// The sequence of the installed release, if the owner chose to have this one in its place.
    pub(super) replaces: Option<u64>,
}

impl Consent {
    /// The consent that `answer` gives to a release, or else the offer to put to the owner.
    pub(crate) fn ask(
        viewer: &Viewer,
        listed: &Listed,
        answer: Answer,
    ) -> Result<Result<Self, Offer>> {
        Self::ask_for(viewer, listed, listed.release(&viewer.view)?, answer)
    }

    /// The same, for a release that the records need not have.
    pub(super) fn ask_for(
        viewer: &Viewer,
        listed: &Listed,
        release: VerifiedRelease,
        Answer { actor, yes, named }: Answer,
    ) -> Result<Result<Self, Offer>> {
        let consent = release.key().to_string();
        let given_before = listed.held || listed.public_key == viewer.me;
        if let Some(retired) = listed.retired.as_ref().filter(|_| !given_before) {
            let message =
                format!("the key that signed {} is retired: {retired}", viewer.title(listed));
            return Err(Error::new(Kind::Conflict, message)
                .hint("ask its publisher for a release under their new key"));
        }
        if given_before || yes || named.contains(&consent) {
            actor.may(if given_before { Rank::Read } else { Rank::Admin })?;
            return Ok(Ok(Self {
                release,
                actor: actor.clone(),
                title: viewer.title(listed),
                replaces: None,
            }));
        }
        let shelf = Shelf::load(&viewer.view, &listed.bundle())?;
        let added = shelf.installed().map(|old| listed.permissions.beyond(&old.permissions));
        let open_to = open::once_installed(&viewer.view, listed)?;
        Ok(Err(Offer {
            bundle: Bundle { open_to, ..viewer.bundle(listed)? },
            trust: viewer.trust(listed),
            replaces: shelf.installed().map(|old| old.version.clone()),
            added: added.unwrap_or_default().into(),
            seeds: library::seeds(&viewer.view, &listed.bundle())?,
            consent,
        }))
    }

    /// Lets it take the place of the installed release with that sequence, even if that is newer:
    /// the owner asked for this one.
    pub(super) fn in_place_of(self, replaces: Option<u64>) -> Self {
        Self { replaces, ..self }
    }

    pub(crate) fn release(&self) -> &VerifiedRelease {
        &self.release
    }

    pub(crate) fn title(&self) -> &str {
        &self.title
    }
}

impl Node {
    /// Records stored content under its consent. Things may have changed while it was transferred.
    pub(super) fn take_in(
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
        let shelf = Shelf::load(change, &release.bundle())?;
        let newer = shelf
            .installed()
            .filter(|it| Some(it.sequence) > consent.replaces.max(Some(release.sequence)));
        match newer {
            Some(_) => library::hold(change, bundle)?,
            None => library::install(change, bundle, None)?,
        }
        unfinished::forget(change, &release.bundle())?;
        let note = Note::new(consent.actor.name(), "bundle.consented", consent.title.clone());
        self.ledger.audit(change, note.checked(release.key()))
    }
}
