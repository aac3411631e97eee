//! Paths inside a bundle.

use std::{fmt, str::FromStr};

use unicode_normalization::{UnicodeNormalization, is_nfc};

use crate::{LimitExceeded, Limits};

/// The paths that have a meaning in every bundle.
pub mod layout {
    /// The only required file.
    pub const MANIFEST: &str = "manifest.yaml";
    /// The tools and hosts that the bundle may use.
    pub const TOOLS: &str = "tools/tools.yaml";
    /// The workflows, unless the manifest names another file.
    pub const WORKFLOWS: &str = "agents/workflows.yaml";
    /// The system prompt, unless the manifest names another file. The first that is there counts.
    pub const PROMPTS: [&str; 2] = ["agents/system_prompt.md", "prompts/system.md"];
    /// The rules that an agent reasons by.
    pub const RULES: &str = "policies/reasoning_rules.md";
    /// Rules that the bundle adds to the gate.
    pub const GATE: &str = "policies/gate.yaml";
    /// The folder of patterns: what has worked, and is told to a model.
    pub const PATTERNS: &str = "memory/context_patterns/";
    /// The scenarios that test the bundle.
    pub const SCENARIOS: &str = "tests/scenarios.yaml";
    /// The folder of knowledge.
    pub const KNOWLEDGE: &str = "rag/";
    /// The folder that holds an Agent Skill's own files, in a bundle that was made of one.
    pub const SKILL: &str = "skill/";
    /// The listing of the content.
    pub const SUMS: &str = "identity/SHA256SUMS";
    /// The release.
    pub const RELEASE: &str = "identity/bundle.id";
    /// The signature of the release.
    pub const SIGNATURE: &str = "signatures/bundle.sig";
    /// The files that signing writes. They are no part of the content.
    pub const SEAL: [&str; 3] = [SUMS, RELEASE, SIGNATURE];
}

/// A relative, NFC path that can't leave the folder it is joined to. Ordered by its bytes.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BundlePath(String);

/// Why some text can't be a [`BundlePath`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PathError {
    #[error("the path {path:?} {fault}")]
    Unsafe { path: String, fault: &'static str },
    #[error("the path that starts {start:?} is too long: {limit}")]
    TooLong { start: String, limit: LimitExceeded },
}

impl BundlePath {
    /// Takes a name as a file system gives it, where accents may be stored apart from their letters.
    pub fn from_disk(name: &str) -> Result<Self, PathError> {
        if is_nfc(name) { name.parse() } else { name.nfc().collect::<String>().parse() }
    }

    /// The path as text, with `/` between its parts.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// What follows the last dot of the file's name, in lowercase.
    pub fn extension(&self) -> Option<String> {
        let extension = std::path::Path::new(&self.0).extension()?;
        extension.to_str().map(str::to_ascii_lowercase)
    }

    /// The folders that the path lies in, outermost first.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &str> {
        self.0.match_indices('/').map(|(at, _)| &self.0[..at])
    }
}

fn fault(path: &str) -> Option<&'static str> {
    let any_part = |test: fn(&str) -> bool| path.split('/').any(test);
    let faults = [
        (path.starts_with('/') || any_part(|part| part == ".."), "leaves the bundle"),
        (any_part(|part| part.is_empty() || part == "."), "has an empty part"),
        (any_part(|part| part.len() > 255), "has a name of more than 255 bytes"),
        // Git runs what such a folder tells it to, wherever a copy is written.
        (any_part(|part| part.eq_ignore_ascii_case(".git")), "lies in a `.git` folder"),
        (path.contains('\\'), "has a backslash"),
        (path.contains(char::is_control), "has a control character"),
        (!is_nfc(path), "is not in Unicode form NFC"),
    ];
    faults.into_iter().find_map(|(found, fault)| found.then_some(fault))
}

impl FromStr for BundlePath {
    type Err = PathError;

    fn from_str(path: &str) -> Result<Self, PathError> {
        Limits::PATH.check(path.len()).map_err(|limit| PathError::TooLong {
            start: path.chars().take(60).collect(),
            limit,
        })?;
        match fault(path) {
            Some(fault) => Err(PathError::Unsafe { path: path.into(), fault }),
            None => Ok(Self(path.into())),
        }
    }
}

impl fmt::Display for BundlePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

serde_as_text!(BundlePath);

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn unsafe_paths_are_refused_with_the_cause() {
        for (path, cause) in [
            ("/etc/passwd", "leaves the bundle"),
            ("a/../../b", "leaves the bundle"),
            ("a//b", "empty part"),
            ("a\\b", "backslash"),
            ("a\nb", "control character"),
            ("x/.GIT/config", ".git"),
            ("cafe\u{301}.md", "NFC"),
            (&"a/".repeat(600), "1,024 bytes"),
        ] {
            let error = path.parse::<BundlePath>().unwrap_err().to_string();
            assert!(error.contains(cause), "{path:?}: {error}");
        }
    }

    #[test]
    fn a_name_saved_on_macos_is_the_same_path() {
        assert_eq!(BundlePath::from_disk("cafe\u{301}.md"), "café.md".parse());
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]

        #[test]
        fn an_accepted_path_only_goes_down(text in r"[a./\\]{0,8}") {
            let down = Path::new(&text).components().all(|c| matches!(c, Component::Normal(_)));
            prop_assert!(down || text.parse::<BundlePath>().is_err());
        }
    }
}
