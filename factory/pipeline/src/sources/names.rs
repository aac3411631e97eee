//! Decides where under `rag/` each document goes.

use std::{
    collections::{HashMap, HashSet},
    iter,
    path::{Path, PathBuf},
};

use protocol::{BundlePath, PathError, layout};
use reader::WalkError;

/// What keeps one source's paths apart from another's.
pub(super) enum Place {
    /// The only source.
    Top,
    /// A folder, whose documents go under this name.
    Folder(String),
    /// A file, which gets this name.
    File(String),
}

impl Place {
    /// The path under `rag/` of a path within the source.
    pub(super) fn of(&self, path: &str) -> String {
        match self {
            Self::Top => path.into(),
            Self::Folder(name) => format!("{name}/{path}"),
            // A file that was converted has gained an extension.
            Self::File(name) if path.ends_with(".md") && !name.ends_with(".md") => {
                format!("{name}.md")
            }
            Self::File(name) => name.clone(),
        }
    }
}

/// Each source once, with a place named after it.
pub(super) fn places(sources: &[PathBuf]) -> Result<Vec<(&Path, Place)>, WalkError> {
    let (mut seen, mut taken, mut places) = (HashSet::new(), HashSet::new(), Vec::new());
    for source in sources {
        let unreadable = |cause| WalkError::Unreadable { path: source.clone(), cause };
        let real = source.canonicalize().map_err(unreadable)?;
        let name = source.file_name().or(real.file_name()).unwrap_or_default().to_string_lossy();
        let name = BundlePath::from_disk(&name).map_or(name.into(), |it| it.to_string());
        if seen.insert(real) {
            let name = distinct(&name, &mut taken);
            let place = if source.is_dir() { Place::Folder(name) } else { Place::File(name) };
            places.push((source.as_path(), place));
        }
    }
    if let [(_, only)] = &mut places[..] {
        *only = Place::Top;
    }
    Ok(places)
}

/// The first of `notes.md`, `notes-2.md`, `notes-3.md`… that is not taken.
fn distinct(name: &str, taken: &mut HashSet<String>) -> String {
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let numbered = (2..).map(|number| format!("{stem}-{number}{extension}"));
    let mut names = iter::once(name.into()).chain(numbered);
    names.find(|name| taken.insert(name.to_lowercase())).expect("the numbers have no end")
}

/// The files and folders that documents have claimed, by their lowercase paths.
#[derive(Default)]
pub(super) struct Names(HashMap<String, String>);

/// Why a document can't have its name in a bundle.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unfit {
    #[error("{0}; rename it")]
    Path(#[from] PathError),
    #[error(
        "its name and that of another document, `{0}` in the bundle, would be the same on some systems; rename one"
    )]
    Clash(String),
}

impl Names {
    pub(super) fn has(&self, path: &str) -> bool {
        self.0.get(&path.to_lowercase()).is_some_and(|it| it == path)
    }

    /// The bundle's path for a document, unless it is unsafe or clashes with an earlier one.
    pub(super) fn claim(&mut self, path: &str) -> Result<BundlePath, Unfit> {
        let claimed = BundlePath::from_disk(&format!("{}{path}", layout::KNOWLEDGE))?;
        let file = &claimed.as_str()[layout::KNOWLEDGE.len()..];
        let folders = file.match_indices('/').map(|(at, _)| &file[..at]);

        // A folder is kept with its `/`, so that it equals neither a file nor another spelling.
        let names: Vec<_> = folders
            .map(|folder| (folder.to_lowercase(), format!("{folder}/")))
            .chain([(file.to_lowercase(), file.into())])
            .collect();
        for (key, name) in &names {
            if let Some(other) = self.0.get(key).filter(|it| *it != name || name == file) {
                return Err(Unfit::Clash(other.clone()));
            }
        }
        self.0.extend(names);
        Ok(claimed)
    }
}
