//! The node's key and the owner's token.

use std::path::Path;

use api::Kind;
use data_encoding::HEXLOWER;
use protocol::SecretKey;

use super::{Claim, Home};
use crate::{Error, Result, random};

pub(crate) struct Identity {
    pub key: SecretKey,
    pub token: String,
}

impl Identity {
    /// Both, as their files have them. They must never be in a bundle, a log or an answer.
    pub(crate) fn secrets(&self) -> Vec<String> {
        vec![HEXLOWER.encode(&self.key.seed()), self.token.clone()]
    }
}

impl Home {
    /// The owner's API token.
    pub fn token(&self) -> Result<String> {
        let path = self.root.join("token");
        let token = std::fs::read_to_string(&path).map_err(Error::disk(&path))?;
        Some(token.trim().to_owned()).filter(|token| !token.is_empty()).ok_or_else(|| {
            Error::new(Kind::Invalid, format!("{} is empty", path.display()))
                .hint("stop the node and delete that file; the next command makes a new token")
        })
    }
}

impl Claim {
    /// Reads the key and the token. In a new home it makes them, and the config.
    pub(crate) fn identity(&self) -> Result<Identity> {
        let home = self.home();
        let key_file = home.root.join("key");
        if home.records().exists() && !key_file.exists() {
            return Err(Error::new(Kind::Conflict, format!("{} is missing", key_file.display()))
                .hint(
                    "put it back: it is this node's identity, and a new key would be another node",
                ));
        }
        create(&key_file, || HEXLOWER.encode(&random::<32>()))?;
        create(&home.root.join("token"), crate::access::new_token)?;
        create(&home.config_file(), || super::config::TEMPLATE.trim_end().into())?;
        create(&home.friends_file(), || crate::trust::TEMPLATE.trim_end().into())?;

        let hex = super::read(&key_file)?.unwrap_or_default();
        let seed = HEXLOWER.decode(hex.trim_ascii()).ok().and_then(|seed| seed.try_into().ok());
        let seed = seed.ok_or_else(|| {
            Error::new(Kind::Invalid, format!("{} is not 64 hex digits", key_file.display()))
        })?;
        Ok(Identity { key: SecretKey::from_seed(seed), token: home.token()? })
    }
}

fn create(path: &Path, text: impl FnOnce() -> String) -> Result<()> {
    if path.exists() { Ok(()) } else { super::write(path, &(text() + "\n")) }
}
