//! Turns the errors of the crates below into what a user reads: a kind, a cause and a hint.

use api::Kind;
use pipeline::{BuildError, ExportError, OpenError};
use store::{blobs::BlobError, index::IndexError, records::RecordError};

/// Why a use case failed.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(#[from] pub api::Error);

/// The result of a use case.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: Kind, message: impl ToString) -> Self {
        Self(kind.error(message))
    }

    /// A fault in what the caller gave, which says all there is to say.
    pub(crate) fn invalid(cause: impl ToString) -> Self {
        Self::new(Kind::Invalid, cause)
    }

    /// A file of the node's own that can't be used.
    pub(crate) fn disk(path: &std::path::Path) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::new(Kind::Internal, format!("can't use {}: {cause}", path.display()))
    }

    pub(crate) fn hint(self, hint: impl Into<String>) -> Self {
        Self(self.0.hint(hint))
    }

    /// Says what the error is about, in front of its cause.
    pub(crate) fn about(mut self, subject: impl std::fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// The cause and the hint, for a report that has room for one text.
    pub(crate) fn in_full(&self) -> String {
        self.0.details.hint.iter().fold(self.to_string(), |cause, hint| format!("{cause}; {hint}"))
    }

    pub(crate) fn kind(&self) -> Kind {
        self.0.kind()
    }
}

macro_rules! of_kind {
    ($($error:ty => $kind:ident,)*) => {$(
        impl From<$error> for Error {
            fn from(error: $error) -> Self {
                Self::new(Kind::$kind, error)
            }
        }
    )*};
}

of_kind! {
    protocol::LimitExceeded => TooLarge,
    protocol::StatementError => Invalid,
    protocol::Refusal => Forbidden,
    BuildError => Invalid,
    pipeline::skill::SkillError => Invalid,
    ExportError => Invalid,
    RecordError => Internal,
    IndexError => Internal,
}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Self {
        let explained = Self::new(Kind::Invalid, &error);
        match error {
            OpenError::NoManifest(path) => explained.hint(format!(
                "to make a bundle from documents, run `bundlefabric build {} --name ID`",
                path.display()
            )),
            _ => explained,
        }
    }
}

impl From<BlobError> for Error {
    fn from(error: BlobError) -> Self {
        match error {
            BlobError::Changed(_) | BlobError::Copy { .. } => Self::new(Kind::Conflict, error),
            BlobError::TooLarge { .. } => Self::new(Kind::TooLarge, error),
            _ => Self::new(Kind::Internal, error),
        }
    }
}

impl From<Error> for api::Error {
    fn from(Error(error): Error) -> Self {
        error
    }
}
