//! Web sites as sources: a [`Site`] is read into a [`Snapshot`], and that gives documents.

mod client;
mod crawl;
mod failure;
mod frontier;
mod listing;
mod pace;
mod page;
mod policy;
mod robots;
mod scope;
mod single;
mod site;
mod snapshot;
mod start;
#[cfg(test)]
mod tests;

pub(crate) use self::scope::stem;
pub use self::{
    failure::SiteError,
    pace::retry_after,
    policy::{AddressError, AddressPolicy},
    single::{Fetched, fetch},
    site::{Reach, Site},
    snapshot::Snapshot,
};
