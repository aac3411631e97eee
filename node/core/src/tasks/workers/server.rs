//! `queue` in the config: a Redis server.

use api::Kind;
use secrets::{Keyring, Reference};
use serde::{Deserialize, Serialize};

use crate::{Error, Result, blocking};

pub(super) const HINT: &str = "see `queue` in docs/workers.md";

#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct QueueServer {
    pub url: String,
    username: Option<String>,
    password: Option<Reference>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "queue is a URL or {url: URL, username: NAME, password: SECRET}, where SECRET is {vault: NAME}, {env: NAME}, {file: PATH} or {exec: [PROGRAM, ARGUMENT]}"
)]
enum Written {
    Url(String),
    Full { url: String, username: Option<String>, password: Option<Reference> },
}

/// The same with the password itself. Workers are told it, and keep it only in memory.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Access {
    pub url: String,
    pub username: Option<String>,
    pub password: Option<String>,
}

impl TryFrom<Written> for QueueServer {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let (url, username, password) = match written {
            Written::Url(url) => (url, None, None),
            Written::Full { url, username, password } => (url, username, password),
        };
        // Messages name the URL, so it must have no room for a secret.
        if url.contains(['@', '?', '#']) {
            return Err(
                "the queue's URL holds no password; write {url: URL, password: {vault: NAME}}",
            );
        }
        let has_scheme = url.starts_with("redis://") || url.starts_with("rediss://");
        if !has_scheme || redis::IntoConnectionInfo::into_connection_info(&*url).is_err() {
            return Err("the queue's URL is redis://HOST:PORT or rediss://HOST:PORT");
        }
        Ok(Self { url, username, password })
    }
}

impl QueueServer {
    pub(super) fn access(&self, keyring: &Keyring) -> Result<Access> {
        let password = blocking(|| self.password.as_ref().map(|it| keyring.reveal(it)).transpose());
        let password = password.map_err(|error| {
            Error::new(Kind::Unauthorized, error).about("the queue's password").hint(HINT)
        })?;
        Ok(Access { url: self.url.clone(), username: self.username.clone(), password })
    }
}
