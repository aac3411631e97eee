//! Scoped tokens.

use api::{
    Kind,
    access::{CreateToken, ListTokens, RevokeToken, Scope, Token},
};
use jiff::Timestamp;
use protocol::{BundleId, Digest};
use store::records::{Table, View};

use super::{Actor, actor::HOLDER, new_token};
use crate::{Error, Node, Result, audit::Note, page};

/// By name. A revoked token stays, so that a name in the audit log never comes to mean another.
const TOKENS: Table<str, Token> = Table::new("tokens");
/// The names, by the hash of the secret.
const NAMES: Table<str, String> = Table::new("tokens.names");

impl Node {
    /// Lists tokens, by name.
    pub async fn list_tokens(
        &self,
        _: &Actor,
        ListTokens { limit, cursor }: ListTokens,
    ) -> Result<Vec<Token>> {
        Ok(page(
            TOKENS.all(&self.ledger.read()?)?,
            |token| Some(&token.name) > cursor.as_ref(),
            limit,
        ))
    }

    /// Makes a token. Its secret is in this reply and nowhere else.
    pub async fn create_token(
        &self,
        actor: &Actor,
        CreateToken { name, scope, source }: CreateToken,
    ) -> Result<Token> {
        if scope == Scope::Owner {
            return Err(Error::new(
                Kind::Invalid,
                "a token's scope is `ingest`, `read`, `agent` or `publish`",
            ));
        }
        match (scope == Scope::Ingest, &source) {
            (true, Some(source)) => drop(self.check_intake(source.as_str())?),
            (false, None) => {}
            _ => {
                return Err(Error::invalid(
                    "the scope `ingest` needs a source, and no other takes one",
                ));
            }
        }
        let secret = new_token();
        self.ledger.change(|change| {
            let numbered = format!("{scope}-{}", TOKENS.keys(change, |_| true)?.len() + 1);
            let name = name.map_or(numbered, |name| name.to_string());
            if TOKENS.get(change, &name)?.is_some() {
                return Err(Error::new(
                    Kind::Conflict,
                    format!("a token named `{name}` exists, or once did"),
                ));
            }
            let token = Token {
                name,
                scope,
                source,
                created_at: Timestamp::now(),
                revoked_at: None,
                token: None,
            };
            TOKENS.put(change, &token.name, &token)?;
            NAMES.put(change, &Digest::of(secret.as_bytes()).hex(), &token.name)?;
            self.ledger.audit(
                change,
                Note::new(actor.name(), "token.created", format!("{}, to {scope}", token.name)),
            )?;
            Ok(Token { token: Some(secret), ..token })
        })
    }

    /// Makes a token useless from now on.
    pub async fn revoke_token(
        &self,
        actor: &Actor,
        RevokeToken { name }: RevokeToken,
    ) -> Result<Token> {
        self.ledger.change(|change| {
            let mut token = TOKENS.get(change, &name)?.ok_or_else(|| {
                Error::new(Kind::NotFound, format!("no token is named {name:?}"))
                    .hint("see `bundlefabric token list`")
            })?;
            token.revoked_at.get_or_insert_with(Timestamp::now);
            TOKENS.put(change, &name, &token)?;
            self.ledger.audit(change, Note::new(actor.name(), "token.revoked", name.clone()))?;
            Ok(token)
        })
    }
}

/// Whoever has the unrevoked token with that hash.
pub(super) fn holder(view: &impl View, hash: Digest) -> Result<Option<Actor>> {
    let token =
        NAMES.get(view, &hash.hex())?.map(|name| TOKENS.get(view, &name)).transpose()?.flatten();
    Ok(token.filter(|token| token.revoked_at.is_none()).as_ref().map(Actor::of_token))
}

/// Whether `actor` came with a token that is revoked now.
pub(super) fn is_revoked(view: &impl View, actor: &Actor) -> Result<bool> {
    Ok(of(view, actor)?.is_some_and(|token| token.revoked_at.is_some()))
}

/// The one source that `actor` may send into, if they came with a token for that.
pub(crate) fn source_of(view: &impl View, actor: &Actor) -> Result<Option<BundleId>> {
    Ok(of(view, actor)?.and_then(|token| token.source))
}

fn of(view: &impl View, actor: &Actor) -> Result<Option<Token>> {
    let token = actor.name().strip_prefix(HOLDER).map(|name| TOKENS.get(view, name));
    Ok(token.transpose()?.flatten())
}

/// The token of the outside agent of that name, if there ever was one.
pub(crate) fn agent(view: &impl View, name: &str) -> Result<Option<Token>> {
    Ok(TOKENS.get(view, name)?.filter(|token| token.scope == Scope::Agent))
}

/// The tokens of all outside agents, by name.
pub(crate) fn agents(view: &impl View) -> Result<Vec<Token>> {
    Ok(TOKENS.all(view)?.into_iter().filter(|token| token.scope == Scope::Agent).collect())
}
