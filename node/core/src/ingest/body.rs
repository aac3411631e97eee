//! The bytes of a request, into a file, within the limit for a document.

use std::{
    fs::File,
    io::{self, Write},
    path::Path,
};

use flate2::write::MultiGzDecoder;
use futures::{Stream, StreamExt};
use protocol::Limits;

use super::Label;
use crate::{Error, Result, blocking};

/// Writes the document at `path`, unpacked and durably.
pub(super) async fn receive<B: AsRef<[u8]>, E: ToString>(
    bytes: impl Stream<Item = Result<B, E>> + Unpin,
    label: &Label<'_>,
    path: &Path,
) -> Result<()> {
    if label.is_of_type("multipart/form-data") {
        return Err(
            Error::invalid("it came as a form").hint("send the document itself as the body")
        );
    }
    let mut file = Limited { file: File::create(path).map_err(Error::disk(path))?, size: 0, path };
    match label.content_encoding.to_ascii_lowercase().as_str() {
        "" | "identity" => pour(bytes, &mut file).await?,
        "gzip" | "x-gzip" => {
            let mut gzip = MultiGzDecoder::new(&mut file);
            pour(bytes, &mut gzip).await?;
            blocking(|| gzip.try_finish()).map_err(explained)?;
        }
        other => {
            return Err(Error::invalid(format!("its Content-Encoding is {other:?}"))
                .hint("send it as it is, or with gzip"));
        }
    }
    blocking(|| file.file.sync_all()).map_err(Error::disk(path))
}

async fn pour<B: AsRef<[u8]>, E: ToString>(
    mut bytes: impl Stream<Item = Result<B, E>> + Unpin,
    into: &mut impl Write,
) -> Result<()> {
    let mut size = 0;
    while let Some(piece) = bytes.next().await {
        let piece = piece.map_err(|cause| Error::invalid(cause).about("it broke off"))?;
        // Gzip can go on for ever and unpack to nothing.
        size += piece.as_ref().len();
        Limits::DOCUMENT.check(size)?;
        blocking(|| into.write_all(piece.as_ref())).map_err(explained)?;
    }
    Ok(())
}

/// The file's errors are ours already, so any other is the decoder's.
fn explained(error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|cause| Error::invalid(cause).about("it is not valid gzip"))
}

struct Limited<'a> {
    file: File,
    size: usize,
    path: &'a Path,
}

impl Write for Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.size += bytes.len();
        let written = Limits::DOCUMENT.check(self.size).map_err(Error::from);
        let written =
            written.and_then(|()| self.file.write_all(bytes).map_err(Error::disk(self.path)));
        written.map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
