//! What a node says about itself.

use std::{
    collections::BTreeSet,
    net::{Ipv4Addr, SocketAddr},
};

use api::{
    status::{GetInfo, GetLogs, GetStatus, Info, Logs, Status},
    trust::Presence,
};
use mesh::{Address, NodeId};

use crate::{Actor, Node, Result, search, tasks};

impl Node {
    /// Names the program and its version.
    pub async fn info(&self, _: &Actor, _: GetInfo) -> Result<Info> {
        let (name, openapi) = ("bundlefabric".into(), "/api/openapi.json".into());
        Ok(Info { name, version: env!("CARGO_PKG_VERSION").into(), openapi })
    }

    /// Says who this node is, whether its daemon runs, and what is wrong with the owner's files.
    pub async fn status(&self, _: &Actor, _: GetStatus) -> Result<Status> {
        let (config, running) = (self.home.config()?, self.mesh.get().and(self.home.daemon()));
        let friends = self.friends();
        let unknown = config
            .unknown
            .keys()
            .map(|key| format!("config.yaml: this version does not read `{key}`"));
        let fault = self.trust.fault().map(|fault| format!("{fault}; until it is mended, the friends are those of its last good version since the node started"));
        let viewer = self.viewer()?;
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
        let followed = viewer.follow_notices()?.into_iter().map(|(_, notice)| notice);
        Ok(Status {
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
            embedder: "none".into(),
            indexing: 0,
            friends: friends
                .iter()
                .filter(|friend| matches!(friend.state, Presence::Connected | Presence::Offline))
                .count(),
            connected: friends.iter().filter(|friend| friend.state == Presence::Connected).count(),
            holds: tasks::held(&self.ledger.read()?)?.len(),
            warnings: unknown.chain(fault).chain(damaged).chain(followed).collect(),
        })
    }

    /// Reads the daemon's log.
    pub async fn logs(&self, _: &Actor, GetLogs { cursor }: GetLogs) -> Result<Logs> {
        self.home.read_log(cursor)
    }
}

/// How a program on this machine reaches an API that listens on `address`.
pub(crate) fn url(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
