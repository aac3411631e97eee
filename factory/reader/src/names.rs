//! Names that nobody means to share.

use crate::Reason;

/// Why a file or folder of this name is left out wherever it is, if it is.
pub fn never_shared(name: &str) -> Option<Reason> {
    match name.to_ascii_lowercase().as_str() {
        ".git" | ".hg" | ".svn" | ".jj" | ".bzr" => Some(Reason::VersionControl),
        "node_modules" | "__pycache__" | ".venv" => Some(Reason::Installed),
        ".env" | ".envrc" => Some(Reason::Environment),
        name if name.starts_with(".env.") => Some(Reason::Environment),
        ".ds_store" | "__macosx" | "thumbs.db" | "desktop.ini" | ".directory" | "icon\r" => {
            Some(Reason::Litter)
        }
        name if name.starts_with("._") => Some(Reason::Litter),
        _ => None,
    }
}

/// Whether `path` is, or lies in, something that file managers leave behind unasked.
pub fn is_litter(path: &str) -> bool {
    path.split('/').any(|name| matches!(never_shared(name), Some(Reason::Litter)))
}
