//! `--follow`: standing consent to later releases that ask for nothing more.

use std::collections::BTreeSet;

use api::{
    Kind,
    bundles::{Bundle, Fetch, Unfollow},
};
use protocol::{BundleId, BundleKey, Permissions, PublicKey, ReleaseKey};
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

use super::{Among, Answer, Consent, Listed, Nearness, Viewer, open};
use crate::{Actor, Error, Node, Result, audit::Note, blocking};

/// By bundle.
const FOLLOWED: Table<str, Followed> = Table::new("follow.bundles");
/// By the key of a publisher whose whole collection is followed.
const COLLECTIONS: Table<str, Collection> = Table::new("follow.collections");
/// How often either has changed.
const REVISION: Table<str, u64> = Table::new("follow.revision");

#[derive(Serialize, Deserialize)]
struct Followed {
    bundle: BundleKey,
    /// What the owner last consented to in person.
    permissions: Permissions,
    /// Consent that was given to a friend ends with the friendship.
    of_friend: bool,
}

#[derive(Serialize, Deserialize)]
struct Collection {
    publisher: PublicKey,
    /// The ids that the owner has been shown.
    seen: BTreeSet<BundleId>,
}

impl Node {
    /// Withdraws standing consent.
    pub async fn unfollow(
        &self,
        actor: &Actor,
        Unfollow { refs }: Unfollow,
    ) -> Result<Vec<Bundle>> {
        let (viewer, mut ended) = (self.viewer()?, Vec::new());
        self.ledger.change(|change| {
            for reference in &refs {
                if let Some(publisher) = viewer.collection(reference)? {
                    COLLECTIONS.remove(change, &publisher.hex())?;
                }
                for found in viewer.find_all(reference, Among::Others)? {
                    let listed = found.prefer(|it| it.installed);
                    if is_followed(change, &listed.bundle())? {
                        forget(change, &listed.bundle())?;
                        ended.push(Bundle { followed: false, ..viewer.bundle(listed)? });
                    }
                }
            }
            if ended.is_empty() {
                return Err(Error::new(Kind::NotFound, "none of those is followed"));
            }
            self.ledger.audit(change, Note::new(actor.name(), "bundle.unfollowed", refs.join(" ")))
        })?;
        Ok(ended)
    }

    /// Brings standing consent in line with what the owner has just fetched in person.
    pub(super) fn settle_follows<'a>(
        &self,
        actor: &Actor,
        call: &Fetch,
        fetched: impl Iterator<Item = &'a ReleaseKey>,
    ) -> Result<()> {
        let viewer = self.viewer()?;
        let mut touched = Vec::new();
        for key in fetched.filter(|key| key.bundle.publisher != self.me()) {
            if call.follow || is_followed(&viewer.view, &key.bundle)? {
                touched.push((viewer.listed(key)?, viewer.shelf(&key.bundle)?.update().is_some()));
            }
        }
        if touched.is_empty() {
            return Ok(());
        }
        self.ledger.change(|change| {
            revise(change)?;
            for (release, went_back) in touched {
                let of_friend = viewer.nearness(release.public_key) == Nearness::Friend;
                let followed = Followed {
                    bundle: release.bundle(),
                    permissions: release.permissions.clone(),
                    of_friend,
                };
                // Following would undo the owner's choice of an older release at once.
                match went_back && !call.follow {
                    true => forget(change, &followed.bundle)?,
                    false => FOLLOWED.put(change, &followed.bundle.to_string(), &followed)?,
                }
            }
            if !call.follow {
                return Ok(());
            }
            for reference in &call.refs {
                if let Some(publisher) = viewer.collection(reference)? {
                    let seen =
                        viewer.bundles_of(publisher)?.into_iter().map(|bundle| bundle.id).collect();
                    COLLECTIONS.put(change, &publisher.hex(), &Collection { publisher, seen })?;
                }
            }
            self.ledger
                .audit(change, Note::new(actor.name(), "bundle.followed", call.refs.join(" ")))
        })
    }

    /// Fetches each update that standing consent covers. Fails if one of them could not be had.
    pub(crate) async fn follow_up(&self) -> Result<()> {
        let (viewer, actor) = (self.viewer()?, Actor::standing_consent());
        let mut consents = Vec::new();
        let updates = blocking(|| viewer.followed_updates())?;
        for (update, _) in updates.iter().filter(|(_, more)| more.is_empty()) {
            consents.extend(Consent::ask(
                &viewer,
                update,
                Answer { actor: &actor, yes: true, named: &[] },
            )?);
        }
        drop(viewer);
        if consents.is_empty() {
            return Ok(());
        }
        let results = self.obtain_all(&consents, None).await;
        let viewer = self.viewer()?;
        let (mut fetched, mut outcome) = (Vec::new(), Ok(()));
        for (consent, result) in consents.iter().zip(results) {
            match result {
                Ok(_) => fetched.push(viewer.describe(&consent.release().key())?),
                Err(error) => outcome = Err(error),
            }
        }
        drop(viewer);
        self.refresh_global(&actor, &mut fetched).await;
        for Bundle { reference, version, notes, .. } in fetched {
            tracing::info!(
                "followed {reference} to {version}{}",
                notes.iter().flat_map(|note| ["; ", note]).collect::<String>()
            );
        }
        outcome
    }
}

