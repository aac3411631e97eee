//! A node that has moved, or changed its key.

use api::{
    Kind,
    trust::{Retire, Retired},
};
use jiff::Timestamp;
use mesh::NodeId;
use protocol::{
    Audience, BundleId, BundleKey, PublicKey, Retirement, SecretKey, Statement, VerifiedBundle,
};
use serde::{Deserialize, Serialize};
use store::records::{Change, Records, Table, View};

use crate::{
    Actor, Claim, Error, Node, Result,
    audit::Note,
    bundles::{Viewer, enter},
    catalog,
    home::Identity,
    ledger::Ledger,
    library::{self, Origin},
    trust::grants,
};

/// The keys that this home has retired, the oldest first.
const EARLIER: Table<u64, Earlier> = Table::new("keys.earlier");
/// It has a row if the key was imported.
const MOVED: Table<str, ()> = Table::new("keys.moved");

#[derive(Serialize, Deserialize)]
pub(crate) struct Earlier {
    pub key: PublicKey,
    pub retirement: Statement,
}

/// Content of the old key's that the new one signs.
struct Heirloom {
    bundle: VerifiedBundle,
    is_published: bool,
    /// Set if it is the installed release.
    installed: Option<Option<Origin>>,
}

impl Node {
    /// Retires the key, and signs the owner's bundles with a new one, in one commit.
    pub async fn retire(&self, actor: &Actor, Retire { reason, yes }: Retire) -> Result<Retired> {
        let signing = self.signing.lock().await;
        if earlier(&self.ledger.read()?)?.iter().any(|it| it.key == self.me()) {
            return Err(Error::new(Kind::Conflict, "this key was retired a moment ago"));
        }
        let roster = self.trust.known_roster()?;
        if !yes {
            return Err(self.before_retiring()?);
        }
        let _lease = self.blobs.lease().await;
        let (heirlooms, successor) = (self.heirlooms().await?, self.claim.make_successor()?);
        let reason = reason.as_deref().map(str::trim).filter(|it| !it.is_empty());
        let reason = self.ledger.secrets.redact(reason.unwrap_or("no reason was given"));
        let note =
            Note::new(actor.name(), "key.retired", format!("{}: {reason}", NodeId(self.me())));
        let retirement = Retirement {
            public_key: self.me(),
            successor: successor.public(),
            reason: reason.into_owned(),
            issued_at: Timestamp::now(),
        };
        let retirement = retirement.sign(&self.identity.key)?;
        let statement = retirement.statement().clone();

        self.ledger.change(|change| {
            catalog::admit_own(change, &retirement)?;
            EARLIER.append(change, &Earlier { key: self.me(), retirement: statement.clone() })?;
            grants::settle_all(change, &successor, &roster)?;
            heirlooms.iter().try_for_each(|it| self.hand_down(change, &successor, it))?;
            self.ledger.audit(change, note)
        })?;
        drop(signing);
        // A friend hangs up as soon as it has this, so none confirms.
        self.announce(vec![statement]).await;
        self.begin_stopping();
        let mut bundles: Vec<_> = heirlooms.iter().map(|it| &it.bundle.release().id).collect();
        bundles.dedup();
        Ok(Retired {
            id: NodeId(self.me()).to_string(),
            successor: NodeId(successor.public()).to_string(),
            bundles: bundles.len(),
        })
    }

    /// What the owner has to agree to.
    fn before_retiring(&self) -> Result<Error> {
        let (viewer, mut absent) = (self.viewer()?, Vec::new());
        for bundle in viewer.bundles_of(self.me())? {
            let shelf = viewer.shelf(&bundle)?;
            if shelf.published().next().is_some_and(|it| !it.held && it.revoked.is_none()) {
                absent.push(bundle.id.to_string());
            }
        }
        let mut message = "retiring the key can't be undone: what it signed can no longer be revoked, and each friend has to confirm your new key".to_owned();
        if !absent.is_empty() {
            message += &format!(
                "\nthe content of these is not here, so the new key won't sign them unless you first run `bundlefabric fetch 'me/*'`: {}",
                absent.join(", ")
            );
        }
        Ok(Error::new(Kind::NeedsConsent, message)
            .hint("to go ahead, run the command again with --yes"))
    }

