//! Makes files with the permissions that the user's umask gives.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

/// Makes a file and the folders above it. It replaces nothing.
pub(crate) fn create(path: &Path, executable: bool) -> io::Result<File> {
    let mode = if executable { 0o777 } else { 0o666 };
    let create = || File::options().read(true).write(true).create_new(true).mode(mode).open(path);
    // Most files go into a folder that an earlier one has made.
    create().or_else(|_| path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| create()))
}
