//! Folders for tests.

use std::{fs, path::Path};

use tempfile::TempDir;

use crate::Skipped;

pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, text) in files {
        let path = root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

/// A file that takes no room on disk.
pub(crate) fn sparse(path: &Path, size: u64) {
    fs::File::create(path).unwrap().set_len(size).unwrap();
}

pub(crate) fn reasons(skipped: &[Skipped]) -> Vec<String> {
    skipped.iter().map(|it| format!("{}: {}", it.path, it.reason)).collect()
}