impl Viewer {
    pub(super) fn follow_notices(&self) -> Result<Vec<(ReleaseKey, String)>> {
        let mut notices = Vec::new();
        for (update, more) in
            self.followed_updates()?.into_iter().filter(|(_, more)| !more.is_empty())
        {
            let reference = self.reference(&update.bundle());
            notices.push((update.key(), format!(
                "{} asks for more than you consented to ({}); see `bundlefabric diff {reference}`, then fetch it",
                self.title(&update),
                more.join(", "),
            )));
        }
        for Collection { publisher, seen } in COLLECTIONS.all(&self.view)? {
            for bundle in
                self.bundles_of(publisher)?.iter().filter(|bundle| !seen.contains(&bundle.id))
            {
                let shelf = self.shelf(bundle)?;
                let new = shelf
                    .update()
                    .filter(|it| shelf.installed().is_none() && self.is_within_reach(it));
                let say = |new: &Listed| {
                    format!(
                        "{} is new in a collection that you follow; it is not fetched until you say so",
                        self.title(new)
                    )
                };
                notices.extend(new.map(|new| (new.key(), say(new))));
            }
        }
        Ok(notices)
    }

    /// The updates of followed bundles, each with what it asks for beyond the consent.
    fn followed_updates(&self) -> Result<Vec<(Listed, Vec<String>)>> {
        let mut updates = Vec::new();
        for Followed { bundle, permissions, of_friend } in FOLLOWED.all(&self.view)? {
            if !of_friend || self.nearness(bundle.publisher) == Nearness::Friend {
                let shelf = self.shelf(&bundle)?;
                let Some(update) = shelf.update().filter(|it| self.is_within_reach(it)) else {
                    continue;
                };
                let added = update.permissions.beyond(&permissions);
                let added = (added != Permissions::default())
                    .then(|| api::bundles::Permissions::from(added).to_string());
                let was_open = shelf.installed().map(|it| open::once_installed(&self.view, it));
                let opens = open::once_installed(&self.view, update)?
                    > was_open.transpose()?.unwrap_or_default();
                let opens = opens.then(|| "to be open to more of this node's users".into());
                updates.push((update.clone(), added.into_iter().chain(opens).collect()));
            }
        }
        Ok(updates)
    }
}

pub(super) fn is_followed(view: &impl View, bundle: &BundleKey) -> Result<bool> {
    Ok(FOLLOWED.has(view, &bundle.to_string())?)
}

pub(super) fn forget(change: &Change, bundle: &BundleKey) -> Result<()> {
    FOLLOWED.remove(change, &bundle.to_string())?;
    revise(change)
}

/// Ends all standing consent to one publisher.
pub(crate) fn forget_publisher(change: &Change, publisher: PublicKey) -> Result<()> {
    FOLLOWED
        .under(change, &publisher.hex())?
        .iter()
        .try_for_each(|it| forget(change, &it.bundle))?;
    COLLECTIONS.remove(change, &publisher.hex())?;
    revise(change)
}

pub(super) fn revision(view: &impl View) -> Result<u64> {
    Ok(REVISION.get(view, "revision")?.unwrap_or_default())
}

fn revise(change: &Change) -> Result<()> {
    Ok(REVISION.put(change, "revision", &(revision(change)? + 1))?)
}
