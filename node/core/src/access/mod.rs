//! Who asks, and what they may do.

mod tokens;
mod uploads;

use std::path::Path;

use api::{Kind, access::Scope};
use protocol::Digest;
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    tokens::{agent, agents},
    uploads::Uploads,
};
use crate::{Error, Node, Result};

/// Someone whose token has been checked. The audit log names them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    name: String,
    scope: Scope,
}

impl Actor {
    /// The owner's earlier word, acting while the owner is not there.
    pub(crate) fn standing_consent() -> Self {
        Self { name: "follow".into(), scope: Scope::Owner }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_owner(&self) -> bool {
        self.scope == Scope::Owner
    }

    /// Its name as a task's assignee, if it is an outside agent.
    pub(crate) fn agent(&self) -> Option<&str> {
        self.name.strip_prefix(tokens::HOLDER).filter(|_| self.scope == Scope::Agent)
    }

    /// Refuses an actor whose token is too narrow.
    pub fn may(&self, needed: Scope) -> Result<()> {
        if self.scope >= needed {
            return Ok(());
        }
        let who = match needed {
            Scope::Owner => "only the node's owner may do this".into(),
            scope => format!("this needs a token with the scope `{scope}`"),
        };
        Err(Error::new(
            Kind::Forbidden,
            format!("{who}, and this token's scope is `{}`", self.scope),
        ))
    }
}

impl Node {
    /// Finds out whose `token` this is.
    pub fn authenticate(&self, token: &str) -> Result<Actor> {
        // Hashes are compared, so the time that it takes says nothing about the token.
        let hash = Digest::of(token.as_bytes());
        if hash == Digest::of(self.identity.token.as_bytes()) {
            return Ok(Actor { name: "owner".into(), scope: Scope::Owner });
        }
        tokens::holder(&self.ledger.read()?, hash)?.ok_or_else(|| {
            Error::new(Kind::Unauthorized, "the token is missing, wrong or revoked").hint(
                "send `Authorization: Bearer TOKEN`, with the text of the file `token` in the node's \
                 home, or one from `bundlefabric token create`",
            )
        })
    }

    /// Lets `actor` name `path`: the owner any on the node's disk, and others only their uploads.
    pub(crate) fn allowed_path<'a>(&self, actor: &Actor, path: &'a Path) -> Result<&'a Path> {
        if !actor.is_owner() && !self.uploads.is_from(actor, path) {
            return Err(Error::new(
                Kind::Forbidden,
                "only the owner's token may name a path on the node's disk",
            ));
        }
        // The daemon's working folder means nothing to its callers.
        let relative =
            || Error::new(Kind::Invalid, format!("the path {} is not absolute", path.display()));
        path.is_absolute().then_some(path).ok_or_else(relative)
    }
}

/// A new secret for the `Authorization` header. Its prefix lets scanners know it.
pub(crate) fn new_token() -> String {
    format!("bft_{}", data_encoding::BASE32_NOPAD.encode(&crate::random::<32>()).to_lowercase())
}
