//! A path in one of a task's folders. No link and no `..` leads out of it.

use std::{
    io::{self, ErrorKind, Read, Write},
    path::{Path, PathBuf},
};

use cap_std::{
    ambient_authority,
    fs::{Dir, Metadata, OpenOptions, OpenOptionsExt},
};
use sandbox::Folder;

use crate::Workspace;

pub(crate) struct Place {
    folder: Folder,
    root: Dir,
    /// From the root, with its links followed as far as it exists.
    within: PathBuf,
    /// As it was written.
    pub name: String,
}

impl Place {
    /// `path` starts with a folder's variable or its real path, or else is in the scratch folder.
    pub(crate) fn of(workspace: &Workspace, path: &str) -> Result<Self, String> {
        let folders = workspace.folders();
        let named = folders.iter().find_map(|(variable, folder)| {
            let starts = [
                format!("${variable}").into(),
                format!("${{{variable}}}").into(),
                folder.path.clone(),
            ];
            Some((
                folder,
                starts.iter().find_map(|it: &PathBuf| Path::new(path).strip_prefix(it).ok())?,
            ))
        });
        let outside = || {
            let names = Vec::from_iter(folders.iter().map(|(variable, _)| format!("${variable}")));
            format!("{path} is not in one of the task's folders, which are {}", names.join(", "))
        };
        let relative =
            (!path.starts_with(['/', '$', '~'])).then(|| (&folders[0].1, Path::new(path)));
        let (folder, within) = named.or(relative).ok_or_else(outside)?;
        let root = Dir::open_ambient_dir(&folder.path, ambient_authority());
        let root = root.map_err(|cause| format!("{path}: {cause}"))?;
        let within =
            real(&root, &Path::new(".").join(within)).map_err(|cause| match cause.kind() {
                ErrorKind::PermissionDenied if cause.raw_os_error().is_none() => outside(),
                _ => format!("{path}: {cause}"),
            })?;
        Ok(Self { folder: folder.clone(), root, within, name: path.into() })
    }

    pub(super) fn path(&self) -> PathBuf {
        self.folder.path.join(&self.within)
    }

    pub(super) fn writable(self) -> Result<Self, String> {
        match self.folder.writable {
            true => Ok(self),
            false => Err(format!("{} is read-only for this task", self.name)),
        }
    }

    /// The names in it, if it is a folder.
    pub(super) fn list(&self) -> io::Result<Option<Vec<String>>> {
        if !self.root.metadata(&self.within)?.is_dir() {
            return Ok(None);
        }
        let name = |entry: cap_std::fs::DirEntry| -> io::Result<_> {
            let mark = if entry.file_type()?.is_dir() { "/" } else { "" };
            Ok(format!("{}{mark}", entry.file_name().display()))
        };
        let names = self.root.read_dir(&self.within)?.map(|entry| name(entry?));
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        names.sort();
        Ok(Some(names))
    }

    /// The text of a file of up to `most` bytes.
    pub(crate) fn read(&self, most: u64) -> io::Result<String> {
        let is_fit = |about: Metadata| about.is_file() && about.len() <= most;
        let unfit = || io::Error::other(format!("it is not a file of up to {most} bytes"));
        // Opening a named pipe would take what a command is writing to another, or wait for one.
        is_fit(self.root.metadata(&self.within)?).then_some(()).ok_or_else(unfit)?;
        let file = self.root.open_with(
            &self.within,
            OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK),
        )?;
        is_fit(file.metadata()?).then_some(()).ok_or_else(unfit)?;
        let mut text = String::new();
        file.take(most).read_to_string(&mut text).map(|_| text)
    }

    /// Replaces the file at once, so that a crash or a full disk leaves the old one.
    pub(super) fn write(&self, text: &str) -> io::Result<()> {
        self.within.parent().map_or(Ok(()), |parent| self.root.create_dir_all(parent))?;
        let draft = self.within.with_file_name(format!(".{:016x}.draft", fastrand::u64(..)));
        let mut file =
            self.root.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
        let mut replace = || {
            if let Ok(old) = self.root.metadata(&self.within) {
                if old.permissions().readonly() {
                    return Err(ErrorKind::PermissionDenied.into());
                }
                file.set_permissions(old.permissions())?;
            }
            file.write_all(text.as_bytes())?;
            file.sync_all()?;
            self.root.rename(&draft, &self.root, &self.within)
        };
        replace().inspect_err(|_| drop(self.root.remove_file(&draft)))
    }
}

fn real(root: &Dir, path: &Path) -> io::Result<PathBuf> {
    match (root.canonicalize(path), path.parent(), path.file_name()) {
        (Err(cause), Some(parent), Some(name)) if cause.kind() == ErrorKind::NotFound => {
            Ok(real(root, parent)?.join(name))
        }
        (real, ..) => real,
    }
}
