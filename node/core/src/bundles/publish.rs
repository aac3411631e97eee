//! `publish`: sign for an audience, record, announce.

use std::{collections::BTreeSet, path::Path};

use api::{
    Kind,
    bundles::{Bundle, Change, Publish, Reach},
};
use protocol::{Audience, BundleId, PublicKey, Statement};

use super::{Among, Shelf, Viewer, batch::Batch, enter, reference::Target, stage::Staged};
use crate::{Actor, Error, Node, Result, audit::Note, keys, library};

/// One call of `publish`, as it goes.
struct Publishing<'a> {
    node: &'a Node,
    actor: &'a Actor,
    call: &'a Publish,
    batch: Batch,
    gossip: Vec<Statement>,
}

impl Node {
    /// Publishes one of the owner's bundles, or each bundle and skill under a path.
    pub async fn publish(&self, actor: &Actor, call: Publish) -> Result<Vec<Bundle>> {
        call.to.map(|audience| self.check_audience(audience)).transpose()?;
        self.check_key()?;
        let mut publishing = Publishing {
            node: self,
            actor,
            call: &call,
            batch: Batch::default(),
            gossip: Vec::new(),
        };
        let gone = match self.target(
            actor,
            call.reference.as_deref(),
            call.path.as_deref(),
            Among::Own,
        )? {
            Some(Target::Reference(reference)) => {
                publishing.stored(reference).await.map(|()| Vec::new())?
            }
            Some(Target::Path(path)) => publishing.tree(path).await?,
            None => return Err(Error::new(Kind::Invalid, "name a `ref` or a `path`")),
        };
        let Publishing { mut batch, gossip, .. } = publishing;
        let mut shared: Vec<_> =
            batch.done.iter_mut().filter(|it| it.audience > Audience::Owner).collect();
        if let Some(last) = shared.last_mut() {
            last.notes.extend(self.unheard());
            let told = self.announce(gossip).await;
            shared.into_iter().for_each(|it| it.reach = Some(self.reach(&[it.audience], &told)));
        }
        self.refresh_global(actor, &mut batch.done).await;
        // Of many bundles, a person reads only about those that changed.
        if let Some(last) =
            batch.done.iter_mut().max_by_key(|it| it.change != Some(Change::Unchanged))
        {
            last.notes.extend(self.push_releases().await);
        }
        batch.done.extend(gone);
        batch.finish()
    }

    /// Tells the friends who are connected, and gives those who confirm. The others catch up later.
    pub(crate) async fn announce(&self, gossip: Vec<Statement>) -> BTreeSet<PublicKey> {
        match self.mesh.get() {
            Some(mesh) => mesh.announce(gossip).await,
            None => BTreeSet::new(),
        }
    }

    /// How many of the friends in `audiences` have been `told`.
    pub(super) fn reach(&self, audiences: &[Audience], told: &BTreeSet<PublicKey>) -> Reach {
        let roster = self.trust.roster();
        let friends: BTreeSet<_> =
            audiences.iter().flat_map(|audience| roster.within(*audience)).collect();
        Reach { reached: friends.intersection(told).count(), friends: friends.len() }
    }

    /// What to say of a statement that was made with no daemon to tell it.
    pub(super) fn unheard(&self) -> Option<String> {
        self.mesh
            .get()
            .is_none()
            .then(|| "nobody hears of this until you run `bundlefabric start`".into())
    }
}

