//! The ways in and out: a password, a ticket, signing out.

use std::{collections::HashMap, sync::Mutex};

use api::{
    Done, Kind,
    access::{Rank, Scope},
    auth::{
        ChangePassword, CreateTicket, Enter, GetMe, Login, Logout, Me, Password, Session, Ticket,
    },
};
use jiff::{SignedDuration, Timestamp};
use protocol::Digest;
use store::records::View;

use super::{
    Actor, new_token, sessions,
    users::{self, Account},
};
use crate::{Error, Node, Result, audit::Note, lock};

const TICKET_LASTS: SignedDuration = SignedDuration::from_mins(1);

/// When each unused ticket expires, by the hash of its code.
#[derive(Default)]
pub(crate) struct Tickets(Mutex<HashMap<[u8; 32], Timestamp>>);

impl Tickets {
    fn issue(&self, now: Timestamp) -> Ticket {
        let (ticket, mut all) =
            (Ticket { code: new_token(), expires_at: now + TICKET_LASTS }, lock(&self.0));
        all.retain(|_, expires_at| *expires_at > now);
        all.insert(Digest::of(ticket.code.as_bytes()).0, ticket.expires_at);
        ticket
    }

    fn spend(&self, code: &str, now: Timestamp) -> bool {
        lock(&self.0).remove(&Digest::of(code.as_bytes()).0).is_some_and(|expiry| expiry > now)
    }
}

impl Node {
    /// Signs a user in.
    pub async fn login(&self, _: &Actor, Login { name, password }: Login) -> Result<Session> {
        let wrong = || Error::new(Kind::Unauthorized, "the name or the password is wrong");
        let known = self.account_with(&name, password).await?.ok_or_else(wrong)?;
        self.ledger.change(|change| {
            let account = known.if_unchanged(change)?.ok_or_else(wrong)?;
            self.begin_session(change, &Actor::of_user(&account.user))
        })
    }

    /// Ends the caller's session.
    pub async fn logout(&self, actor: &Actor, _: Logout) -> Result<Done> {
        let id = actor.session.as_ref().ok_or_else(|| {
            Error::new(Kind::Conflict, "a token is no session, so it can't sign out")
                .hint("end it with `bundlefabric token revoke`")
        })?;
        self.ledger.change(|change| {
            sessions::end(change, actor, id)?;
            self.ledger.audit(change, Note::new(actor.name(), "session.ended", String::new()))
        })?;
        Ok(Done {})
    }

    /// Says who the caller is.
    pub async fn whoami(&self, actor: &Actor, _: GetMe) -> Result<Me> {
        describe(&self.ledger.read()?, actor)
    }

    /// Changes the caller's password, and gives them their only session.
    pub async fn change_password(&self, actor: &Actor, call: ChangePassword) -> Result<Session> {
        let name = actor.user().ok_or_else(|| {
            Error::new(Kind::Conflict, "only a user has a password")
                .hint("to set a user's, run `bundlefabric user password NAME`")
        })?;
        let wrong = || Error::invalid("the current password is wrong");
        let known = self.account_with(name, call.current).await?.ok_or_else(wrong)?;
        let password = self.passwords.hash(call.password).await?;
        self.ledger.change(|change| {
            let account = known.if_unchanged(change)?.ok_or_else(wrong)?;
            let account = Account { password: Some(password), ..account };
            let user = self.amend_account(change, actor, "user.password_changed", account)?;
            self.begin_session(change, &Actor::of_user(&user))
        })
    }

    /// Makes a code with which a browser signs in as the owner, so that it never sees the token.
    pub async fn create_ticket(&self, actor: &Actor, _: CreateTicket) -> Result<Ticket> {
        self.ledger.note(Note::new(actor.name(), "ticket.created", String::new()))?;
        Ok(self.tickets.issue(Timestamp::now()))
    }

    /// Spends a ticket.
    pub async fn enter(&self, _: &Actor, Enter { code }: Enter) -> Result<Session> {
        if !self.tickets.spend(&code, Timestamp::now()) {
            return Err(Error::new(Kind::Unauthorized, "that code is wrong, used or too old")
                .hint("run `bundlefabric ui` again"));
        }
        self.ledger.change(|change| self.begin_session(change, &Actor::owner()))
    }

    /// The account of that name, if that is its password.
    async fn account_with(&self, name: &str, password: Password) -> Result<Option<Account>> {
        let account = users::present(&self.ledger.read()?, name)?;
        let known = account.as_ref().and_then(|it| it.password.clone());
        let is_right = self.passwords.verify(password, known).await?;
        Ok(account.filter(|_| is_right))
    }
}

pub(super) fn describe(view: &impl View, actor: &Actor) -> Result<Me> {
    let user = users::of(view, actor)?.map(|account| account.user);
    let scopes = [Scope::Read, Scope::Agent, Scope::Publish, Scope::Owner];
    Ok(Me {
        name: actor.name().into(),
        role: user.as_ref().map(|user| user.role),
        scope: scopes.into_iter().find(|scope| Rank::from(*scope) == actor.rank()),
        tasks_left: user.and_then(|user| user.tasks_left()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_works_once_and_within_a_minute() {
        let (tickets, now) = (Tickets::default(), Timestamp::UNIX_EPOCH);
        let (prompt, late) = (tickets.issue(now), tickets.issue(now));
        assert!(tickets.spend(&prompt.code, now + SignedDuration::from_secs(59)));
        assert!(!tickets.spend(&prompt.code, now));
        assert!(!tickets.spend(&late.code, now + SignedDuration::from_secs(60)));
    }
}
