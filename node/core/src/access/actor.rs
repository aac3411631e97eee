//! Someone whose token has been checked, and what their rank allows.

use api::{Call, Kind, access::Rank, users::User};
use protocol::Openness;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, channels::Address};

pub(super) const OWNER: &str = "owner";
/// How the names of users and of the holders of tokens start. No other name has a colon, so none
/// can pass for another kind.
pub(super) const USER: &str = "user:";
pub(super) const HOLDER: &str = "token:";
const CHANNEL: &str = "channel:";

/// Whoever makes a call. The audit log names them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Actor {
    name: String,
    #[serde(rename = "scope")]
    rank: Rank,
    /// The id of the session, if they have signed in.
    #[serde(skip)]
    pub(super) session: Option<String>,
    /// Where they wrote, if they ask through a channel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    channel: Option<Box<Address>>,
}

/// A name never comes to mean another, and a user stays the same in every session and role.
impl PartialEq for Actor {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Actor {}

impl Actor {
    fn new(name: impl Into<String>, rank: impl Into<Rank>) -> Self {
        Self { name: name.into(), rank: rank.into(), session: None, channel: None }
    }

    /// Whoever makes a call that needs no token.
    pub fn anonymous() -> Self {
        Self::new("anonymous", Rank::Anyone)
    }

    pub(super) fn owner() -> Self {
        Self::new(OWNER, Rank::Owner)
    }

    /// The owner's earlier word, acting while the owner is not there.
    pub(crate) fn standing_consent() -> Self {
        Self::new("follow", Rank::Owner)
    }

    pub(super) fn of_user(user: &User) -> Self {
        Self::new(format!("{USER}{}", user.name), user.role)
    }

    pub(super) fn of_token(token: &api::access::Token) -> Self {
        Self::new(format!("{HOLDER}{}", token.name), token.scope)
    }

    /// A guest who sees only the bundles of that channel.
    pub(crate) fn of_channel(at: Address) -> Self {
        let name = format!("{CHANNEL}{}", at.who());
        Self { channel: Some(at.into()), ..Self::new(name, Rank::User) }
    }

    /// A reviewer in their direct chat, for one decision.
    pub(crate) fn reviewer_at(at: &Address) -> Self {
        Self::new(format!("{CHANNEL}{}", at.who()), Rank::Admin)
    }

    pub(crate) fn channel(&self) -> Option<&Address> {
        self.channel.as_deref()
    }

    /// What the gate adds for their tasks.
    pub(crate) fn policy(&self) -> gate::Policy {
        self.channel().map(|_| gate::Policy::for_channel()).unwrap_or_default()
    }

    /// Whether the owner's knowledge modules are offered to their tasks.
    pub(crate) fn has_modules(&self) -> bool {
        !self.is_demo() && self.channel.is_none()
    }

    /// `owner`, `token:NAME`, `user:NAME` or `channel:NAME/SENDER`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn rank(&self) -> Rank {
        self.rank
    }

    /// Whether they act for the owner: they may review, and see every task. An admin does.
    pub(crate) fn supervises(&self) -> bool {
        self.rank >= Rank::Admin
    }

    /// Whether the node's disk, credentials and private network are theirs. An admin's are not.
    pub(crate) fn owns_machine(&self) -> bool {
        self.rank == Rank::Owner
    }

    pub(crate) fn is_demo(&self) -> bool {
        self.rank <= Rank::Demo
    }

    /// How open a bundle must be for them to see it, unless they see all.
    pub(crate) fn needs_open(&self) -> Option<Openness> {
        match self.rank {
            Rank::Anyone | Rank::Ingest | Rank::Demo => Some(Openness::Public),
            Rank::User => Some(Openness::Users),
            Rank::Read | Rank::Agent | Rank::Publish | Rank::Admin | Rank::Owner => None,
        }
    }

    /// Whether they see only what is opened to them, and nothing of the node's own affairs.
    pub(crate) fn is_guest(&self) -> bool {
        self.needs_open().is_some()
    }

    /// Their name as a user, if they are one.
    pub(super) fn user(&self) -> Option<&str> {
        self.name.strip_prefix(USER)
    }

    /// Its name as a task's assignee, if it is an outside agent.
    pub(crate) fn agent(&self) -> Option<&str> {
        self.name.strip_prefix(HOLDER).filter(|_| self.rank == Rank::Agent)
    }

    /// Whether they may make the call `C`.
    pub fn can<C: Call>(&self) -> bool {
        self.rank >= C::NEEDS
    }

    /// Refuses an actor who may not make the call `C`. It comes before every use case.
    pub fn may_call<C: Call>(&self) -> Result<()> {
        self.may(C::NEEDS)
    }

    /// Refuses an actor of too low a rank.
    pub fn may(&self, needed: impl Into<Rank>) -> Result<()> {
        let who = match needed.into() {
            needed if self.rank >= needed => return Ok(()),
            Rank::Owner => "only the node's owner may do this".into(),
            Rank::Admin => "only the node's owner or an admin may do this".into(),
            Rank::Anyone | Rank::Ingest | Rank::Demo | Rank::User => {
                "this needs a user's account".into()
            }
            scope => format!("this needs an admin or a token with the scope `{scope}`"),
        };
        let whose = if self.user().is_some() { "your role" } else { "this token's scope" };
        Err(Error::new(Kind::Forbidden, format!("{who}, and {whose} is `{}`", self.rank)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_actor_of_a_task_that_was_stored_before_there_were_users_is_read() {
        let stored = r#"{"name": "token:ci", "scope": "publish"}"#;
        assert_eq!(serde_json::from_str::<Actor>(stored).unwrap().rank(), Rank::Publish);
    }
}