impl Publishing<'_> {
    async fn stored(&mut self, reference: &str) -> Result<()> {
        let node = self.node;
        let _signing = node.signing.lock().await;
        let _lease = node.blobs.lease().await;
        let viewer = node.viewer()?;
        let found = viewer.find(reference, Among::Own)?;
        let stored =
            node.blobs.load(&found.prefer(|it| it.installed).release(&viewer.view)?).await?;
        let audience = self.audience(&viewer, &stored.release().id, &found.shelf)?;
        let bundle = node.sign(&viewer, stored.content(), &found.shelf, audience)?;
        self.record(vec![Staged {
            subject: reference.into(),
            bundle,
            wanted: audience,
            notes: Vec::from_iter(found.shelf.origin.as_ref().and_then(library::Origin::shortfall)),
            shelf: found.shelf,
            package: None,
        }])
        .await
    }

    /// Publishes all that is under `path`, and gives what has gone from it.
    async fn tree(&mut self, path: &Path) -> Result<Vec<Bundle>> {
        let node = self.node;
        let mut tree = node.tree(self.actor, path)?;
        let is_one_bundle = tree.paths == [path];
        while !tree.paths.is_empty() {
            let packages = node.open_some(&mut tree, &mut self.batch);
            let _signing = node.signing.lock().await;
            let (viewer, mut staged) = (node.viewer()?, Vec::new());
            for (subject, package) in packages {
                let result = match package.signed() {
                    Some(signed) if signed.release().public_key != node.me() => Err(not_ours()),
                    _ => node.stage(&viewer, (subject.clone(), package), |id, shelf| {
                        self.audience(&viewer, id, shelf)
                    }),
                };
                staged.extend(self.batch.check(subject, result));
            }
            self.record(staged).await?;
        }
        // One that failed to open has not gone, and its id is not known.
        if is_one_bundle || self.batch.has_failures() {
            return Ok(Vec::new());
        }
        node.gone_from(path, self.batch.done.iter().map(|it| it.id.clone()).collect())
    }

    fn audience(&self, viewer: &Viewer, id: &BundleId, shelf: &Shelf) -> Result<Audience> {
        match self.call.to.or(shelf.published().next().map(|last| last.audience)) {
            Some(audience) => Ok(audience),
            None => keys::first_audience(viewer, id),
        }
    }

    /// Checks, stores and records what is new among `staged`, in one commit.
    async fn record(&mut self, staged: Vec<Staged>) -> Result<()> {
        let Self { node, actor, call, .. } = *self;
        let in_order = staged
            .into_iter()
            .filter_map(|it| self.batch.check(it.subject.clone(), check_version(&it).map(|()| it)));
        let (unchanged, changed): (Vec<_>, Vec<_>) =
            in_order.partition(|it| change(it) == Change::Unchanged);
        let _lease = node.blobs.lease().await;
        let mut sound = Vec::new();
        let stored = node.store_staged(changed, &mut self.batch).await?;
        let bundles: Vec<_> = stored.iter().map(|it| &it.bundle).collect();
        let scanned = node.refuse_secrets_of(&bundles, &call.allow).await?;
        for (it, clean) in stored.into_iter().zip(scanned) {
            let fit = clean.and_then(|()| node.refuse_failing(&it.bundle));
            sound.extend(self.batch.check(&it.subject, fit).map(|()| it));
        }

        let public = |it: &&Staged| it.bundle.release().audience == Audience::Public;
        if !sound.is_empty() {
            let git = node.home.config()?.git;
            let address = node.ledger.change(|change| {
                // The address goes first, so that whoever has heard of a release can fetch it.
                let address = node.refresh_address(change, sound.iter().any(|it| public(&it)))?;
                for Staged { bundle, package, notes, .. } in &mut sound {
                    *bundle = enter(change, &node.identity.key, &node.trust, bundle)?;
                    let release = bundle.release();
                    if let Some(git) = &git {
                        notes.extend(git.queue(change, release)?);
                    }
                    // A new audience for an earlier release leaves a later draft where it is.
                    if package.is_some() {
                        library::install(change, bundle, None)?;
                    }
                    let allowed: String =
                        call.allow.iter().map(|it| format!("; finding {it} allowed")).collect();
                    let detail = format!(
                        "{} {} to {}{allowed}",
                        release.id, release.version, release.audience
                    );
                    node.ledger.audit(
                        change,
                        Note::new(actor.name(), "bundle.published", detail).checked(release.key()),
                    )?;
                }
                Ok(address)
            })?;
            self.gossip.extend(address);
            self.gossip.extend(
                sound.iter().filter(public).map(|it| it.bundle.release().statement().clone()),
            );
        }

        let viewer = node.viewer()?;
        for it in sound.into_iter().chain(unchanged) {
            let (change, notes) =
                (Some(change(&it)), [it.notes.clone(), Self::notes(&it)].concat());
            self.batch.done.push(Bundle {
                change,
                notes,
                ..viewer.describe(&it.bundle.release().key())?
            });
        }
        Ok(())
    }

    /// Where the audience is not what the owner may think.
    fn notes(Staged { bundle, shelf, wanted, .. }: &Staged) -> Vec<String> {
        let release = bundle.release();
        let narrowed = (release.audience != *wanted).then(|| {
            format!(
                "its manifest allows no wider audience than {}",
                release.manifest().widest_audience
            )
        });
        let wider = shelf.published().filter(|it| {
            it.digest != release.digest
                && it.audience.within(release.audience) != it.audience
                && it.revoked.is_none()
        });
        let wider = wider
            .map(|it| format!("{} stays with {} until you revoke it", it.version, it.audience));
        narrowed.into_iter().chain(wider).collect()
    }
}

fn change(Staged { bundle, shelf, .. }: &Staged) -> Change {
    match shelf.published().next() {
        None => Change::New,
        Some(last)
            if (last.digest, last.audience)
                == (bundle.release().digest, bundle.release().audience) =>
        {
            Change::Unchanged
        }
        Some(_) => Change::Updated,
    }
}

/// A published version has one digest, and versions never go down.
fn check_version(Staged { bundle, shelf, .. }: &Staged) -> Result<()> {
    let release = bundle.release();
    let Some(highest) = shelf.published().max_by_key(|it| &it.version) else { return Ok(()) };
    let fault = match release.version.cmp(&highest.version) {
        std::cmp::Ordering::Less => {
            format!("is lower than {}, which is published", highest.version)
        }
        std::cmp::Ordering::Equal if highest.digest != release.digest => {
            "is already published with other content".into()
        }
        _ => return Ok(()),
    };
    Err(Error::new(Kind::Conflict, format!("{} {} {fault}", release.id, release.version)).hint(
        format!("raise `version` in manifest.yaml, to {} or higher", highest.version.next_patch()),
    ))
}

fn not_ours() -> Error {
    Error::new(Kind::Forbidden, "another publisher signed this bundle, so it is not signed again")
        .hint("`bundlefabric add` installs it as theirs")
}
