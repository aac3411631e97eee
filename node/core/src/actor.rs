//! Who asks.

use api::Kind;
use protocol::Digest;
use serde::{Deserialize, Serialize};

use crate::{Error, Node, Result};

/// Someone whose token has been checked. The audit log names them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Actor {
    name: String,
}

impl Actor {
    pub(crate) fn name(&self) -> &str {
        &self.name
    }
}

impl Node {
    /// Finds out whose `token` this is.
    pub fn authenticate(&self, token: &str) -> Result<Actor> {
        // Hashes are compared, so the time that it takes says nothing about the token.
        if Digest::of(token.as_bytes()) == Digest::of(self.identity.token.as_bytes()) {
            return Ok(Actor { name: "owner".into() });
        }
        Err(Error::new(Kind::Unauthorized, "the token is missing or wrong")
            .hint("send `Authorization: Bearer TOKEN`, with the text of the file `token` in the node's home"))
    }
}
