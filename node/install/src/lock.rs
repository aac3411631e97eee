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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::Scratch;

    fn lock(names: &[&str]) -> Lock {
        let entry = |name: &&str| {
            let locked = Locked {
                id: name.parse().unwrap(),
                version: "1.10".parse().unwrap(),
                publisher: protocol::SecretKey::from_seed([1; 32]).public(),
                digest: Digest::of(name.as_bytes()),
                agents: [Agent::Codex, Agent::ClaudeCode].into(),
            };
            (name.parse().unwrap(), locked)
        };
        Lock { skills: names.iter().map(entry).collect() }
    }

    #[test]
    fn a_lock_reads_back_whatever_yaml_would_make_of_its_names() {
        let scratch = Scratch::new();
        assert_eq!(Lock::load(&scratch.at("")).unwrap(), None);
        for lock in [lock(&["notes", "null", "no", "007", "7", "1e3"]), lock(&[])] {
            lock.save(&scratch.at("")).unwrap();
            assert_eq!(Lock::load(&scratch.at("")).unwrap(), Some(lock));
        }
    }

    #[test]
    fn a_file_that_says_the_same_is_left_alone() {
        let scratch = Scratch::new();
        let text = format!("# ours\n{}", lock(&["notes"])).replace('\n', "\r\n");
        scratch.put(Lock::FILE, &text);
        lock(&["notes"]).save(&scratch.at("")).unwrap();
        assert_eq!(scratch.text(Lock::FILE), text);
    }

    #[test]
    fn a_bad_file_is_refused_with_the_cause_and_not_replaced() {
        let good = lock(&["a", "b"]).to_string();
        for (text, cause) in [
            (good.replace("format: 1", "format: 2"), "has format 2"),
            ("format: 3\nskills: [a]\n".into(), "has format 3"),
            (good.replace("skills:\n", "skills:\n<<<<<<< HEAD\n"), "line 4: a git conflict"),
            (good.replace("\"b\":", "\"a\":"), "duplicate"),
            (good.replace("\"b\":", "\"../b\":"), "../b"),
            (good.replace("codex", "vim"), "\"vim\" is not a known agent"),
            (good.replace("sha256:", "md5:"), "line"),
            (String::new(), Lock::FILE),
        ] {
            let scratch = Scratch::new();
            scratch.put(Lock::FILE, &text);
            let error = lock(&[]).save(&scratch.at("")).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
            assert_eq!(scratch.text(Lock::FILE), text);
        }
    }

    #[test]
    fn the_project_is_the_nearest_locked_folder_in_the_repository() {
        let scratch = Scratch::new();
        for path in ["a/bundlefabric.lock", "a/.git/HEAD", "a/b/bundlefabric.lock", "a/c/.git"] {
            scratch.put(path, "");
        }
        assert_eq!(Lock::project_of(&scratch.at("a/x/y")), Some(scratch.at("a")));
        assert_eq!(Lock::project_of(&scratch.at("a/b/x")), Some(scratch.at("a/b")));
        assert_eq!(Lock::project_of(&scratch.at("a/c/x")), None);
    }
}
