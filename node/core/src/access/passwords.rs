//! Passwords, as argon2id hashes.

use std::{ops::RangeInclusive, sync::Arc};

use api::{Kind, auth::Password};
use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier},
};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use crate::{Error, Result, random};

const CHARACTERS: RangeInclusive<usize> = 8..=256;
/// Each hash takes 19 MiB and a core, and anyone may ask for one.
const AT_ONCE: usize = 2;

/// In the PHC format, which has its salt and its costs.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Hash(String);

pub(crate) struct Passwords(Arc<Semaphore>);

impl Default for Passwords {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(AT_ONCE)))
    }
}

impl Passwords {
    /// The hash of a new password.
    pub(super) async fn hash(&self, Password(password): Password) -> Result<Hash> {
        if !CHARACTERS.contains(&password.chars().count()) {
            let (least, most) = CHARACTERS.into_inner();
            return Err(Error::invalid(format!("a password has {least} to {most} characters")));
        }
        self.in_turn(move || hash(&password)).await?
    }

    /// Whether `password` is the one that is `known`. It takes as long if none is.
    pub(super) async fn verify(
        &self,
        Password(password): Password,
        known: Option<Hash>,
    ) -> Result<bool> {
        let verify = move || match known {
            Some(Hash(known)) => {
                Ok(Argon2::default().verify_password(password.as_bytes(), known.as_str()).is_ok())
            }
            None => std::hint::black_box(hash(&password)).map(|_| false),
        };
        self.in_turn(verify).await?
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let turn = self.0.clone().acquire_owned().await.map_err(internal)?;
        // The thread holds the turn, since it goes on if its caller is dropped.
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work()
        });
        done.await.map_err(internal)
    }
}

fn hash(password: &str) -> Result<Hash> {
    let hash = Argon2::default().hash_password_with_salt(password.as_bytes(), &random::<16>());
    Ok(Hash(hash.map_err(internal)?.to_string()))
}

fn internal(cause: impl ToString) -> Error {
    Error::new(Kind::Internal, cause).about("can't hash a password")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_hash_is_salted_argon2id_and_takes_only_its_password() {
        let (passwords, right) = (Passwords::default(), || Password("correct horse".into()));
        let known = passwords.hash(right()).await.unwrap();
        assert!(known.0.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"));
        assert!(known != passwords.hash(right()).await.unwrap());
        assert!(passwords.verify(right(), Some(known.clone())).await.unwrap());
        assert!(!passwords.verify(Password("wrong horse".into()), Some(known)).await.unwrap());
        assert!(!passwords.verify(right(), None).await.unwrap());
    }
}
