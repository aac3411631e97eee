//! Users and their roles.

use api::{
    Kind,
    users::{AddUser, ListUsers, RemoveUser, Role, SetPassword, SetRole, User},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use store::records::{Change, Table, View};

use super::{Actor, actor::OWNER, demo, passwords::Hash, sessions};
use crate::{Error, Node, Result, audit::Note, page};

/// By name. A removed user stays, so that a name never comes to mean another person.
const ACCOUNTS: Table<str, Account> = Table::new("users");

const LONGEST_NAME: usize = 64;

#[derive(Serialize, Deserialize)]
pub(super) struct Account {
    pub user: User,
    /// None once the user is removed.
    pub password: Option<Hash>,
}

impl Node {
    /// Lists the users that are not removed, by name.
    pub async fn list_users(&self, _: &Actor, call: ListUsers) -> Result<Vec<User>> {
        let is_listed =
            |it: &User| it.removed_at.is_none() && Some(&it.name) > call.cursor.as_ref();
        Ok(page(all(&self.ledger.read()?)?, is_listed, call.limit))
    }

    /// Makes a user.
    pub async fn add_user(&self, actor: &Actor, call: AddUser) -> Result<User> {
        let user = newcomer(&call.name, call.role)?;
        let password = self.passwords.hash(call.password).await?;
        self.ledger.change(|change| {
            open_account(change, &user, password)?;
            self.ledger.audit(change, Note::new(actor.name(), "user.added", title(&user)))
        })?;
        Ok(user)
    }

    /// Removes a user. Their tasks and audit entries stay.
    pub async fn remove_user(&self, actor: &Actor, call: RemoveUser) -> Result<User> {
        self.ledger.change(|change| self.close_account(change, actor, &call.name))
    }

    /// Gives a user a new password.
    pub async fn set_password(&self, actor: &Actor, call: SetPassword) -> Result<User> {
        let password = Some(self.passwords.hash(call.password).await?);
        self.ledger.change(|change| {
            let account = Account { password, ..named(change, &call.name)? };
            self.amend_account(change, actor, "user.password_changed", account)
        })
    }

    /// Gives a user another role.
    pub async fn set_role(&self, actor: &Actor, SetRole { name, role }: SetRole) -> Result<User> {
        self.ledger.change(|change| {
            let mut account = named(change, &name)?;
            let user = &mut account.user;
            if user.role != role {
                user.task_limit =
                    task_limit(role).map(|more| user.tasks_created.saturating_add(more));
                user.role = role;
            }
            self.amend_account(change, actor, "user.role_changed", account)
        })
    }

    pub(super) fn close_account(&self, change: &Change, actor: &Actor, name: &str) -> Result<User> {
        let user = User { removed_at: Some(Timestamp::now()), ..named(change, name)?.user };
        self.amend_account(change, actor, "user.removed", Account { user, password: None })
    }

    /// Saves a change to who may come in as what, which ends that user's sessions.
    pub(super) fn amend_account(
        &self,
        change: &Change,
        actor: &Actor,
        event: &str,
        account: Account,
    ) -> Result<User> {
        account.save(change)?;
        sessions::end_all(change, &Actor::of_user(&account.user))?;
        self.ledger.audit(change, Note::new(actor.name(), event, title(&account.user)))?;
        Ok(account.user)
    }
}

impl Account {
    /// It as it is now, unless its password was changed while that was being checked.
    pub(super) fn if_unchanged(&self, view: &impl View) -> Result<Option<Self>> {
        Ok(present(view, &self.user.name)?.filter(|now| now.password == self.password))
    }

    fn save(&self, change: &Change) -> Result<()> {
        Ok(ACCOUNTS.put(change, &self.user.name, self)?)
    }
}

/// A user who is not stored yet. Names are ASCII and lowercase, so that no two look the same.
pub(super) fn newcomer(name: &str, role: Role) -> Result<User> {
    let name = plain(name);
    let is_name = name.len() <= LONGEST_NAME
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.@".contains(c));
    if !is_name || name == OWNER {
        return Err(Error::invalid(format!(
            "a user's name has up to {LONGEST_NAME} ASCII letters, digits, `-`, `_`, `.` and `@`, \
             starts with a letter or digit, and is not `{OWNER}`"
        )));
    }
    Ok(User {
        id: uuid::Uuid::new_v4().to_string(),
        name,
        role,
        invite_id: None,
        task_limit: task_limit(role),
        tasks_created: 0,
        created_at: Timestamp::now(),
        removed_at: None,
    })
}

pub(super) fn open_account(change: &Change, user: &User, password: Hash) -> Result<()> {
    if ACCOUNTS.has(change, &user.name)? {
        let taken = format!("a user named `{}` exists, or once did", user.name);
        return Err(Error::new(Kind::Conflict, taken).hint("choose another name"));
    }
    Account { user: user.clone(), password: Some(password) }.save(change)
}

/// Counts a task against the user who makes it, in the change that records it, or refuses it.
pub(crate) fn count_task(change: &Change, actor: &Actor) -> Result<()> {
    let Some(name) = actor.user() else { return Ok(()) };
    let mut account = named(change, name)?;
    if account.user.tasks_left() == Some(0) {
        let spent = format!("the demo user {name} has no tasks left");
        return Err(Error::new(Kind::Forbidden, spent).hint("ask an admin for a full account"));
    }
    account.user.tasks_created += 1;
    account.save(change)
}

/// The author of an earlier task, in the role that they have now.
pub(crate) fn as_now(view: &impl View, author: &Actor) -> Result<Actor> {
    let Some(name) = author.user() else { return Ok(author.clone()) };
    let removed = || Error::new(Kind::Conflict, format!("the task's user, {name}, was removed"));
    Ok(Actor::of_user(&present(view, name)?.ok_or_else(removed)?.user))
}

/// Every user there ever was, by name.
pub(super) fn all(view: &impl View) -> Result<Vec<User>> {
    Ok(ACCOUNTS.all(view)?.into_iter().map(|account| account.user).collect())
}

/// The account of that name, unless it is removed.
pub(super) fn present(view: &impl View, name: &str) -> Result<Option<Account>> {
    Ok(ACCOUNTS.get(view, &plain(name))?.filter(|it| it.user.removed_at.is_none()))
}

/// The account of `actor`, if they are a user.
pub(super) fn of(view: &impl View, actor: &Actor) -> Result<Option<Account>> {
    actor.user().map_or(Ok(None), |name| present(view, name))
}

fn named(view: &impl View, name: &str) -> Result<Account> {
    present(view, name)?.ok_or_else(|| {
        Error::new(Kind::NotFound, format!("no user is named {name:?}"))
            .hint("see `bundlefabric user list`")
    })
}

fn plain(name: &str) -> String {
    name.trim().to_ascii_lowercase()
}

fn task_limit(role: Role) -> Option<u32> {
    (role == Role::Demo).then_some(demo::TASKS)
}

fn title(User { name, role, .. }: &User) -> String {
    format!("{name}, as {role}")
}
