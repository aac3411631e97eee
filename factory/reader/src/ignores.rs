//! One folder's `.gitignore` and `.ignore`.

use std::{fs, io, path::Path};

use ignore::{
    Match,
    gitignore::{Gitignore, GitignoreBuilder},
};

/// The later file wins where they disagree.
const FILES: [&str; 2] = [".gitignore", ".ignore"];

/// The patterns that hold in one folder and below it.
pub(crate) struct Ignores {
    prefix: String,
    patterns: Gitignore,
}

impl Ignores {
    /// Reads the ignore files of `folder`, whose path within the source is `prefix`.
    pub(crate) fn read(folder: &Path, prefix: &str) -> io::Result<Self> {
        let mut patterns = GitignoreBuilder::new(".");
        for name in FILES {
            let file = folder.join(name);
            // Like git, take no link: it could lead out of the folder.
            let Some(metadata) = file.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
                continue;
            };
            let too_large = |limit| io::Error::other(format!("its {name} is too large: {limit}"));
            protocol::Limits::IGNORE_FILE.check(metadata.len()).map_err(too_large)?;
            let unreadable = |cause| io::Error::other(format!("its {name}: {cause}"));
            for line in encoding_rs::UTF_8.decode(&fs::read(file).map_err(unreadable)?).0.lines() {
                // Git passes over a line that is no pattern, too.
                patterns.add_line(Some(format!("{prefix}{name}").into()), line).ok();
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
