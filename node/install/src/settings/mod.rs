//! Changes an agent's settings file, and keeps all else that is in it.

pub(crate) mod json;

use std::path::PathBuf;

use crate::{DiskError, Place, PlaceError, disk, mcp::SERVER};

/// Why an agent's settings can't be changed. The file is as it was.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{}, line {line}: {cause}; mend the file, then try again", path.display())]
    Invalid { path: PathBuf, line: usize, cause: String },
    #[error("{}: {fault}; mend the file, then try again", path.display())]
    Shape { path: PathBuf, fault: String },
    #[error("{} already reaches `{SERVER}` by URL; to replace that entry, remove it", .0.display())]
    Remote(PathBuf),
    #[error(transparent)]
    Place(#[from] PlaceError),
    #[error(transparent)]
    Disk(#[from] DiskError),
}

/// What is wrong with the text of a settings file.
pub(crate) enum Fault {
    Invalid {
        line: usize,
        cause: String,
    },
    Shape(String),
    /// Our MCP server has a URL. With a command as well, an agent may refuse its whole config.
    Remote,
}

impl Fault {
    pub(crate) fn shape_of(key: &str) -> Self {
        Self::Shape(format!("`{key}` is not a table of settings"))
    }

    fn in_file(self, path: PathBuf) -> SettingsError {
        match self {
            Self::Invalid { line, cause } => SettingsError::Invalid { path, line, cause },
            Self::Shape(fault) => SettingsError::Shape { path, fault },
            Self::Remote => SettingsError::Remote(path),
        }
    }
}

/// A settings file as it should be, not yet written.
#[derive(Debug)]
#[must_use]
pub struct Revision {
    path: PathBuf,
    /// Nothing if the old text will do.
    text: Option<String>,
    mode: u32,
}

impl Revision {
    /// Gives the file, and whether it changed.
    pub fn save(self) -> Result<(PathBuf, bool), SettingsError> {
        if let Some(text) = &self.text {
            disk::replace(&self.path, text, self.mode)?;
        }
        Ok((self.path, self.text.is_some()))
    }
}

impl Place {
    /// `edit` gives the new text, or nothing if the old one will do.
    pub(crate) fn revise(
        &self,
        path: PathBuf,
        edit: impl FnOnce(&str) -> Result<Option<String>, Fault>,
    ) -> Result<Revision, SettingsError> {
        let old = disk::read(&path)?.unwrap_or_default();
        let text = edit(&old).map_err(|fault| fault.in_file(path.clone()))?;
        let mode = match self {
            Self::Project(_) => 0o666,
            // Agents keep credentials in these files.
            Self::Global(_) => 0o600,
        };
        Ok(Revision { path, text, mode })
    }
}
