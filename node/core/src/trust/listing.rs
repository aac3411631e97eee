//! Friends as the owner sees them.

use api::{
    bundles::Bundle,
    trust::{Friend, ListFriends, ListShared, Presence, Route},
};
use mesh::{Address, NodeId};
use protocol::{Audience, Cohort, PublicKey};
use store::records::View;

use super::{Entry, Roster, friends::position, grants, pending, whereabouts};
use crate::{Actor, Node, Result, blocking, keys, page};

impl Node {
    /// Lists friends, by name.
    pub async fn list_friends(&self, _: &Actor, call: ListFriends) -> Result<Vec<Friend>> {
        let after =
            |friend: &Friend| call.cursor.as_ref().is_none_or(|cursor| friend.name > *cursor);
        Ok(page(self.friends()?, after, call.limit))
    }

    /// Lists what a friend would keep if it left: the releases that it gets for being one.
    pub async fn list_shared(
        &self,
        _: &Actor,
        ListShared { name }: ListShared,
    ) -> Result<Vec<Bundle>> {
        blocking(|| self.shared_with(&name))
    }

    fn shared_with(&self, name: &str) -> Result<Vec<Bundle>> {
        let (viewer, mut shared) = (self.viewer()?, Vec::new());
        let entries = viewer.roster.entries();
        let Some(key) = entries[position(entries, name)?].key() else { return Ok(shared) };
        let standing = viewer.roster.standing(key);
        let earlier = keys::earlier(&viewer.view)?.into_iter().map(|it| it.key);
        for signer in earlier.chain([self.me()]) {
            let left = grants::left_by(&viewer.view, signer, key)?;
            let is_theirs = |ever: &Cohort| {
                ever.audience.admits(&standing)
                    || left.iter().any(|it| it.audience == ever.audience && it.epoch >= ever.epoch)
            };
            for bundle in viewer.bundles_of(signer)? {
                for release in viewer.shelf(&bundle)?.published().filter(|it| it.revoked.is_none())
                {
                    if release.audience != Audience::Public
                        && release.audiences.iter().any(is_theirs)
                    {
                        shared.push(viewer.pinned(release)?);
                    }
                }
            }
        }
        Ok(shared)
    }

    pub(crate) fn friends(&self) -> Result<Vec<Friend>> {
        let (view, roster) = (self.ledger.read()?, self.trust.roster());
        let mirrors = Vec::from_iter(
            whereabouts::mirrors(&view, &roster, self.me())?.into_iter().map(|it| it.0),
        );
        let friends =
            roster.entries().iter().map(|entry| self.friend(&view, &roster, &mirrors, entry));
        let mut friends = friends.collect::<Result<Vec<_>>>()?;
        friends.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(friends)
    }

    fn friend(
        &self,
        view: &impl View,
        roster: &Roster,
        mirrors: &[PublicKey],
        entry: &Entry,
    ) -> Result<Friend> {
        let trusted = entry.key().filter(|key| roster.friend(*key).is_some());
        let path = trusted.and_then(|key| self.mesh.get()?.path(key));
        let last_seen = match (path, entry.key()) {
            (Some(_), _) => Some(jiff::Timestamp::now()),
            (None, Some(key)) => self.trust.sightings.last(view, key)?,
            (None, None) => None,
        };
        Ok(Friend {
            name: entry.label(),
            id: entry.id.as_ref().map(NodeId::to_string),
            state: match (trusted, path) {
                _ if entry.blocked => Presence::Blocked,
                (None, _) => Presence::Pending,
                (_, Some(_)) => Presence::Connected,
                (_, None) => Presence::Offline,
            },
            addresses: entry.addresses.iter().map(Address::to_string).collect(),
            circles: entry.circles.iter().map(ToString::to_string).collect(),
            route: path.map(|it| if it.relayed { Route::Relayed } else { Route::Direct }),
            latency_ms: path.and_then(|it| it.latency).map(|it| it.as_micros() as f64 / 1e3),
            last_seen,
            mirror: entry.mirror,
            mirrors_us: trusted.is_some_and(|key| mirrors.contains(&key)),
            shows: pending::shown(view, roster, entry)?.map(|key| NodeId(key).to_string()),
            retired: roster.retirement(entry).map(|it| it.reason.clone()),
            calls_itself: entry.calls_itself.as_ref().map(ToString::to_string),
        })
    }
}
