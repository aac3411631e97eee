//! The Model Context Protocol, on stdio and over HTTP.
//!
//! It is a client of the API like any other, so every call passes the API's checks. It never makes
//! a call that consents, approves or changes trust. Only `task`, which serves DeerFlow, is none.

mod ask;
mod bundles;
mod caller;
mod handler;
mod http;
mod person;
mod stdio;
pub(crate) mod task;
mod text;
mod tools;

pub(crate) use self::http::routes;
pub use self::{caller::Caller, stdio::stdio};
