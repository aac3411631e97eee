//! Who asks, and what they may do.

mod actor;
mod demo;
mod passwords;
mod sessions;
mod sign_in;
mod tokens;
mod uploads;
mod users;

use std::path::Path;

use api::{Kind, access::Rank};
use protocol::Digest;

pub use self::actor::Actor;
pub(crate) use self::{
    passwords::Passwords,
    sign_in::Tickets,
    tokens::{agent, agents, source_of},
    uploads::Uploads,
    users::{as_now, count_task},
};
use crate::{Error, Node, Result};

impl Node {
    /// Finds out whose `token` this is, and refuses one that is only for sending documents.
    pub fn authenticate(&self, token: &str) -> Result<Actor> {
        let actor = self.identify(token)?;
        actor.may(Rank::Demo).map(|()| actor)
    }

    /// Finds out whose `token` this is: the owner's, a scoped one, or the JWT of a session.
    pub fn identify(&self, token: &str) -> Result<Actor> {
        // Hashes are compared, so the time that it takes says nothing about the token.
        let hash = Digest::of(token.as_bytes());
        if hash == Digest::of(self.identity.token.as_bytes()) {
            return Ok(Actor::owner());
        }
        let view = self.ledger.read()?;
        // Only a JWT has dots.
        if token.contains('.') {
            return self.signed_in(&view, token)?.ok_or_else(sessions::ended);
        }
        tokens::holder(&view, hash)?.ok_or_else(unknown_token)
    }

    /// Refuses an actor whose session has ended, or whose token was revoked, since it was checked.
    pub fn still_admits(&self, actor: &Actor) -> Result<()> {
        let view = self.ledger.read()?;
        if actor.session.is_some() && !sessions::lasts(&view, actor)? {
            return Err(sessions::ended());
        }
        if tokens::is_revoked(&view, actor)? { Err(unknown_token()) } else { Ok(()) }
    }

    /// Lets `actor` name `path`: the owner any on the node's disk, and others only their uploads.
    pub(crate) fn allowed_path<'a>(&self, actor: &Actor, path: &'a Path) -> Result<&'a Path> {
        let is_upload = || actor.rank() >= Rank::Publish && self.uploads.is_from(actor, path);
        if !actor.owns_machine() && !is_upload() {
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

fn unknown_token() -> Error {
    Error::new(Kind::Unauthorized, "the token is missing, wrong or revoked").hint(
        "send `Authorization: Bearer TOKEN`, with the text of the file `token` in the node's \
         home, or one from `bundlefabric token create`",
    )
}

/// A new secret: a token, or the code of a ticket or of a demo invite. Its prefix lets scanners know it.
pub(crate) fn new_token() -> String {
    format!("bft_{}", data_encoding::BASE32_NOPAD.encode(&crate::random::<32>()).to_lowercase())
}
