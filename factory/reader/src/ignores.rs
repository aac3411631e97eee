//! One folder's `.gitignore` and `.ignore`.

use std::{fs, io, path::Path};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

/// The later file wins where they disagree.
const FILES: [&str; 2] = [".gitignore", ".ignore"];

/// An ignore file, read but not yet compiled.
#[derive(PartialEq, Eq)]
pub(crate) struct IgnoreFile {
    name: String,
    bytes: Vec<u8>,
}

impl IgnoreFile {
    /// Reads `file`, if it is there. Messages call it `name`.
    pub(crate) fn read(file: &Path, name: String) -> io::Result<Option<Self>> {
        // Like git, take no link: it could lead out of the folder.
        let Some(metadata) = file.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
            return Ok(None);
        };
        let too_large = |limit| io::Error::other(format!("{name} is too large: {limit}"));
        protocol::Limits::IGNORE_FILE.check(metadata.len()).map_err(too_large)?;
        let bytes = fs::read(file).map_err(|cause| io::Error::other(format!("{name}: {cause}")))?;
        Ok(Some(Self { name, bytes }))
    }

    /// The ignore files of `folder`, which messages call `prefix`.
    pub(crate) fn all_in(folder: &Path, prefix: &str) -> io::Result<Vec<Self>> {
        let read = |name| Self::read(&folder.join(name), format!("{prefix}{name}")).transpose();
        FILES.into_iter().filter_map(read).collect()
    }
}

/// The patterns that hold in one folder and below it.
pub(crate) struct Ignores {
    prefix: String,
    patterns: Gitignore,
}

impl Ignores {
    /// Reads the ignore files of `folder`, whose path within the source is `prefix`.
    pub(crate) fn read(folder: &Path, prefix: &str) -> io::Result<Self> {
        Self::compile(&IgnoreFile::all_in(folder, prefix)?, prefix)
    }

    /// The patterns of `files`, for paths that start with `prefix`.
    pub(crate) fn compile(files: &[IgnoreFile], prefix: &str) -> io::Result<Self> {
        let mut patterns = GitignoreBuilder::new(".");
        for IgnoreFile { name, bytes } in files {
            for line in encoding_rs::UTF_8.decode(bytes).0.lines() {
                // Git passes over a line that is no pattern, too.
                patterns.add_line(Some(name.into()), line).ok();
            }
        }
        Ok(Self { prefix: prefix.into(), patterns: patterns.build().map_err(io::Error::other)? })
    }

    /// What the patterns say of `path`, and the ignore file that says it.
    pub(crate) fn judge(&self, path: &str, is_folder: bool) -> Match<String> {
        let matched = self.patterns.matched(&path[self.prefix.len()..], is_folder);
        matched.map(|pattern| pattern.from().unwrap_or(Path::new("")).display().to_string())
    }
}
