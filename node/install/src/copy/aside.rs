//! Moves the user's files out of the way.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use crate::disk::{self, DiskError, cannot};

/// Moves `from` to `path` under `aside`. A name that is taken there gets a number.
pub(super) fn set_aside(from: &Path, aside: &Path, path: &Path) -> Result<(), DiskError> {
    let mut to = aside.to_owned();
    let mut names = path.iter().peekable();
    while let Some(name) = names.next() {
        to = vacancy(&to, name, names.peek().is_some())?;
    }
    disk::make_way(&to)?;
    match fs::rename(from, &to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => carry(from, &to),
        moved => moved,
    }
    .map_err(cannot("move", from))
}

/// The first of `name`, `name.1` and so on that is free in `folder`, or is a folder to `enter`.
fn vacancy(folder: &Path, name: &OsStr, enter: bool) -> Result<PathBuf, DiskError> {
    let (mut path, mut number) = (folder.join(name), 0);
    while disk::look(&path)?.is_some_and(|found| !(enter && found.is_dir())) {
        number += 1;
        path = folder.join(name).with_added_extension(number.to_string());
    }
    Ok(path)
}

/// Moves between file systems. Each copy is on disk before its original goes.
fn carry(from: &Path, to: &Path) -> io::Result<()> {
    let found = fs::symlink_metadata(from)?;
    if found.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            carry(&from.join(&name), &to.join(&name))?;
        }
        return fs::remove_dir(from);
    }
    // A pipe or a socket holds nothing to keep.
    if found.is_symlink() {
        symlink(fs::read_link(from)?, to)?;
    } else if found.is_file() {
        fs::copy(from, to)?;
        File::open(to)?.sync_all()?;
    }
    fs::remove_file(from)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::Scratch;

    #[test]
    fn nothing_that_was_set_aside_is_overwritten_or_followed() {
        let scratch = Scratch::new();
        scratch.put("outside/keep", "");
        scratch.link("aside/docs", "../outside");
        for text in ["first", "second"] {
            scratch.put("edit", text);
            set_aside(&scratch.at("edit"), &scratch.at("aside"), "docs/a.md".as_ref()).unwrap();
        }
        assert_eq!(scratch.text("aside/docs.1/a.md"), "first");
        assert_eq!(scratch.text("aside/docs.1/a.md.1"), "second");
        assert_eq!(scratch.tree("outside").len(), 1);
    }

    #[test]
    fn a_move_between_file_systems_keeps_modes_and_links() {
        let scratch = Scratch::new();
        scratch.put("from/bin/run", "mine");
        scratch.set_mode("from/bin/run", 0o700);
        scratch.link("from/link", "nowhere");
        carry(&scratch.at("from"), &scratch.at("to")).unwrap();
        assert_eq!(
            (scratch.text("to/bin/run"), scratch.mode("to/bin/run")),
            ("mine".into(), 0o700)
        );
        assert!(scratch.at("to/link").is_symlink() && !scratch.at("from").exists());
    }
}
