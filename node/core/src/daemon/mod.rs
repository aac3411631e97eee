//! Starting and stopping the daemon.

mod jobs;
mod news;

use std::{net::SocketAddr, sync::Arc};

use api::{Done, Kind, status::Stop};
use mesh::{Address, Mesh};

pub(crate) use self::jobs::Log;
use crate::{
    Actor, Error, Node, Result, Running,
    audit::{self, Note},
    catalog,
    peers::Peers,
    trust::{Roster, grants, whereabouts},
};

impl Node {
    /// Where the API is to listen.
    pub fn api_address(&self) -> Result<SocketAddr> {
        Ok(self.home.config()?.api())
    }

    /// Whether the owner has listed `name` as one by which the API is reached.
    pub fn is_api_host(&self, name: &str) -> bool {
        self.home.config().is_ok_and(|config| {
            config.api_hosts.0.iter().any(|host| host.eq_ignore_ascii_case(name))
        })
    }

    /// Joins the mesh, takes up unfinished tasks, and tells other processes that the API is at `api`.
    pub async fn start(&self, api: SocketAddr) -> Result<()> {
        let told_before =
            whereabouts::addresses(&self.ledger.read()?, &Roster::default(), self.me())?;
        let settings =
            mesh::Settings { told_before, ..self.home.config()?.mesh(self.identity.key.clone()) };
        let peers = Peers::new(self.ledger.clone(), self.trust.clone(), self.copies.clone())
            .lending(self.search.clone(), self.meanings.clone());
        let mesh =
            Mesh::start(settings, self.trust.subscribe(), Arc::new(peers), self.blobs.clone())
                .await
                .map_err(|error| {
                    Error::new(Kind::Conflict, error)
                        .hint("choose another with `bundlefabric init --listen IP:PORT`")
                })?;
        let mesh = self.mesh.get_or_init(|| mesh);
        self.ledger.change(|change| {
            if let Ok(roster) = self.trust.known_roster() {
                grants::settle_all(change, &self.identity.key, &roster)?;
            }
            self.refresh_address(change, catalog::has_public_release(change, self.me())?)
        })?;
        self.start_workers()?;
        self.resume_tasks()?;
        self.copies.take_back_revoked();
        self.start_jobs();

        let addresses: Vec<_> = mesh.addresses().iter().map(Address::to_string).collect();
        tracing::info!(
            "started as {} on {}, with the API on {api}",
            mesh::NodeId(self.me()),
            addresses.join(", ")
        );
        self.claim
            .advertise(Some(&Running { pid: std::process::id(), api: crate::status::url(api) }))
    }

    /// Asks the daemon to stop.
    pub async fn stop(&self, actor: &Actor, _: Stop) -> Result<Done> {
        self.online()?;
        // It stops on a full disk too. And it starts no log, which would bind a new home to its key.
        if self.ledger.read().and_then(|view| audit::any(&view)).unwrap_or_default() {
            report(self.ledger.note(Note::new(actor.name(), "node.stopped", String::new())));
        }
        self.begin_stopping();
        Ok(Done {})
    }

    /// Sends no more commands here, and lets [`Node::stopping`] return.
    pub fn begin_stopping(&self) {
        if !self.stopping.is_cancelled() {
            report(self.claim.advertise(None));
            self.stopping.cancel();
        }
    }

    /// Returns once the daemon is to stop, and its tasks have let go.
    pub async fn stopping(&self) {
        self.stopping.cancelled().await;
        self.tasks.stop_all().await;
    }
}

/// Logs a failure that nobody waits to hear of.
pub(crate) fn report(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("{error}");
    }
}
