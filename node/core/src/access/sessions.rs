//! Sessions. Each is a JWT and a record, so that deleting the record ends it at once.

use api::{Kind, auth::Session};
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use protocol::Digest;
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

use super::{
    Actor,
    actor::{OWNER, USER},
    sign_in, users,
};
use crate::{Error, Node, Result, audit::Note, random};

/// By the actor's name, then the session's id.
const SESSIONS: Table<str, Claims> = Table::new("sessions");
/// The node's own half of the key that signs them.
const SEED: Table<str, [u8; 32]> = Table::new("sessions.seed");

const ALGORITHM: Algorithm = Algorithm::HS256;
const LASTS: SignedDuration = SignedDuration::from_hours(12);
/// For one actor; past that the oldest ends.
const KEPT: usize = 100;

/// They have no role: that is read from the user's record at every call.
#[derive(Serialize, Deserialize)]
struct Claims {
    sub: String,
    jti: String,
    iat: i64,
    exp: i64,
}

impl Node {
    /// Signs `actor` in.
    pub(super) fn begin_session(&self, change: &Change, actor: &Actor) -> Result<Session> {
        let now = Timestamp::now();
        let mut earlier = all(change, actor)?;
        earlier.sort_by_key(|it| -it.iat);
        for (place, claims) in earlier.iter().enumerate() {
            if place + 1 >= KEPT || claims.exp < now.as_second() {
                SESSIONS.remove(change, &claims.place())?;
            }
        }
        let seed = SEED.get(change, "seed")?.unwrap_or_else(random);
        SEED.put(change, "seed", &seed)?;

        let expires_at = now + LASTS;
        let claims = Claims {
            sub: actor.name().into(),
            jti: uuid::Uuid::new_v4().to_string(),
            iat: now.as_second(),
            exp: expires_at.as_second(),
        };
        SESSIONS.put(change, &claims.place(), &claims)?;
        self.ledger.audit(change, Note::new(actor.name(), "session.begun", String::new()))?;
        let token =
            claims.sign(self.session_key(seed)).map_err(|it| Error::new(Kind::Internal, it));
        Ok(Session { token: token?, expires_at, user: sign_in::describe(change, actor)? })
    }

    /// Whose session `token` is, unless it has ended.
    pub(super) fn signed_in(&self, view: &impl View, token: &str) -> Result<Option<Actor>> {
        let key = SEED.get(view, "seed")?.map(|seed| self.session_key(seed));
        let Some(claims) = key.and_then(|key| Claims::verify(token, key).ok()) else {
            return Ok(None);
        };
        if !SESSIONS.has(view, &claims.place())? {
            return Ok(None);
        }
        let mut actor = match claims.sub.strip_prefix(USER) {
            Some(name) => users::present(view, name)?.map(|it| Actor::of_user(&it.user)),
            None => (claims.sub == OWNER).then(Actor::owner),
        };
        actor.iter_mut().for_each(|actor| actor.session = Some(claims.jti.clone()));
        Ok(actor)
    }

    /// With the owner's token in it, a new token ends every session, and the records alone forge none.
    fn session_key(&self, seed: [u8; 32]) -> Digest {
        Digest::of(&[&seed, self.identity.token.as_bytes()].concat())
    }
}

impl Claims {
    fn place(&self) -> String {
        place(&self.sub, &self.jti)
    }

    fn sign(&self, key: Digest) -> jsonwebtoken::errors::Result<String> {
        jsonwebtoken::encode(&Header::new(ALGORITHM), self, &EncodingKey::from_secret(&key.0)?)
    }

    fn verify(token: &str, key: Digest) -> jsonwebtoken::errors::Result<Self> {
        // The clock that checks it is the one that made it.
        let validation = Validation { leeway: 0, ..Validation::new(ALGORITHM) };
        Ok(jsonwebtoken::decode(token, &DecodingKey::from_secret(&key.0)?, &validation)?.claims)
    }
}

/// Whether the session in which `actor` came goes on.
pub(super) fn lasts(view: &impl View, actor: &Actor) -> Result<bool> {
    let claims = actor.session.as_ref().map(|id| SESSIONS.get(view, &place(actor.name(), id)));
    Ok(claims.transpose()?.flatten().is_some_and(|it| it.exp >= Timestamp::now().as_second()))
}

pub(super) fn end(change: &Change, actor: &Actor, id: &str) -> Result<()> {
    Ok(SESSIONS.remove(change, &place(actor.name(), id))?)
}

pub(super) fn end_all(change: &Change, actor: &Actor) -> Result<()> {
    all(change, actor)?.iter().try_for_each(|claims| end(change, actor, &claims.jti))
}

pub(super) fn ended() -> Error {
    Error::new(Kind::Unauthorized, "the session has ended, or is not of this node")
        .hint("sign in again")
}

fn all(view: &impl View, actor: &Actor) -> Result<Vec<Claims>> {
    Ok(SESSIONS.under(view, &place(actor.name(), ""))?)
}

fn place(actor: &str, id: &str) -> String {
    format!("{actor}/{id}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_jwt_needs_our_key_our_algorithm_and_time_left() {
        let (key, now) = (Digest([1; 32]), Timestamp::now().as_second());
        let until = |exp| Claims { sub: OWNER.into(), jti: "1".into(), iat: 0, exp };
        let good = until(now + 3600).sign(key).unwrap();
        assert!(Claims::verify(&good, key).is_ok());
        assert!(Claims::verify(&good, Digest([2; 32])).is_err());
        assert!(Claims::verify(&until(now - 1).sign(key).unwrap(), key).is_err());

        let none = data_encoding::BASE64URL_NOPAD.encode(br#"{"alg":"none"}"#);
        let unsigned = format!("{none}.{}.", good.split('.').nth(1).unwrap());
        assert!(Claims::verify(&unsigned, key).is_err());
    }
}
