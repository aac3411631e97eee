//! File operations whose errors name the file.

use std::{
    fs::{self, File, Metadata, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// The file system refused something.
#[derive(Debug, thiserror::Error)]
#[error("can't {verb} {}: {cause}", path.display())]
pub struct DiskError {
    verb: &'static str,
    path: PathBuf,
    cause: io::Error,
}

/// For `map_err`: says what could not be done to which file.
pub(crate) fn cannot(verb: &'static str, path: &Path) -> impl FnOnce(io::Error) -> DiskError {
    move |cause| DiskError { verb, path: path.into(), cause }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// What is at `path`, if anything. A link is not followed.
pub(crate) fn look(path: &Path) -> Result<Option<Metadata>, DiskError> {
    if_present(fs::symlink_metadata(path)).map_err(cannot("read", path))
}

/// The text of a file, if there is one.
pub(crate) fn read(path: &Path) -> Result<Option<String>, DiskError> {
    let text = fs::metadata(path).and_then(|found| match found.is_file() {
        true => fs::read_to_string(path),
        // A pipe or a device might never end.
        false => Err(io::Error::other("it is not a file")),
    });
    if_present(text).map_err(cannot("read", path))
}

/// Removes a folder with all that is in it, if there is one.
pub(crate) fn clear(folder: &Path) -> Result<(), DiskError> {
    if_present(fs::remove_dir_all(folder)).map(drop).map_err(cannot("remove", folder))
}

/// Makes the folders that `path` lies in.
pub(crate) fn make_way(path: &Path) -> Result<(), DiskError> {
    path.parent().map_or(Ok(()), |to| fs::create_dir_all(to).map_err(cannot("create", to)))
}

/// Replaces a file in one durable step, and keeps its mode. A new one gets `mode`, less the umask.
pub(crate) fn replace(path: &Path, text: &str, mode: u32) -> Result<(), DiskError> {
    make_way(path)?;
    let replace = || {
        let folder = std::path::absolute(path)?.with_file_name("");
        let old = if_present(fs::metadata(path))?.map(|old| old.permissions());
        let mut file = tempfile::Builder::new()
            .permissions(old.clone().unwrap_or(Permissions::from_mode(mode)))
            .tempfile_in(&folder)?;
        if let Some(old) = old {
            file.as_file().set_permissions(old)?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(folder)?.sync_all()
    };
    replace().map_err(cannot("write", path))
}

/// Where `path` leads once every link is followed, even if nothing is there yet.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf, DiskError> {
    let error = match fs::canonicalize(path) {
        Ok(real) => return Ok(real),
        Err(error) => error,
    };
    let (ErrorKind::NotFound, Some(parent), Some(name)) =
        (error.kind(), path.parent(), path.file_name())
    else {
        return Err(cannot("follow", path)(error));
    };
    let parent = resolve(parent)?;
    let path = parent.join(name);
    fs::read_link(&path).map_or(Ok(path), |target| resolve(&parent.join(target)))
}
