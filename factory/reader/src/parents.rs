//! The ignore files above a folder, up to the root of its git repository.

use std::{
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use ignore::Match;

use crate::ignores::{IgnoreFile, Ignores};

/// Starts the name of a temporary folder that holds a copy of something from elsewhere. What lies
/// in it is part of no repository, wherever the folder happens to be.
pub const COPY_PREFIX: &str = ".bundlefabric-copy-";

/// The rules that the last walk used. Its siblings need the same, and to compile them costs far
/// more than to read them. They are known by their bytes, so they can't be stale.
static RECENT: Mutex<Vec<Arc<Rules>>> = Mutex::new(Vec::new());

/// The patterns that a folder inherits.
#[derive(Default)]
pub(crate) struct Parents {
    /// The folder's path within the repository, as a prefix.
    prefix: String,
    /// Weakest first.
    rules: Vec<Arc<Rules>>,
}

struct Rules {
    /// Where in the repository they hold, as a prefix.
    prefix: String,
    files: Vec<IgnoreFile>,
    ignores: Ignores,
}

impl Parents {
    /// What `folder`, a path with no link in it, inherits. That is nothing outside a repository,
    /// and nothing if the folder is itself ignored: then it was asked for on purpose.
    pub(crate) fn of(folder: &Path) -> io::Result<Self> {
        let Some((repository, inside)) = split_at_repository(folder) else {
            return Ok(Self::default());
        };
        let mut parents = Self::default();
        let exclude = git_folder(repository).join("info/exclude");
        parents.inherit(Vec::from_iter(IgnoreFile::read(&exclude, ".git/info/exclude".into())?))?;

        let mut above = repository.to_owned();
        for name in inside {
            let shown = format!("the repository's {}", parents.prefix);
            parents.inherit(IgnoreFile::all_in(&above, &shown)?)?;
            if parents.judge(&name.to_string_lossy(), true).is_ignore() {
                parents.remember();
                return Ok(Self::default());
            }
            parents.prefix += &format!("{}/", name.display());
            above.push(name);
        }
        parents.remember();
        Ok(parents)
    }

    /// What the patterns say of a path within the folder, and the ignore file that says it.
    pub(crate) fn judge(&self, path: &str, is_folder: bool) -> Match<String> {
        let path = format!("{}{path}", self.prefix);
        let mut verdicts = self.rules.iter().rev().map(|it| it.ignores.judge(&path, is_folder));
        verdicts.find(|it| !it.is_none()).unwrap_or(Match::None)
    }

    fn inherit(&mut self, files: Vec<IgnoreFile>) -> io::Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let known = recent.into_iter().find(|it| it.prefix == self.prefix && it.files == files);
        self.rules.push(match known {
            Some(rules) => rules,
            None => {
                let ignores = Ignores::compile(&files, &self.prefix)?;
                Arc::new(Rules { prefix: self.prefix.clone(), files, ignores })
            }
        });
        Ok(())
    }

    fn remember(&self) {
        RECENT.lock().unwrap_or_else(PoisonError::into_inner).clone_from(&self.rules);
    }
}

/// The root of the nearest repository, and the path of `folder` within it.
fn split_at_repository(folder: &Path) -> Option<(&Path, &Path)> {
    if folder.iter().any(|name| name.as_encoded_bytes().starts_with(COPY_PREFIX.as_bytes())) {
        return None;
    }
    let repository = folder.ancestors().find(|it| it.join(".git").exists())?;
    Some((repository, folder.strip_prefix(repository).ok()?))
}

/// In a submodule or a linked work tree, `.git` is a file that points to the real one.
fn git_folder(repository: &Path) -> PathBuf {
    let pointer = |file: PathBuf, label: &str| {
        let small = |it: &fs::Metadata| it.is_file() && it.len() <= 4096;
        file.metadata().ok().filter(small)?;
        let text = fs::read_to_string(&file).ok()?;
        Some(file.parent()?.join(text.strip_prefix(label)?.trim()))
    };
    let own = repository.join(".git");
    let own = pointer(own.clone(), "gitdir:").unwrap_or(own);
    pointer(own.join("commondir"), "").unwrap_or(own)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Budget, Selection,
        fixtures::{folder, reasons},
        walk,
    };

    fn skipped(root: &Path) -> Vec<String> {
        reasons(&walk(root, Selection::Shared, &mut Budget::default()).unwrap().skipped)
    }

    #[test]
    fn rules_hold_from_the_repositorys_root_down_and_the_nearest_wins() {
        let top = folder(&[
            (".gitignore", "*.md"),
            ("repo/.git/info/exclude", "*.tmp\n*.bak"),
            ("repo/.gitignore", "*.log\n/skills/x/out/\n/a.md\n!*.bak"),
            ("repo/skills/.ignore", "x/draft\n!near.log"),
            ("repo/skills/x/.gitignore", "!own.log"),
            ("repo/skills/x/a.bak", ""),
            ("repo/skills/x/a.log", ""),
            ("repo/skills/x/a.md", ""),
            ("repo/skills/x/a.tmp", ""),
            ("repo/skills/x/draft", ""),
            ("repo/skills/x/near.log", ""),
            ("repo/skills/x/out/a", ""),
            ("repo/skills/x/own.log", ""),
        ]);
        assert_eq!(
            skipped(&top.path().join("repo/skills/x")),
            [
                "a.log: it is ignored by the repository's .gitignore",
                "a.tmp: it is ignored by .git/info/exclude",
                "draft: it is ignored by the repository's skills/.ignore",
                "out/: it is ignored by the repository's .gitignore",
            ]
        );
    }

    #[test]
    fn an_ignored_folder_or_a_copy_inherits_nothing() {
        let copied = format!("{COPY_PREFIX}1/x");
        let repo = folder(&[
            (".git/HEAD", ""),
            (".gitignore", "dist/\n*.log"),
            ("dist/x/a.log", ""),
            (&format!("{copied}/a.log"), ""),
        ]);
        for root in ["dist", "dist/x", &copied] {
            assert_eq!(skipped(&repo.path().join(root)), [""; 0], "{root}");
        }
    }

    #[test]
    fn a_linked_work_tree_shares_the_exclude_file() {
        let top = folder(&[
            ("main/.git/info/exclude", "*.tmp"),
            ("main/.git/worktrees/linked/commondir", "../..\n"),
            ("linked/.git", "gitdir: ../main/.git/worktrees/linked\n"),
            ("linked/x/a.tmp", ""),
        ]);
        let skipped = skipped(&top.path().join("linked/x"));
        assert_eq!(skipped, ["a.tmp: it is ignored by .git/info/exclude"]);
    }

    #[test]
    fn an_edited_rule_holds_at_once() {
        let repo = folder(&[(".git/HEAD", ""), ("x/a", ""), ("x/b", "")]);
        for name in ["a", "b"] {
            fs::write(repo.path().join(".gitignore"), name).unwrap();
            let expected = format!("{name}: it is ignored by the repository's .gitignore");
            assert_eq!(skipped(&repo.path().join("x")), [expected]);
        }
    }
}
