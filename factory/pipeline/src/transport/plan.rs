//! Decides what to send of a folder.
//!
//! Each bundle in it is judged from its own root, as opening it would. What can't be sent and would
//! make it fail gets a stand-in that has no content and makes it fail by the same name.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use protocol::{BundlePath, Listing, layout};
use reader::{Budget, Found, Reason, Selection, Skipped, Walk, WalkError, walk};

use super::PackError;
use crate::{LeftOut, OpenError, find_bundles, open::LONGEST_LISTING, skill::INSTRUCTIONS};

/// The entries of an upload, by their paths within the folder.
#[derive(Default)]
pub(super) struct Plan {
    root: PathBuf,
    pub(super) entries: BTreeMap<String, Entry>,
    pub(super) left_out: Vec<LeftOut>,
    /// Links that leave a bundle, until it is known whether their targets are sent.
    escapes: Vec<String>,
}

pub(super) enum Entry {
    File(PathBuf),
    Empty,
    Link(String),
}

impl Plan {
    /// `root` has no link in it.
    pub(super) fn of(root: &Path) -> Result<Self, PackError> {
        let bundles = match find_bundles(root) {
            Err(OpenError::NoManifest(_)) => Vec::new(),
            found => found?,
        };
        let mut plan = Self { root: root.into(), ..Self::default() };
        let mut prefixes = HashSet::new();
        for bundle in bundles {
            let parts = bundle.strip_prefix(root).into_iter().flatten();
            let prefix: String = parts.map(|name| format!("{}/", name.display())).collect();
            if bundle.is_file() {
                plan.add_file(prefix.trim_end_matches('/').into(), bundle);
                continue;
            }
            match plan.add_bundle(&bundle, &prefix) {
                Err(WalkError::Unreadable { cause, .. }) if !prefix.is_empty() => {
                    plan.refuse(format!("{prefix}{}", layout::MANIFEST), cause.into());
                }
                added => added?,
            }
            prefixes.insert(prefix);
        }
        if !prefixes.contains("") {
            plan.add_rest(&prefixes)?;
        }
        for link in std::mem::take(&mut plan.escapes) {
            // One step above the root is outside every bundle, and nothing of the sender's.
            let outside = || up_to_root(&link) + "..";
            let target = plan.sent_target(&link).unwrap_or_else(outside);
            plan.entries.insert(link, Entry::Link(target));
        }
        Ok(plan)
    }

    fn add_bundle(&mut self, bundle: &Path, prefix: &str) -> Result<(), WalkError> {
        let Walk { files, skipped } = walk(bundle, Selection::Shared, &mut budget())?;
        if layout::SEAL.iter().all(|file| bundle.join(file).exists()) {
            return self.add_signed(bundle, prefix, &files);
        }
        let is_instructions = |path: &str| path.eq_ignore_ascii_case(INSTRUCTIONS);
        let is_skill = files.iter().any(|file| is_instructions(&file.path));
        for Found { path, location, .. } in files {
            self.add_file(format!("{prefix}{path}"), location);
        }
        for Skipped { path, reason } in skipped {
            let is_marker = !is_skill && (path == layout::MANIFEST || is_instructions(&path));
            self.skip(format!("{prefix}{path}"), is_marker || reason.is_fault(), reason);
        }
        Ok(())
    }

    /// All that is listed goes. Of any other file that is not shared, its name is enough.
    fn add_signed(
        &mut self,
        bundle: &Path,
        prefix: &str,
        shared: &[Found],
    ) -> Result<(), WalkError> {
        let Walk { files, skipped } = walk(bundle, Selection::Everything, &mut budget())?;
        let listed = listed(&files).unwrap_or_default();
        let shared = shared.iter().map(|file| file.path.as_str());
        let shared: HashSet<_> = shared.chain(layout::SEAL).collect();
        for Found { path, location, .. } in files {
            let is_listed = BundlePath::from_disk(&path).is_ok_and(|it| listed.contains(&it));
            if is_listed || shared.contains(path.as_str()) {
                self.add_file(format!("{prefix}{path}"), location);
            } else {
                self.entries.insert(format!("{prefix}{path}"), Entry::Empty);
            }
        }
        for Skipped { path, reason } in skipped {
            self.skip(format!("{prefix}{path}"), !matches!(reason, Reason::VersionControl), reason);
        }
        Ok(())
    }

