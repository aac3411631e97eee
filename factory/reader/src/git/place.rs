//! A ref and a subfolder.

use std::{collections::HashSet, fmt};

use super::GitError;

const DEFAULT: &str = "HEAD";

/// What an address asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Wanted {
    Place(Place),
    /// `REF/SUBFOLDER`. Only the repository's refs can tell where the one ends.
    Page(String),
}

/// A ref that git takes for neither an option nor a refspec, and a path that only goes down.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) reference: String,
    pub(super) subfolder: String,
}

impl Wanted {
    pub(super) fn page(path: &str) -> Result<Self, GitError> {
        Place::of_page(path, &HashSet::new())?;
        Ok(Self::Page(path.into()))
    }
}

impl Place {
    /// Either may be empty.
    pub(super) fn new(reference: &str, subfolder: &str) -> Result<Self, GitError> {
        let is_syntax = |it: char| it.is_control() || " ~^:?*[\\".contains(it);
        if reference.starts_with(['-', '+']) || reference.contains(is_syntax) {
            return Err(GitError::Ref(reference.into()));
        }
        let parts: Vec<_> = subfolder.split('/').filter(|it| !matches!(*it, "" | ".")).collect();
        if subfolder.starts_with('/') || parts.contains(&"..") {
            return Err(GitError::Escapes(subfolder.into()));
        }
        let reference = if reference.is_empty() { DEFAULT } else { reference };
        Ok(Self { reference: reference.into(), subfolder: parts.join("/") })
    }

    /// Splits after the longest ref among `references`, or else after the first part: a commit.
    pub(super) fn of_page(path: &str, references: &HashSet<String>) -> Result<Self, GitError> {
        let exists = |name: &str| {
            let mut spaces = ["", "refs/heads/", "refs/tags/"].into_iter();
            spaces.any(|space| references.contains(&format!("{space}{name}")))
        };
        let inner = path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
        let splits: Vec<_> = inner.chain([(path, "")]).collect();
        let (reference, subfolder) = splits.iter().rfind(|it| exists(it.0)).unwrap_or(&splits[0]);
        Self::new(reference, subfolder)
    }
}

/// What follows the repository's URL.
impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(path) => write!(f, " ({})", path.escape_debug()),
            Self::Place(Place { reference, subfolder }) => {
                let reference = if reference == DEFAULT { "" } else { reference };
                match (reference, subfolder.as_str()) {
                    ("", "") => Ok(()),
                    (_, "") => write!(f, "#{reference}"),
                    _ => write!(f, "#{reference}:{}", subfolder.escape_debug()),
                }
            }
        }
    }
}
