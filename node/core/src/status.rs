//! What a node says about itself.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, SocketAddr},
};

use api::{
    resolve::{Embedding, GetEmbedder},
    status::{GetInfo, GetLogs, GetStatus, Info, Logs, Status},
    trust::{Friend, Presence},
};
use mesh::{Address, NodeId};

use crate::{Actor, Log, Node, Result, bundles::Viewer, catalog, library, search, tasks};

impl Node {
    /// Names the program and its version.
    pub async fn info(&self, _: &Actor, _: GetInfo) -> Result<Info> {
        let (name, openapi) = ("bundlefabric".into(), "/api/openapi.json".into());
        Ok(Info { name, version: env!("CARGO_PKG_VERSION").into(), openapi })
    }

    /// Says who this node is, whether its daemon runs, and what is wrong with the owner's files.
    pub async fn status(&self, actor: &Actor, GetStatus { brief }: GetStatus) -> Result<Status> {
        let (config, running) = (self.home.config()?, self.mesh.get().and(self.home.daemon()));
        let Embedding { embedder, fault: wordy } = self.embedder(actor, GetEmbedder {}).await?;
        let embedder = if wordy.is_some() { "none".into() } else { embedder };
        let is_whole = !brief && !actor.is_guest();
        let indexing = if is_whole && wordy.is_none() { self.unembedded().await? } else { 0 };
        let (friends, viewer, channels) = (self.friends()?, self.viewer()?, self.all_channels()?);
        let mut status = Status {
            name: config.name(self.me()).to_string(),
            id: NodeId(self.me()).to_string(),
            public_key: self.me().to_string(),
            home: self.home.path().display().to_string(),
            running: running.is_some(),
            pid: running.as_ref().map(|running| running.pid),
            api: running.map_or_else(|| url(config.api()), |running| running.api),
            listen: match self.mesh.get() {
                Some(mesh) => mesh.addresses().iter().map(Address::to_string).collect(),
                None => vec![config.listen().to_string()],
            },
            embedder,
            indexing,
            friends: friends
                .iter()
                .filter(|friend| matches!(friend.state, Presence::Connected | Presence::Offline))
                .count(),
            connected: friends.iter().filter(|friend| friend.state == Presence::Connected).count(),
            holds: tasks::holds(&viewer.view)?,
            channels: channels.iter().map(|it| (it.name.clone(), it.state)).collect(),
            ..Status::default()
        };
        if is_whole {
            status.warnings = self.warnings(&viewer, &friends, wordy)?;
            status.warnings.extend(channels.iter().flat_map(crate::channels::warnings));
        }
        self.describe_workers(&mut status)?;
        Ok(if actor.is_guest() { for_guest(status) } else { status })
    }

    /// `wordy` is why search goes by words alone.
    fn warnings(
        &self,
        viewer: &Viewer,
        friends: &[Friend],
        wordy: Option<String>,
    ) -> Result<Vec<String>> {
        let unknown = self.home.config()?.unknown.into_keys();
        let unknown = unknown.map(|key| format!("config.yaml: this version does not read `{key}`"));
        let fault = self.trust.fault().map(|fault| format!("{fault}; until it is mended, the friends are those of its last good version since the node started"));
        let unread: BTreeSet<_> =
            viewer.roster.entries().iter().flat_map(|entry| entry.other.keys()).collect();
        let unknown = unknown.chain(
            unread
                .into_iter()
                .map(|key| format!("friends.yaml: this version does not read `{key}`")),
        );
        let damaged = search::damaged(&viewer.view)?.into_iter().map(|bundle| {
            format!(
                "{} is damaged, and left out of the search; see `bundlefabric verify`",
                viewer.reference(&bundle)
            )
        });
        let followed = self.follow_notices(viewer)?.into_iter().map(|(_, notice)| notice);
        let retired = self.check_key().err().map(|error| error.in_full());
        let (unconfirmed, orphaned) = (friends.iter().filter_map(unconfirmed), orphaned(viewer)?);
        let of_trust = retired.into_iter().chain(unconfirmed).chain(orphaned);
        let of_bundles = damaged.chain(wordy).chain(followed).chain(self.mirror_warning(viewer)?);
        Ok(unknown.chain(fault).chain(of_trust).chain(of_bundles).collect())
    }

    /// Reads the daemon's log.
    pub async fn logs(&self, _: &Actor, GetLogs { cursor, access }: GetLogs) -> Result<Logs> {
        self.home.read_log(if access { Log::Access } else { Log::Daemon }, cursor)
    }
}

/// Who the node is, and nothing of its disk, its friends, its other bundles or others' tasks.
fn for_guest(Status { name, id, public_key, running, embedder, .. }: Status) -> Status {
    Status { name, id, public_key, running, embedder, ..Status::default() }
}

fn unconfirmed(Friend { name, retired, .. }: &Friend) -> Option<String> {
    retired.as_ref().map(|reason| {
        format!(
            "the key of {name} is retired ({reason}); ask them for their new id, then run `bundlefabric trust confirm {name} ID`"
        )
    })
}

/// What to say of installed bundles whose publisher's key is retired.
fn orphaned(viewer: &Viewer) -> Result<Option<String>> {
    let retired = catalog::all_retired(&viewer.view)?;
    if retired.is_empty() {
        return Ok(None);
    }
    let bundles = library::bundles(&viewer.view, |key| {
        key.split_once('/').is_some_and(|(publisher, _)| retired.contains(publisher))
    })?;
    let names: Vec<_> = bundles.iter().map(|bundle| viewer.reference(bundle)).collect();
    Ok((!names.is_empty()).then(|| {
        format!(
            "signed by a retired key, so never updated: {}; replace or remove them",
            names.join(", ")
        )
    }))
}

/// How a program on this machine reaches an API that listens on `address`.
pub(crate) fn url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
