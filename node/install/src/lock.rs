//! The lockfile: which release of which publisher each installed skill is.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
};

use protocol::{
    BundleId, BundleKey, Digest, PublicKey, ReleaseKey, SkillName, Version,
    yaml::{self, YamlError},
};
use serde::Deserialize;

use crate::{Agent, DiskError, disk};

const FORMAT: u32 = 1;

/// The skills of one place, by the name of their folder.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Lock {
    pub skills: BTreeMap<SkillName, Locked>,
}

/// The release that a skill is, and the agents that it is installed for.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Locked {
    pub id: BundleId,
    pub version: Version,
    pub publisher: PublicKey,
    pub digest: Digest,
    pub agents: BTreeSet<Agent>,
}

/// Why a lockfile can't be read or written.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("{} can't be read: {cause}", path.display())]
    Invalid { path: PathBuf, cause: YamlError },
    #[error("{}, line {line}: a git conflict marker; finish the merge first", path.display())]
    Conflict { path: PathBuf, line: usize },
    #[error(
        "{} has format {format}, and this bundlefabric reads up to {FORMAT}; update bundlefabric",
        path.display()
    )]
    Newer { path: PathBuf, format: u32 },
    #[error(transparent)]
    Disk(#[from] DiskError),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    format: u32,
    skills: Option<BTreeMap<SkillName, Locked>>,
}

/// All that can be read of a format that we don't know.
#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Locked {
    /// The release that is pinned.
    pub fn key(&self) -> ReleaseKey {
        let bundle = BundleKey { publisher: self.publisher, id: self.id.clone() };
        ReleaseKey { bundle, digest: self.digest }
    }
}

impl Lock {
    /// The name of the file.
    pub const FILE: &str = "bundlefabric.lock";

    /// Reads the lockfile in `folder`, if it has one.
    pub fn load(folder: &Path) -> Result<Option<Self>, LockError> {
        let path = folder.join(Self::FILE);
        disk::read(&path)?.map(|text| Self::parse(&text, path)).transpose()
    }

    /// Writes the lockfile in `folder`, in one durable step. A file that says the same is left
    /// alone, and one that can't be read is not replaced.
    pub fn save(&self, folder: &Path) -> Result<(), LockError> {
        if Self::load(folder)?.as_ref() != Some(self) {
            disk::replace(&folder.join(Self::FILE), &self.to_string(), 0o666)?;
        }
        Ok(())
    }

    /// The nearest folder at or above `start` that has a lockfile, within one git repository.
    pub fn project_of(start: &Path) -> Option<PathBuf> {
        let start = std::path::absolute(start).ok()?;
        let locked = |folder: &Path| folder.join(Self::FILE).exists();
        let last = start.ancestors().find(|at| locked(at) || at.join(".git").exists())?;
        locked(last).then(|| last.into())
    }

    fn parse(text: &str, path: PathBuf) -> Result<Self, LockError> {
        let marker =
            |line: &str| ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|m| line.starts_with(m));
        if let Some(at) = text.lines().position(marker) {
            return Err(LockError::Conflict { path, line: at + 1 });
        }
        match yaml::from_slice(text.as_bytes()) {
            Ok(Document { format: ..=FORMAT, skills }) => {
                Ok(Self { skills: skills.unwrap_or_default() })
            }
            Ok(Document { format, .. }) => Err(LockError::Newer { path, format }),
            Err(cause) => Err(match yaml::from_slice(text.as_bytes()) {
                Ok(Header { format }) if format > FORMAT => LockError::Newer { path, format },
                _ => LockError::Invalid { path, cause },
            }),
        }
    }
}

/// The text of the file. An entry starts and ends with a line that is its own, so git does not
/// fold two new entries into each other, and a conflict between them is settled by keeping both.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# Written by `bundlefabric install`. Commit it with the project.")?;
        writeln!(f, "format: {FORMAT}\nskills:")?;
        for (name, Locked { id, version, publisher, digest, agents }) in &self.skills {
            let agents: Vec<_> = agents.iter().map(|agent| agent.name()).collect();
            writeln!(f, "\n  \"{name}\":")?;
            writeln!(f, "    agents: [{}]", agents.join(", "))?;
            writeln!(f, "    publisher: {publisher}")?;
            writeln!(f, "    id: \"{id}\"")?;
            writeln!(f, "    version: \"{version}\"")?;
            writeln!(f, "    digest: {digest}")?;
        }
        Ok(())
    }
}
