//! The HTTP API. It reads a request, calls one use case and writes the reply; it decides nothing.

mod call;
mod events;
mod files;
mod guard;
mod hooks;
mod ingest;
mod local;
pub mod mcp;
mod metrics;
mod openapi;
mod routes;
mod serve;
mod traffic;

pub use local::local;
pub use serve::serve;
