//! The HTTP API. It reads a request, calls one use case and writes the reply; it decides nothing.

mod call;
mod guard;
mod local;
mod openapi;
mod routes;
mod serve;

pub use local::local;
pub use routes::router;
pub use serve::serve;
