//! The node: its subjects, side by side. The use cases are in the modules of those subjects.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use agent::Modules;
use api::Kind;
use mesh::Mesh;
use protocol::PublicKey;
use secrets::Keyring;
use store::blobs::Blobs;
use tokio_util::sync::CancellationToken;

use crate::{
    Claim, Error, Home, Result,
    access::{Passwords, Tickets, Uploads},
    activity::Activities,
    bundles::{Notices, Opened},
    channels::Channels,
    engines::Engines,
    figures::Tally,
    home::Identity,
    installs::{Copies, Projects},
    keys,
    ledger::Ledger,
    meaning::Meanings,
    search::Search,
    tasks::Scheduler,
    trust::Trust,
    vault::Learned,
};

/// One node, opened by the process that owns its home. Clones are cheap.
#[derive(Clone)]
pub struct Node(Arc<Subjects>);

/// What a [`Node`] holds. None of them refers back to it.
pub struct Subjects {
    pub(crate) home: Home,
    pub(crate) identity: Identity,
    pub(crate) ledger: Arc<Ledger>,
    pub(crate) keyring: Keyring,
    pub(crate) engines: Engines,
    pub(crate) learned: Learned,
    pub(crate) modules: Modules,
    pub(crate) blobs: Blobs,
    pub(crate) search: Arc<Search>,
    pub(crate) meanings: Arc<Meanings>,
    pub(crate) trust: Arc<Trust>,
    pub(crate) tasks: Scheduler,
    pub(crate) channels: Channels,
    pub(crate) activities: Activities,
    pub(crate) transfers: Tally,
    pub(crate) projects: Projects,
    pub(crate) opened: Opened,
    pub(crate) notices: Notices,
    pub(crate) uploads: Uploads,
    pub(crate) passwords: Passwords,
    pub(crate) tickets: Tickets,
    pub(crate) copies: Arc<Copies>,
    /// Set only in the daemon.
    pub(crate) mesh: OnceLock<Mesh>,
    pub(crate) stopping: CancellationToken,
    /// Held from reading a bundle's last release until the next one is recorded.
    pub(crate) signing: tokio::sync::Mutex<()>,
    /// Held from choosing an id for a source until its bundle is built.
    pub(crate) building: tokio::sync::Mutex<()>,
    /// Held from cloning the git remote until the push is recorded.
    pub(crate) pushing: tokio::sync::Mutex<()>,
    /// Held from reading a lockfile until it is saved.
    pub(crate) installing: tokio::sync::Mutex<()>,
    /// Last, so that the home is let go only after all else is closed.
    pub(crate) claim: Claim,
}

impl Node {
    /// Opens the node whose home this process has claimed. Content and index open when first used.
    pub async fn open(claim: Claim) -> Result<Self> {
        let home = claim.home().clone();
        let (identity, ledger) = keys::open_ledger(&claim)?;
        let ledger = Arc::new(ledger);
        let blobs = Blobs::open(&home.data().join("blobs")).await?;
        let keyring = Keyring::new(home.path(), ledger.secrets.clone());
        Ok(Self(Arc::new(Subjects {
            search: Arc::new(Search::new(home.data().join("index"), ledger.clone(), blobs.clone())),
            meanings: Arc::new(Meanings::new(home.clone(), keyring.clone())),
            trust: Arc::new(Trust::new(home.friends_file(), ledger.clone())),
            engines: Engines::new(keyring.clone()),
            keyring,
            learned: Learned::default(),
            modules: Modules::new(&home.locate("knowledge_modules"), ledger.secrets.clone()),
            tasks: Scheduler::default(),
            channels: Channels::default(),
            activities: Activities::default(),
            transfers: Tally::default(),
            projects: Projects::default(),
            opened: Opened::default(),
            notices: Notices::default(),
            uploads: Uploads::default(),
            passwords: Passwords::default(),
            tickets: Tickets::default(),
            copies: Arc::new(Copies::new(ledger.clone(), home.path().join("edits"))),
            building: tokio::sync::Mutex::default(),
            pushing: tokio::sync::Mutex::default(),
            installing: tokio::sync::Mutex::default(),
            mesh: OnceLock::new(),
            stopping: CancellationToken::new(),
            signing: tokio::sync::Mutex::default(),
            home,
            identity,
            ledger,
            blobs,
            claim,
        })))
    }

    /// Ends all work. Tasks that were running go on when the daemon next starts.
    pub async fn close(&self) {
        self.stopping.cancel();
        self.tasks.stop_all().await;
        if let Some(mesh) = self.mesh.get() {
            mesh.connected().into_iter().for_each(|friend| self.trust.sightings.note(friend));
            mesh.stop().await;
            crate::daemon::report(self.trust.sightings.save(&self.ledger, &[].into()));
        }
        self.search.settle().await;
        self.blobs.close().await;
    }

    pub(crate) fn me(&self) -> PublicKey {
        self.ledger.me()
    }

    /// The mesh, for a use case that can't do without friends.
    pub(crate) fn online(&self) -> Result<&Mesh> {
        self.mesh.get().ok_or_else(|| {
            Error::new(Kind::Unavailable, "this needs the node's daemon, which is not running")
                .hint("run `bundlefabric start`")
        })
    }
}

impl Deref for Node {
    type Target = Subjects;

    fn deref(&self) -> &Subjects {
        &self.0
    }
}
