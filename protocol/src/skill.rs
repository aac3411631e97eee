//! An Agent Skill as it is handed to an agent: a name, and files.

use std::{fmt, str::FromStr};

use bytes::Bytes;

use crate::{BundleId, BundlePath};

/// A name that the Agent Skills specification allows. It is also the name of the skill's folder.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SkillName(String);

/// Text that can't be a [`SkillName`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0:?} can't be a skill's name: use up to 64 lowercase letters and digits, \
     with single hyphens between them"
)]
pub struct BadSkillName(String);

impl SkillName {
    const MAX: usize = 64;

    /// The nearest name to a bundle's id: `gtm_debug.v2` gives `gtm-debug-v2`.
    pub fn of(id: &BundleId) -> Self {
        let words: Vec<_> =
            id.as_str().split(['-', '_', '.']).filter(|it| !it.is_empty()).collect();
        let mut name = words.join("-");
        name.truncate(Self::MAX);
        Self(name.trim_end_matches('-').into())
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for SkillName {
    type Err = BadSkillName;

    fn from_str(text: &str) -> Result<Self, BadSkillName> {
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let valid = text.len() <= Self::MAX
            && text.split('-').all(|word| !word.is_empty() && word.chars().all(plain));
        valid.then(|| Self(text.into())).ok_or_else(|| BadSkillName(text.into()))
    }
}

impl fmt::Display for SkillName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(SkillName);

/// One file of a skill.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SkillFile {
    /// Its path within the skill's folder.
    pub path: BundlePath,
    pub executable: bool,
    pub bytes: Bytes,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_name_is_lowercase_words_with_single_hyphens() {
        for bad in ["", "PDF", "-pdf", "pdf-", "a--b", "a_b", "a.b", "a/b", &"a".repeat(65)] {
            assert!(bad.parse::<SkillName>().is_err(), "{bad:?}");
        }
        assert_eq!("gtm-debug-v2".parse(), Ok(SkillName::of(&"gtm_debug.v2".parse().unwrap())));
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn every_id_has_a_valid_name(id in "[a1][a1._-]{0,127}") {
            let name = SkillName::of(&id.parse().unwrap());
            prop_assert_eq!(name.as_str().parse(), Ok(name));
        }
    }
}
