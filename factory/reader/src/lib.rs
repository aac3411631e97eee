//! Finds the documents in a source and reads them as Markdown, text or code.

mod boilerplate;
mod budget;
mod cited;
mod convert;
mod document;
#[cfg(test)]
mod fixtures;
mod git;
mod ignores;
mod names;
mod parents;
mod skipped;
mod source;
mod stamp;
mod walk;
mod web;

pub use budget::Budget;
pub use cited::{original_name, page_stem, split_url};
pub use document::{Document, Format, decode};
pub use git::{Checkout, GitError, GitSource};
pub use names::{is_litter, never_shared};
pub use parents::COPY_PREFIX;
pub use skipped::{Reason, Skipped};
pub use source::{Reading, read};
pub use stamp::Stamp;
pub use walk::{Found, Selection, Walk, WalkError, walk};
pub use web::{
    AddressError, AddressPolicy, Fetched, Reach, Site, SiteError, Snapshot, fetch, retry_after,
};
