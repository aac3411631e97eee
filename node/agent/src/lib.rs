//! Runs a bundle's workflow under the gate, with a model or without.
//!
//! A task is an append-only [`Journal`]. A first run, a run after an approval and a run after a
//! restart all take one path: [`Run::resume`] replays the journal and goes on from there. This
//! crate knows no peer or database; it reaches the node through [`Host`].

mod act;
mod answer;
mod budget;
pub mod deerflow;
mod host;
mod journal;
mod log;
mod model;
mod modules;
mod run;
mod steps;
mod stop;
#[cfg(test)]
mod tests;
mod tools;
mod workflow;
mod workspace;

pub use answer::Answer;
pub use budget::Budget;
pub use host::{Exchange, Host, HostError, News};
pub use journal::{Entry, Held, Journal, Posted, Receipt, Subject};
pub use model::{Brief, json_in};
pub use modules::Modules;
pub use run::{Ending, Run};
pub use sandbox::Folder;
pub use stop::RunError;
pub use tools::{Connections, Means, lack, outside};
pub use workflow::{Workflow, Workflows};
pub use workspace::Workspace;
