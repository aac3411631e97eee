//! Language models, and embedders, which turn a text into a vector whose direction stands for its meaning.

pub mod chat;
mod choice;
mod download;
mod local;
mod service;

use std::path::{Path, PathBuf};

pub use choice::{Choice, Service};
pub use download::{BUILTIN_BYTES, download_builtin, has_builtin};
use secrets::Keyring;
pub use service::{client, prepare_tls, root_of};

/// No more of a text is embedded. The built-in model reads about half of it.
const TEXT_BYTES: usize = 2_000;

/// Why there are no vectors.
#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("can't download {url}: {cause}")]
    Download { url: String, cause: String },
    #[error("{url} is not the file that this version was made for; its checksum differs")]
    Checksum { url: String },
    #[error("can't use the model in {}: {cause}", folder.display())]
    Model { folder: PathBuf, cause: String },
    #[error("{url} gave no vectors: {cause}")]
    Service { url: String, cause: String },
    #[error(transparent)]
    Key(#[from] secrets::Unresolved),
}

/// Whether somebody waits for the vectors.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Urgency {
    Now,
    Behind,
}

/// A model that is ready to embed. Dropping it gives its memory back.
pub struct Embedder(Kind);

enum Kind {
    Local(local::Local),
    Service(service::Client),
}

impl Embedder {
    /// Loads what `choice` names, or nothing for [`Choice::None`]. The built-in model must be in
    /// `cache` already. It blocks.
    pub fn open(
        choice: &Choice,
        cache: &Path,
        keyring: &Keyring,
    ) -> Result<Option<Self>, EmbedError> {
        Ok(Some(Self(match choice {
            Choice::None => return Ok(None),
            Choice::Builtin => Kind::Local(local::Local::open(&download::folder(cache))?),
            Choice::Path(folder) => Kind::Local(local::Local::open(folder)?),
            Choice::Service(service) => Kind::Service(service::Client::new(service, keyring)?),
        })))
    }

    /// One vector for each text.
    pub async fn embed(
        &self,
        texts: &[String],
        urgency: Urgency,
    ) -> Result<Vec<Vec<f32>>, EmbedError> {
        let texts =
            Vec::from_iter(texts.iter().map(|it| &it[..it.floor_char_boundary(TEXT_BYTES)]));
        match &self.0 {
            _ if texts.is_empty() => Ok(Vec::new()),
            Kind::Local(local) => local.embed(&texts, urgency).await,
            Kind::Service(client) => client.embed(&texts, urgency).await,
        }
    }
}
