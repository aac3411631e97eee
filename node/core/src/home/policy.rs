//! `gate.yaml`: the owner's own rules. It is read for each verdict, so an edit counts at once.

use gate::Policy;
use protocol::yaml;

use super::Home;
use crate::{Error, Result};

impl Home {
    /// The owner's rules, with the threshold of `config.yaml`.
    pub fn policy(&self) -> Result<Policy> {
        Ok(self.rules()?.and(&self.config()?.threshold().into()))
    }

    pub(crate) fn rules(&self) -> Result<Policy> {
        let file = self.root.join("gate.yaml");
        let Some(bytes) = super::read(&file)? else { return Ok(Policy::default()) };
        policy_of(&bytes).map_err(|error| error.about(file.display()))
    }
}

/// An empty file has no rules.
pub(crate) fn policy_of(bytes: &[u8]) -> Result<Policy> {
    yaml::from_bundle::<Option<Policy>>(bytes)
        .map(Option::unwrap_or_default)
        .map_err(Error::invalid)
}