    /// Adds what lies in no bundle. A link stays a link, so no bundle is found twice.
    fn add_rest(&mut self, bundles: &HashSet<String>) -> Result<(), WalkError> {
        let Walk { files, skipped } = walk(&self.root, Selection::Shared, &mut budget())?;
        let in_bundle =
            |path: &str| path.match_indices('/').any(|(at, _)| bundles.contains(&path[..=at]));
        let files = files.into_iter().filter(|file| !in_bundle(&file.path));
        let (direct, linked): (Vec<_>, Vec<_>) =
            files.partition(|file| file.location == self.root.join(&file.path));
        for Found { path, location, .. } in direct {
            self.add_file(path, location);
        }
        let mut links = HashSet::new();
        for Found { path, location, .. } in linked {
            let link = self.first_link(&path).filter(|link| !self.has_entries_in(link));
            match link.and_then(|link| Some((link, self.sent_target(link)?))) {
                Some((link, target)) => {
                    links.insert(link.to_owned());
                    self.entries.insert(link.into(), Entry::Link(target));
                }
                None => self.add_file(path, location),
            }
        }
        for Skipped { path, reason } in skipped {
            if !in_bundle(&path) && !self.first_link(&path).is_some_and(|it| links.contains(it)) {
                self.skip(path, reason.is_fault(), reason);
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: String, location: PathBuf) {
        if path.contains('\\') {
            return self.refuse(path, io::Error::other("its name has a backslash").into());
        }
        match File::open(&location) {
            Ok(_) => drop(self.entries.insert(path, Entry::File(location))),
            Err(cause) => self.refuse(path, cause.into()),
        }
    }

    fn skip(&mut self, path: String, is_refused: bool, reason: Reason) {
        match is_refused {
            true => self.refuse(path, reason),
            false => self.left_out.push(Skipped { path, reason }.into()),
        }
    }

    fn refuse(&mut self, path: String, reason: Reason) {
        self.left_out.push(LeftOut::new(&path, &reason));
        let path = path.trim_end_matches('/').to_owned();
        let name = path.rsplit('/').next().unwrap_or_default();
        let stand_in = match reason {
            Reason::Escapes => return self.escapes.push(path),
            Reason::Loop => Entry::Link(".".into()),
            // A link to itself leads nowhere, whatever lies around it.
            _ => Entry::Link(name.into()),
        };
        self.entries.insert(path, stand_in);
    }

    /// The shortest start of `path` that is a link.
    fn first_link<'a>(&self, path: &'a str) -> Option<&'a str> {
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        folders.chain([path]).find(|start| self.root.join(start).is_symlink())
    }

    /// The way from `link` to its target, if that is sent in its own right.
    fn sent_target(&self, link: &str) -> Option<String> {
        let target = fs::canonicalize(self.root.join(link)).ok()?;
        let target = target.strip_prefix(&self.root).ok()?.to_str()?;
        let is_sent = self.entries.contains_key(target) || self.has_entries_in(target);
        is_sent.then(|| up_to_root(link) + target)
    }

    fn has_entries_in(&self, folder: &str) -> bool {
        let prefix = format!("{folder}/");
        self.entries.range(prefix.clone()..).next().is_some_and(|it| it.0.starts_with(&prefix))
    }
}

/// The limits, and room for a seal.
fn budget() -> Budget {
    Budget::with_spare(layout::SEAL.len() as u64, LONGEST_LISTING)
}

fn up_to_root(path: &str) -> String {
    "../".repeat(path.matches('/').count())
}

/// The paths that a signed bundle's listing names. Whether it is true is for the receiver to judge.
fn listed(files: &[Found]) -> Option<HashSet<BundlePath>> {
    let sums = File::open(&files.iter().find(|file| file.path == layout::SUMS)?.location).ok()?;
    let mut bytes = Vec::new();
    sums.take(LONGEST_LISTING).read_to_end(&mut bytes).ok()?;
    Some(Listing::parse(&bytes).ok()?.entries().iter().map(|it| it.path.clone()).collect())
}
