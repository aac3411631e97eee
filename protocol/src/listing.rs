//! `SHA256SUMS`: the list of a bundle's files, whose hash is the bundle's digest.

use std::collections::HashMap;

use data_encoding::HEXLOWER;

use crate::{BundlePath, Digest, LimitExceeded, Limits, PathError, hash::from_hex, layout};

/// One line of a [`Listing`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub path: BundlePath,
    pub executable: bool,
    pub sha256: Digest,
}

/// The files of a bundle, sorted, and able to exist side by side on any file system.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Listing(Vec<Entry>);

/// Why some files, or some bytes, are not a [`Listing`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ListingError {
    #[error("`{0}` and `{1}` would be the same name on some systems; rename one")]
    Clash(String, String),
    #[error("line {0} of SHA256SUMS is not a hash and a path")]
    Malformed(usize),
    #[error("SHA256SUMS is not sorted by path")]
    Unsorted,
    #[error(transparent)]
    Path(#[from] PathError),
    #[error(transparent)]
    Limit(#[from] LimitExceeded),
}

impl Listing {
    /// The bytes of a line besides its path: hash, space, mode and line end.
    pub const LINE_OVERHEAD: u64 = 67;

    /// Sorts `entries` and checks that no two clash.
    pub fn new(mut entries: Vec<Entry>) -> Result<Self, ListingError> {
        Limits::BUNDLE_FILES.check(entries.len())?;
        entries.sort_by(|a, b| a.path.cmp(&b.path));
        check_clashes(&entries)?;
        Ok(Self(entries))
    }

    /// Reads `SHA256SUMS`. A listing has one spelling, so anything else is refused.
    pub fn parse(sums: &[u8]) -> Result<Self, ListingError> {
        let mut entries = Vec::new();
        for (line, number) in sums.split_inclusive(|byte| *byte == b'\n').zip(1..) {
            Limits::BUNDLE_FILES.check(number)?;
            let (sha256, executable, path) = split(line).ok_or(ListingError::Malformed(number))?;
            entries.push(Entry { path: path.parse()?, executable, sha256 });
        }
        if !entries.is_sorted_by_key(|entry| &entry.path) {
            return Err(ListingError::Unsorted);
        }
        Self::new(entries)
    }

    /// Writes `SHA256SUMS`.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut sums = String::new();
        for Entry { path, executable, sha256 } in &self.0 {
            HEXLOWER.encode_append(&sha256.0, &mut sums);
            sums.extend([if *executable { " *" } else { "  " }, path.as_str(), "\n"]);
        }
        sums.into_bytes()
    }

    /// The lines, in order.
    pub fn entries(&self) -> &[Entry] {
        &self.0
    }
}

fn split(line: &[u8]) -> Option<(Digest, bool, &str)> {
    let (hash, rest) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
    let path = rest.strip_prefix(['*', ' '])?;
    Some((Digest(from_hex("", hash).ok()?), rest.starts_with('*'), path))
}

/// Finds a name used twice: in two cases, as both file and folder, or by both content and seal.
fn check_clashes(entries: &[Entry]) -> Result<(), ListingError> {
    #[derive(PartialEq, Clone, Copy)]
    enum Name<'a> {
        File(&'a str),
        Folder(&'a str),
    }
    let seal = layout::SEAL.map(Name::File).into_iter();
    let seal = seal.chain(["identity", "signatures"].map(Name::Folder));
    // The folders that a path shares with the one before it have been seen.
    let earlier = [""].into_iter().chain(entries.iter().map(|it| it.path.as_str()));
    let content = entries.iter().zip(earlier).flat_map(|(Entry { path, .. }, earlier)| {
        let is_new =
            move |it: &&str| !earlier.strip_prefix(it).is_some_and(|it| it.starts_with('/'));
        path.folders().filter(is_new).map(Name::Folder).chain([Name::File(path.as_str())])
    });

    let mut seen = HashMap::with_capacity(entries.len());
    for name in seal.chain(content) {
        let (Name::File(text) | Name::Folder(text)) = name;
        match seen.insert(text.to_lowercase(), name) {
            None => {}
            Some(folder @ Name::Folder(_)) if folder == name => {}
            Some(Name::File(other) | Name::Folder(other)) => {
                return Err(ListingError::Clash(other.into(), text.into()));
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listing(paths: &[&str]) -> Result<Listing, ListingError> {
        let entry = |path: &&str| Entry {
            path: path.parse().unwrap(),
            executable: path.ends_with(".sh"),
            sha256: Digest::of(b""),
        };
        Listing::new(paths.iter().map(entry).collect())
    }

    #[test]
    fn sums_are_sorted_mark_executables_and_read_back() {
        let listing = listing(&["run.sh", " a.md", "*b.md"]).unwrap();
        let empty = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
        let expected = format!("{empty}   a.md\n{empty}  *b.md\n{empty} *run.sh\n");
        assert_eq!(listing.to_bytes(), expected.as_bytes());
        assert_eq!(Listing::parse(expected.as_bytes()), Ok(listing));
    }

    #[test]
    fn names_that_would_collide_are_refused_naming_both() {
        let clash = |a: &str, b: &str| Err(ListingError::Clash(a.into(), b.into()));
        assert_eq!(listing(&["Readme.md", "README.md"]), clash("README.md", "Readme.md"));
        assert_eq!(listing(&["Docs/a", "docs/b"]), clash("Docs", "docs"));
        assert_eq!(listing(&["a", "a/b"]), clash("a", "a"));
        assert_eq!(listing(&["identity/Bundle.id"]), clash(layout::RELEASE, "identity/Bundle.id"));
        assert!(listing(&["identity/brand.md", "a/b", "a/c"]).is_ok());
    }

    #[test]
    fn a_listing_has_one_spelling() {
        let hash = Digest::of(b"").hex();
        let parse = |sums: String| Listing::parse(sums.as_bytes());
        assert_eq!(parse(format!("{hash}  b\n{hash}  a\n")), Err(ListingError::Unsorted));
        assert_eq!(parse(format!("{hash}  a")), Err(ListingError::Malformed(1)));
        assert_eq!(parse(format!("{}  a\n", hash.to_uppercase())), Err(ListingError::Malformed(1)));
    }
}
