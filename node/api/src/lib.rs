//! The types of the HTTP API, and a typed client for it.
//!
//! Each request type is a [`Call`]: it knows its route and its reply. The client, the router and
//! the OpenAPI document are all made from that, so they can't disagree.

/// Declares the route and the reply of request types. Options: the other constants of [`Call`].
macro_rules! calls {
    ($($method:ident $path:literal $call:ty => $reply:ty $(, for $rank:ident)? $({ $($option:item)* })?;)*) => {$(
        impl $crate::Call for $call {
            const METHOD: http::Method = http::Method::$method;
            const PATH: &str = $path;
            $(const NEEDS: $crate::access::Rank = $crate::access::Rank::$rank;)?
            type Reply = $reply;
            $($($option)*)?
        }
    )*};
}

pub mod access;
pub mod agents;
pub mod audit;
pub mod auth;
pub mod bundles;
mod call;
pub mod channels;
mod client;
pub mod config;
pub mod contents;
pub mod demo;
pub mod doctor;
mod error;
pub mod evaluate;
pub mod events;
pub mod factory;
pub mod hook;
pub mod ingest;
pub mod installs;
pub mod memory;
pub mod modules;
mod remote;
pub mod resolve;
pub mod stats;
pub mod status;
pub mod steps;
pub mod tasks;
pub mod trust;
pub mod users;
pub mod workers;

pub use call::{Call, Done, Envelope};
pub use client::{Arriving, Client, Failure, Transport};
pub use error::{Details, Error, Kind};
pub use remote::Remote;

/// The most tasks or audit entries of one reply.
pub const LONGEST_PAGE: usize = 1_000;
