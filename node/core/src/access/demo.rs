//! Demo invites, and what their users have used.

use std::cmp::Reverse;

use api::{
    Kind,
    auth::Session,
    demo::{
        CreateDemoInvite, DemoInvite, DemoStats, GetDemoStats, GetDemoUser, ListDemoInvites,
        Redeem, RevokeDemoInvite,
    },
    users::{Role, User},
};
use data_encoding::HEXLOWER;
use jiff::{SignedDuration, Timestamp};
use protocol::Digest;
use store::records::{Table, View};

use super::{Actor, new_token, users};
use crate::{Error, Node, Result, audit::Note, random};

/// By id.
const INVITES: Table<str, DemoInvite> = Table::new("demo.invites");
/// The ids, by the hash of the code.
const IDS: Table<str, String> = Table::new("demo.ids");

/// How many tasks a demo user may make, unless their invite says.
pub(super) const TASKS: u32 = 10;
const LASTS: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Node {
    /// Lists the demo invites, the newest first.
    pub async fn list_demo_invites(
        &self,
        _: &Actor,
        ListDemoInvites { limit, cursor }: ListDemoInvites,
    ) -> Result<Vec<DemoInvite>> {
        let mut all = INVITES.all(&self.ledger.read()?)?;
        all.sort_by_key(|invite| Reverse(invite.created_at));
        let seen = all.iter().position(|it| Some(&it.id) == cursor.as_ref());
        let rest = all.into_iter().skip(seen.map_or(0, |last| last + 1));
        Ok(rest.take(limit.unwrap_or(usize::MAX)).collect())
    }

    /// Makes a demo invite. Its code is in this reply and nowhere else.
    pub async fn create_demo_invite(
        &self,
        actor: &Actor,
        CreateDemoInvite { max_redemptions, task_limit, expires_at }: CreateDemoInvite,
    ) -> Result<DemoInvite> {
        let (now, code) = (Timestamp::now(), new_token());
        let invite = DemoInvite {
            id: HEXLOWER.encode(&random::<5>()),
            code: None,
            created_by: actor.name().into(),
            max_redemptions: max_redemptions.unwrap_or(1),
            redemptions: 0,
            task_limit: task_limit.unwrap_or(TASKS),
            created_at: now,
            expires_at: expires_at.unwrap_or(now + LASTS),
            revoked_at: None,
        };
        if invite.fault(now).is_some() || invite.task_limit == 0 {
            return Err(Error::invalid(
                "an invite allows at least one user and one task, and expires in the future",
            ));
        }
        let DemoInvite { id, max_redemptions, task_limit, expires_at, .. } = &invite;
        let terms =
            format!("{id}: {max_redemptions} users, {task_limit} tasks each, until {expires_at}");
        self.ledger.change(|change| {
            INVITES.put(change, id, &invite)?;
            IDS.put(change, &Digest::of(code.as_bytes()).hex(), id)?;
            self.ledger.audit(change, Note::new(actor.name(), "demo.invited", terms))
        })?;
        Ok(DemoInvite { code: Some(code), ..invite })
    }

    /// Makes a demo invite useless from now on.
    pub async fn revoke_demo_invite(
        &self,
        actor: &Actor,
        RevokeDemoInvite { id, remove_users }: RevokeDemoInvite,
    ) -> Result<DemoInvite> {
        self.ledger.change(|change| {
            let mut invite = INVITES.get(change, &id)?.ok_or_else(|| {
                Error::new(Kind::NotFound, format!("no demo invite has the id {id:?}"))
                    .hint("see `bundlefabric demo list`")
            })?;
            invite.revoked_at.get_or_insert_with(Timestamp::now);
            INVITES.put(change, &id, &invite)?;
            self.ledger.audit(change, Note::new(actor.name(), "demo.revoked", id.clone()))?;
            for user in demo_users(change)? {
                if remove_users && user.removed_at.is_none() && user.invite_id.as_ref() == Some(&id)
                {
                    self.close_account(change, actor, &user.name)?;
                }
            }
            Ok(invite)
        })
    }

    /// Makes a demo user, and signs them in.
    pub async fn redeem_demo_invite(&self, _: &Actor, call: Redeem) -> Result<Session> {
        // A wrong code costs no hash.
        redeemable(&self.ledger.read()?, &call.code)?;
        let user = users::newcomer(&call.name, Role::Demo)?;
        let password = self.passwords.hash(call.password).await?;
        self.ledger.change(|change| {
            let mut invite = redeemable(change, &call.code)?;
            invite.redemptions += 1;
            INVITES.put(change, &invite.id, &invite)?;
            let (invite_id, task_limit) = (Some(invite.id.clone()), Some(invite.task_limit));
            let user = User { invite_id, task_limit, ..user };
            users::open_account(change, &user, password)?;
            let actor = Actor::of_user(&user);
            self.ledger.audit(change, Note::new(actor.name(), "demo.redeemed", invite.id))?;
            self.begin_session(change, &actor)
        })
    }

    /// Counts the invites, the demo users and their tasks.
    pub async fn demo_stats(&self, _: &Actor, _: GetDemoStats) -> Result<DemoStats> {
        let (view, now) = (self.ledger.read()?, Timestamp::now());
        let (invites, users) = (INVITES.all(&view)?, demo_users(&view)?);
        let present = || users.iter().filter(|user| user.removed_at.is_none());
        Ok(DemoStats {
            invites: invites.len(),
            open_invites: invites.iter().filter(|it| it.fault(now).is_none()).count(),
            redemptions: invites.iter().map(|it| u64::from(it.redemptions)).sum(),
            users: present().count(),
            tasks_created: users.iter().map(|it| u64::from(it.tasks_created)).sum(),
            tasks_left: present().filter_map(User::tasks_left).map(u64::from).sum(),
        })
    }

    /// Reads one demo user: any for an admin, and else only oneself.
    pub async fn demo_user(&self, actor: &Actor, GetDemoUser { id }: GetDemoUser) -> Result<User> {
        let mut seen = demo_users(&self.ledger.read()?)?;
        seen.retain(|user| actor.supervises() || actor.user() == Some(&user.name));
        // A stranger chooses their name, and may choose another's id.
        let found = seen.iter().find(|it| it.id == id).or(seen.iter().find(|it| it.name == id));
        found.cloned().ok_or_else(|| {
            Error::new(Kind::NotFound, format!("no demo user that you may see is known as {id:?}"))
        })
    }
}

fn redeemable(view: &impl View, code: &str) -> Result<DemoInvite> {
    let id = IDS.get(view, &Digest::of(code.trim().as_bytes()).hex())?;
    let invite = id.map(|id| INVITES.get(view, &id)).transpose()?.flatten().ok_or_else(|| {
        Error::new(Kind::NotFound, "no demo invite has that code").hint("copy all of it")
    })?;
    match invite.fault(Timestamp::now()) {
        Some(fault) => {
            Err(Error::new(Kind::Conflict, format!("that invite is {fault}"))
                .hint("ask for a new one"))
        }
        None => Ok(invite),
    }
}

/// With the removed ones.
fn demo_users(view: &impl View) -> Result<Vec<User>> {
    Ok(users::all(view)?.into_iter().filter(|user| user.role == Role::Demo).collect())
}
