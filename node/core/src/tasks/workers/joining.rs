//! Becoming a worker, and ceasing to be one.

use api::{
    Kind,
    workers::{Front, JoinFront, LeaveFront},
};
use mesh::{Address, CallError, Invite, Line, NodeId};
use protocol::{NodeName, PublicKey};
use serde::{Deserialize, Serialize};
use store::records::{Table, View};

use super::{
    front::broken,
    wire::{Greeting, Welcome},
};
use crate::{Actor, Error, Node, Result, audit::Note, tasks::run::remove_folder};

const EMPLOYER: Table<str, Employer> = Table::new("workers.front");
const ONLY: &str = "front";

/// The front node that this one works for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Employer {
    pub key: PublicKey,
    pub addresses: Vec<Address>,
    pub name: NodeName,
    /// What it calls this node.
    pub worker: NodeName,
}

pub(super) fn employer(view: &impl View) -> Result<Option<Employer>> {
    Ok(EMPLOYER.get(view, ONLY)?)
}

impl Employer {
    pub(super) fn shown(&self) -> Front {
        let (name, worker) = (self.name.to_string(), self.worker.to_string());
        Front { name, id: NodeId(self.key).to_string(), worker }
    }

    fn label(&self) -> String {
        format!("{}, {}, as {}", self.name, NodeId(self.key), self.worker)
    }
}

impl Node {
    /// Spends a worker's invite. From then on the daemon runs the inviter's tasks.
    pub async fn join_front(&self, actor: &Actor, call: JoinFront) -> Result<Front> {
        let elsewhere =
            "`bundlefabric worker invite NAME` prints one on the front node, for another machine";
        let Invite { inviter: key, addresses, secret } =
            call.invite.parse().map_err(|it| Error::invalid(it).hint(elsewhere))?;
        if key == self.me() {
            return Err(Error::invalid("this node made that invite").hint(elsewhere));
        }
        if let Some(other) = employer(&self.ledger.read()?)?.filter(|it| it.key != key) {
            return Err(Error::new(Kind::Conflict, format!("this node works for {}", other.name))
                .hint("run `bundlefabric worker leave` first"));
        }
        let mut line = self.line_to(key, &addresses, Greeting::Enrol { secret }).await?;
        let Some(Welcome { front: name, worker }) = line.receive().await.map_err(broken)? else {
            let refused = "the front node does not accept the invite: it is spent, expired or not for a worker";
            return Err(Error::new(Kind::Forbidden, refused).hint(elsewhere));
        };
        let front = Employer { key, addresses, name, worker };
        self.ledger.change(|change| {
            EMPLOYER.put(change, ONLY, &front)?;
            self.ledger.audit(change, Note::new(actor.name(), "worker.joined", front.label()))
        })?;
        self.begin_shift().map(|()| front.shown())
    }

    /// Stops working for the front node. Other workers take over what ran here.
    pub async fn leave_front(&self, actor: &Actor, _: LeaveFront) -> Result<Front> {
        self.quit(actor.name())
    }

    pub(super) fn quit(&self, by: &str) -> Result<Front> {
        let front = self.ledger.change(|change| {
            let front = employer(change)?
                .ok_or_else(|| Error::new(Kind::Conflict, "this node is nobody's worker"))?;
            EMPLOYER.remove(change, ONLY)?;
            self.ledger.audit(change, Note::new(by, "worker.left", front.label())).map(|()| front)
        })?;
        self.begin_shift()?;
        remove_folder(&self.home.work());
        Ok(front.shown())
    }

    pub(super) async fn line_to(
        &self,
        front: PublicKey,
        addresses: &[Address],
        greeting: Greeting,
    ) -> Result<Line> {
        self.online()?.open_line(front, addresses, &greeting).await.map_err(|error| match error {
            CallError::Incompatible => broken("the front node takes no workers")
                .hint("it needs `queue` in its config, and the same version of this program"),
            error => broken(error)
                .about("the front node")
                .hint("check that it runs, and that this machine can reach its `listen` port"),
        })
    }
}
