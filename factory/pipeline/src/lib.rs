//! Turns documents into bundles, and bundles into folders and archives.
//!
//! [`Sources`] and [`Package::open`] are the two ways to a [`Package`]; [`Export`] is the way out.
//! All of it blocks on I/O.

mod checksum;
mod chunk;
mod describe;
mod export;
#[cfg(test)]
mod fixtures;
mod new_file;
mod open;
mod package;
mod sources;

pub use chunk::{Chunk, chunk};
pub use export::{Export, ExportError};
pub use open::{Edit, OpenError, find_bundles};
pub use package::{LeftOut, Package, Source};
pub use sources::{BuildError, Sources};
