//! Unpacks a zip into a folder of its own, and writes nothing outside that.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufReader, ErrorKind, Read, Write},
    os::unix::fs::{FileExt, PermissionsExt, symlink},
    path::{Component, Path, PathBuf},
};

use protocol::Limits;
use reader::WalkError;
use tempfile::TempDir;
use zip::{
    ZipReadOptions,
    read::{Config, ZipFile, ZipFileEntry},
    // `ZipArchive` loads every header before any can be counted, and hides a duplicate.
    unstable::read::ZipIterable,
};

use super::{OpenError, has_extension, signed};
use crate::{checksum, new_file};

pub(crate) fn unpack(archive: &Path, tmp: &Path) -> Result<TempDir, OpenError> {
    let mut headers = ZipIterable::try_new(BufReader::new(checked(archive)?), Config::default())?;

    // An entry may not outgrow the size that it declares, so this bounds the real bytes.
    let mut budget = signed::budget();
    let too_large = |cause| WalkError::TooLarge { path: archive.into(), cause };
    for header in headers.files()? {
        let header = header?;
        budget.look().map_err(too_large)?;
        name(&header)?;
        if !header.is_dir() {
            budget.keep(header.size().max(header.compressed_size())).map_err(too_large)?;
        }
    }

    let folder = private_folder(tmp).map_err(cannot_unpack(&archive.to_string_lossy()))?;
    let mut bodies = BufReader::new(File::open(archive).map_err(OpenError::unreadable(archive))?);
    let mut links = Vec::new();
    for header in headers.files()? {
        let header = header?;
        if header.is_dir() {
            continue;
        }
        let name = name(&header)?;
        let location = folder.path().join(&name);
        let mut entry = header.with_reader(&mut bodies, ZipReadOptions::new())?;
        if entry.is_symlink() {
            let target = prepare_link(&mut entry, &location).map_err(cannot_unpack(&name))?;
            links.push((name, target));
        } else {
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            new_file::create(&location, executable)
                .and_then(|mut file| copy(&mut entry, &mut file))
                .map_err(cannot_unpack(&name))?;
        }
    }
    // Links come after every file and folder, so that nothing is ever written through one.
    for (name, target) in links {
        symlink(target, folder.path().join(&name)).map_err(cannot_unpack(&name))?;
    }
    Ok(folder)
}

/// The one folder that a zip tool wrapped everything in, or else `unpacked` itself.
pub(super) fn unwrapped(unpacked: &Path) -> PathBuf {
    let entries = fs::read_dir(unpacked).into_iter().flatten().flatten();
    let mut entries = entries.filter(|it| !reader::is_litter(&it.file_name().to_string_lossy()));
    match (entries.next(), entries.next()) {
        (Some(only), None) if only.file_type().is_ok_and(|kind| kind.is_dir()) => only.path(),
        _ => unpacked.into(),
    }
}

/// Opens a file that starts like a zip and ends as [`checksum`] demands.
fn checked(archive: &Path) -> Result<File, OpenError> {
    let unreadable = OpenError::unreadable(archive);
    // Opening a pipe would block.
    if !archive.is_file() {
        return Err(OpenError::NotABundle(archive.into()));
    }
    let file = File::open(archive).map_err(&unreadable)?;
    let mut start = [0; 2];
    file.read_at(&mut start, 0).map_err(&unreadable)?;
    if start != *b"PK" {
        return Err(OpenError::NotABundle(archive.into()));
    }
    // Other tools make these, and a forge puts the commit into the comment.
    match has_extension(archive, &["skill", "zip"]) || checksum::holds(&file).map_err(unreadable)? {
        true => Ok(file),
        false => Err(OpenError::Checksum(archive.into())),
    }
}

pub(crate) fn private_folder(tmp: &Path) -> io::Result<TempDir> {
    fs::create_dir_all(tmp)?;
    tempfile::Builder::new()
        .prefix(reader::COPY_PREFIX)
        .permissions(Permissions::from_mode(0o700))
        .tempdir_in(tmp)
}

/// An entry's name, if it stays inside the folder that it is joined to.
fn name(header: &ZipFileEntry) -> Result<String, OpenError> {
    let given = header.name()?;
    // Some tools on Windows put backslashes between the parts.
    let name = given.replace('\\', "/");
    let stays = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    match Path::new(&name).components().all(stays) {
        true => Ok(name),
        false => Err(OpenError::EntryEscapes(given.into())),
    }
}

/// Makes the folders above a link, and gives its target.
fn prepare_link(entry: &mut ZipFile<impl Read>, location: &Path) -> io::Result<String> {
    Limits::PATH.check(entry.size()).map_err(io::Error::other)?;
    location.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut target = Vec::new();
    copy(entry, &mut target)?;
    String::from_utf8(target).map_err(io::Error::other)
}

fn copy(entry: &mut ZipFile<impl Read>, to: &mut impl Write) -> io::Result<()> {
    let size = entry.size();
    if io::copy(&mut BufReader::with_capacity(1 << 16, entry.take(size + 1)), to)? != size {
        return Err(io::Error::other("its size is not the one that the archive declares"));
    }
    Ok(())
}

fn cannot_unpack(name: &str) -> impl FnOnce(io::Error) -> OpenError {
    move |cause| match cause.kind() {
        ErrorKind::AlreadyExists => OpenError::Duplicate(name.into()),
        _ => OpenError::Unpack { path: name.into(), cause },
    }
}
