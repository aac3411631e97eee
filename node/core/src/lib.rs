//! The use cases of a node.
//!
//! Each is a method of [`Node`] that takes the [`Actor`] who asks and a request of the `api` crate.
//! It is written once, here; every interface calls it. This crate knows no route or terminal.

mod access;
mod activity;
mod audit;
mod bundles;
mod catalog;
pub mod channels;
mod daemon;
mod derived;
mod doctor;
mod engines;
mod error;
mod events;
mod feed;
mod figures;
mod home;
pub mod hook;
mod ingest;
mod installs;
mod keys;
mod ledger;
mod library;
mod meaning;
mod memory;
mod modules;
mod node;
mod peers;
mod resolve;
mod search;
mod settings;
mod simulation;
mod status;
mod tasks;
mod traffic;
mod trust;
mod vault;

pub use access::Actor;
pub use agent::deerflow::Use;
pub use error::{Error, Result};
pub use figures::Figures;
pub use home::{Belongings, Claim, Home, KeyFile, Log, Running, Setup, Whose};
pub use ingest::Label;
pub use models::chat::Provider;
pub use node::Node;
pub use secrets::Passphrase;
pub use simulation::{Simulated, simulate};
pub use traffic::{Proxies, RateLimits};

/// Runs work that blocks on the disk or the processor, without holding up other tasks.
fn blocking<T>(work: impl FnOnce() -> T) -> T {
    tokio::task::block_in_place(work)
}

/// Bytes from the system's source of randomness.
fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    bytes
}

/// Locks a mutex. Ours guard data that is whole after every step, so a panic does not spoil it.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A path with its links resolved, or as it is if it leads nowhere.
fn real(path: &std::path::Path) -> std::path::PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// The items that lie `after` a cursor, at most `limit` of them.
fn page<T>(mut items: Vec<T>, after: impl Fn(&T) -> bool, limit: Option<usize>) -> Vec<T> {
    items.retain(after);
    items.truncate(limit.unwrap_or(usize::MAX));
    items
}

/// Refuses a `limit` that is too high. Cutting it would make a page look like the last.
fn page_size(limit: usize) -> Result<usize> {
    (limit <= api::LONGEST_PAGE).then_some(limit).ok_or_else(|| {
        Error::invalid(format!("`limit` is at most {}", api::LONGEST_PAGE))
            .hint("read on with `cursor`, which is the `id` of the last item read")
    })
}

/// What an index files a row under whose `field` is `value`, as the API spells it.
fn term(field: &str, value: &impl serde::Serialize) -> store::records::Term {
    store::records::Term::new(field, &serde_json::json!(value).to_string())
}
