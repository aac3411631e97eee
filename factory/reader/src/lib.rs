//! Finds the documents in a source and reads them as text.

mod budget;
mod document;
#[cfg(test)]
mod fixtures;
mod ignores;
mod names;
mod skipped;
mod source;
mod walk;

pub use budget::Budget;
pub use document::{Document, Format, decode};
pub use names::{is_litter, never_shared};
pub use skipped::{Reason, Skipped};
pub use source::{Reading, read};
pub use walk::{Found, Selection, Walk, WalkError, walk};