    /// Of each of the owner's bundles, the latest release and the installed one, if they are here.
    async fn heirlooms(&self) -> Result<Vec<Heirloom>> {
        let (viewer, mut heirlooms) = (self.viewer()?, Vec::new());
        for bundle in viewer.bundles_of(self.me())? {
            let shelf = viewer.shelf(&bundle)?;
            let latest = shelf.published().find(|it| it.held).map(|it| it.digest);
            for listed in shelf.releases.iter().filter(|it| it.revoked.is_none()) {
                if listed.installed || Some(listed.digest) == latest {
                    let stored = self.blobs.load(&listed.release(&viewer.view)?).await;
                    // The key may be in a thief's hands, so damage must not hold this up.
                    heirlooms.extend(stored.inspect_err(|it| tracing::warn!("{it}")).ok().map(
                        |bundle| Heirloom {
                            bundle,
                            is_published: !listed.draft,
                            installed: listed.installed.then(|| shelf.origin.clone()),
                        },
                    ));
                }
            }
        }
        Ok(heirlooms)
    }

    fn hand_down(&self, change: &Change, successor: &SecretKey, it: &Heirloom) -> Result<()> {
        let (content, old) = (it.bundle.content(), it.bundle.release());
        let new = match it.is_published {
            true => enter(change, successor, &self.trust, &it.bundle)?,
            false => VerifiedBundle::sign(content.clone(), old.terms(), successor)?,
        };
        let Some(origin) = &it.installed else { return library::hold(change, &new) };
        library::remove(change, &old.bundle())?;
        library::install(change, &new, origin.clone())
    }

    /// Refuses to sign with a key that nobody trusts any more.
    pub(crate) fn check_key(&self) -> Result<()> {
        catalog::retired(&self.ledger.read()?, self.me())?.map_or(Ok(()), |it| {
            Err(Error::new(Kind::Conflict, format!("this node's key is retired: {}", it.reason))
                .hint("if this is the node to go on with, give it a new key with `bundlefabric key retire`"))
        })
    }
}

/// Opens the records under the node's key. If they have retired that, its successor takes over first.
pub(crate) fn open_ledger(claim: &Claim) -> Result<(Identity, Ledger)> {
    let mut identity = claim.identity()?;
    let records = Records::open(&claim.home().records())?;
    if earlier(&records.read()?)?.iter().all(|it| it.key != identity.key.public()) {
        return Ledger::new(records, &identity).map(|ledger| (identity, ledger));
    }
    identity.key = claim.successor()?;
    let ledger = Ledger::new(records, &identity)?;
    // First, so that the audit log never ends in an entry of a key that is gone.
    let note = Note::new("owner", "key.replaced", NodeId(ledger.me()).to_string());
    ledger.note(note)?;
    claim.crown_successor().map(|()| (identity, ledger))
}

pub(crate) fn earlier(view: &impl View) -> Result<Vec<Earlier>> {
    Ok(EARLIER.all(view)?)
}

pub(crate) fn note_move(change: &Change) -> Result<()> {
    Ok(MOVED.put(change, "moved", &())?)
}

/// The audience of a bundle that this key is not known to have published. It is `friends`, unless
/// the bundle may have had a narrower one under an earlier key or on an earlier device.
pub(crate) fn first_audience(
    Viewer { view, roster, .. }: &Viewer,
    id: &BundleId,
) -> Result<Audience> {
    for Earlier { key, .. } in earlier(view)?.into_iter().rev() {
        let cards = catalog::cards(view, &BundleKey { publisher: key, id: id.clone() })?;
        // The narrowest, since a thief of the key may have signed the last.
        if !cards.is_empty() {
            return Ok(cards.iter().fold(Audience::Friends, |all, it| all.within(it.audience)));
        }
    }
    if MOVED.has(view, "moved")? {
        for member in roster.entries().iter().filter(|it| !it.circles.is_empty()) {
            if let Some(key) = member.key().filter(|key| roster.friend(*key).is_some())
                && catalog::cursor(view, key)?.is_none()
            {
                let message = format!(
                    "this node has moved, and has not yet heard from {} whether {id} was for a circle",
                    member.label()
                );
                return Err(Error::new(Kind::Conflict, message).hint("name its audience with --to"));
            }
        }
    }
    Ok(Audience::Friends)
}
