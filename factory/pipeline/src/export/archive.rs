//! Writes a `.bundle` file.

use std::{
    fs::{self, File},
    io::{self, BufReader, BufWriter, Write},
    path::Path,
};

use protocol::{BundlePath, layout};
use tempfile::TempDir;
use zip::{
    CompressionMethod, DateTime, System, ZIP64_BYTES_THR, ZipArchive, ZipWriter,
    write::SimpleFileOptions,
};

use super::{ExportError, stage_beside, unwritable};
use crate::{checksum, new_file};

const STAGED: &str = "unfinished.bundle";

#[derive(Debug)]
pub(super) struct Archive {
    zip: ZipWriter<BufWriter<File>>,
    stage: TempDir,
}

impl Archive {
    pub(super) fn start(target: &Path) -> Result<Self, ExportError> {
        check_replaceable(target)?;
        let stage = stage_beside(target)?;
        let file = new_file::create(&stage.path().join(STAGED), false);
        Ok(Self { zip: ZipWriter::new(BufWriter::new(file.map_err(unwritable(target))?)), stage })
    }

    pub(super) fn file(
        &mut self,
        path: &BundlePath,
        executable: bool,
        size: u64,
    ) -> io::Result<&mut (dyn Write + Send)> {
        // No compression: its output differs between versions of a library.
        let options = SimpleFileOptions::DEFAULT
            .compression_method(CompressionMethod::Stored)
            .last_modified_time(DateTime::DEFAULT)
            .system(System::Unix)
            .unix_permissions(if executable { 0o755 } else { 0o644 })
            .large_file(size >= ZIP64_BYTES_THR);
        self.zip.start_file(path, options)?;
        Ok(&mut self.zip)
    }

    pub(super) fn finish(self, target: &Path) -> Result<(), ExportError> {
        complete(self.zip).map_err(unwritable(target))?;
        check_replaceable(target)?;
        fs::rename(self.stage.path().join(STAGED), target).map_err(unwritable(target))
    }
}

fn complete(mut zip: ZipWriter<BufWriter<File>>) -> io::Result<()> {
    zip.set_raw_comment(checksum::PLACEHOLDER.into())?;
    let file = zip.finish()?.into_inner()?;
    checksum::write(&file)?;
    // It may be about to replace a good copy.
    file.sync_all()
}

fn check_replaceable(target: &Path) -> Result<(), ExportError> {
    match target.symlink_metadata() {
        Ok(found) if !(found.is_file() && is_bundle(target)) => {
            Err(ExportError::NotABundle(target.into()))
        }
        _ => Ok(()),
    }
}

/// To be a zip is not enough: an office document is one, too.
fn is_bundle(file: &Path) -> bool {
    let zip = File::open(file).ok().and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
    zip.is_some_and(|zip| zip.index_for_name(layout::MANIFEST).is_some())
}
