//! Carries a file or a folder to another node, where it opens as it would have here.

mod plan;
#[cfg(test)]
mod tests;

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Seek, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use reader::{Reason, WalkError};
use tempfile::TempDir;
use zip::{
    CompressionMethod, System, ZIP64_BYTES_THR, ZipArchive, ZipWriter, result::ZipError,
    write::SimpleFileOptions,
};

use self::plan::{Entry, Plan};
use crate::{LeftOut, OpenError, open};

const OPTIONS: SimpleFileOptions =
    SimpleFileOptions::DEFAULT.compression_method(CompressionMethod::Stored).system(System::Unix);

/// Why a path can't be packed.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error("can't read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is neither a file nor a folder with a name", .0.display())]
    Unfit(PathBuf),
    #[error("can't pack {path:?}: {cause}")]
    Entry { path: String, cause: io::Error },
    #[error("can't write the upload: {0}")]
    Zip(#[from] ZipError),
    #[error(transparent)]
    Walk(#[from] WalkError),
    #[error(transparent)]
    Find(#[from] OpenError),
}

/// The copy of what was packed. It is deleted when this is dropped.
#[derive(Debug)]
pub struct Unpacked {
    path: PathBuf,
    _folder: TempDir,
}

impl Unpacked {
    /// The file or folder, under the name that it had. It is no link.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Writes a file or a folder as a zip for [`unpack`], and tells what stays behind. A `SKILL.md`
/// takes its folder along, which opening it needs.
pub fn pack(path: &Path, out: impl Write + Seek) -> Result<Vec<LeftOut>, PackError> {
    let instructions = path.file_name().filter(|_| is_instructions_file(path));
    let path = match path.parent().filter(|_| instructions.is_some()) {
        Some(folder) => &Path::new(".").join(folder),
        None => path,
    };
    let unreadable = |cause| PackError::Unreadable { path: path.into(), cause };
    let real = path.canonicalize().map_err(unreadable)?;
    let name = path.file_name().or(real.file_name()).filter(|_| real.is_dir() || real.is_file());
    let name = portable(&name.ok_or_else(|| PackError::Unfit(path.into()))?.to_string_lossy());

    let mut zip = ZipWriter::new(BufWriter::with_capacity(1 << 16, out));
    let mut left_out = Vec::new();
    if real.is_dir() {
        let mut plan = Plan::of(&real)?;
        // The first entry is what was asked for.
        let first = instructions.and_then(|name| plan.entries.remove_entry(name.to_str()?));
        if first.is_none() {
            zip.add_directory(&name, OPTIONS)?;
        }
        for (path, entry) in first.into_iter().chain(plan.entries) {
            let cannot_pack = |cause| PackError::Entry { path: path.clone(), cause };
            add(&mut zip, &format!("{name}/{}", portable(&path)), entry).map_err(cannot_pack)?;
        }
        left_out = plan.left_out;
    } else {
        add(&mut zip, &name, Entry::File(real))
            .map_err(|cause| PackError::Entry { path: name, cause })?;
    }
    zip.finish()?.flush().map_err(ZipError::from)?;
    Ok(left_out)
}

/// Unpacks what [`pack`] wrote into a folder under `tmp`, within the limits of any archive.
pub fn unpack(archive: &Path, tmp: &Path) -> Result<Unpacked, OpenError> {
    let failed = |cause| OpenError::Unpack { path: archive.display().to_string(), cause };
    let files = open::unpack::unpack(archive, tmp)?;
    let entries = fs::read_dir(&files).and_then(|it| it.take(2).collect::<io::Result<Vec<_>>>());
    let folder = open::unpack::private_folder(tmp).map_err(failed)?;

    let first = first_entry(archive)?;
    let top = first.iter().next().ok_or_else(not_an_upload)?;

    let path = match &entries.map_err(failed)?[..] {
        [only] if only.file_type().map_err(failed)?.is_symlink() => {
            let path = only.file_name().display().to_string();
            return Err(OpenError::Refused { path, reason: Reason::Escapes });
        }
        [only] => {
            let path = folder.path().join(only.file_name());
            fs::rename(only.path(), &path).map_err(failed)?;
            let asked = folder.path().join(&first);
            let is_asked = asked.parent() == Some(&path) && is_instructions_file(&asked);
            if is_asked && !asked.is_symlink() { asked } else { path }
        }
        // Unpacking makes only the folders that files lie in.
        [] => {
            let path = folder.path().join(top);
            fs::create_dir(&path).map_err(failed)?;
            path
        }
        _ => return Err(not_an_upload()),
    };
    Ok(Unpacked { path, _folder: folder })
}

fn first_entry(archive: &Path) -> Result<PathBuf, OpenError> {
    let mut zip = ZipArchive::new(BufReader::new(File::open(archive).map_err(ZipError::from)?))?;
    zip.by_index_raw(0).ok().and_then(|entry| entry.enclosed_name()).ok_or_else(not_an_upload)
}

fn is_instructions_file(path: &Path) -> bool {
    open::is_instructions(path) && path.is_file()
}

fn not_an_upload() -> OpenError {
    ZipError::InvalidArchive("an upload has one file or one folder at its top".into()).into()
}

fn add(zip: &mut ZipWriter<impl Write + Seek>, name: &str, entry: Entry) -> io::Result<()> {
    match entry {
        Entry::File(location) => {
            let file = File::open(location)?;
            let metadata = file.metadata()?;
            let executable = metadata.permissions().mode() & 0o100 != 0;
            let options = OPTIONS
                .unix_permissions(if executable { 0o755 } else { 0o644 })
                .large_file(metadata.len() >= ZIP64_BYTES_THR);
            zip.start_file(name, options)?;
            io::copy(&mut BufReader::with_capacity(1 << 16, file), zip)?;
        }
        Entry::Empty => zip.start_file(name, OPTIONS)?,
        Entry::Link(target) => zip.add_symlink(name, portable(&target), OPTIONS)?,
    }
    Ok(())
}

/// Unpacking would take a backslash for a `/`.
fn portable(name: &str) -> String {
    name.replace('\\', "\u{fffd}")
}
