//! Turns documents into bundles, and bundles into folders and archives.
//!
//! [`Sources`] and [`Package::open`] are the two ways to a [`Package`]; [`Export`] is the way out.
//! All of it blocks on I/O.

mod address;
mod agent;
mod checksum;
mod chunk;
mod describe;
mod export;
#[cfg(test)]
mod fixtures;
mod fusion;
mod genre;
mod hidden;
mod new_file;
mod open;
mod package;
pub mod scenarios;
pub mod skill;
mod sources;
mod statements;
mod study;
mod transport;

pub use address::{Address, without_credentials};
pub use chunk::{Chunk, chunk};
pub use export::{Export, ExportError};
pub use fusion::{Fusion, Ingredient, fuse};
pub use genre::{document_name, source_of, stored_paths};
pub use hidden::*;
pub use open::{Edit, Hasher, OpenError, find_bundles, is_bundle};
pub use package::{LeftOut, Package, Source};
pub use skill::prompt_file;
pub use sources::{Authored, BuildError, Built, Checks, Label, Memory, Redaction, Sources};
pub use transport::*;

/// Fewer files than this are not worth handing to another thread.
const PER_THREAD: usize = 32;
