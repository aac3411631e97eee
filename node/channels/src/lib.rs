//! Chat, MQTT, webhooks and trackers.
//!
//! Each service is a `Channel`: it turns what arrives into a message for the node, and a letter of
//! the node into requests. Who may ask, and what is said, is decided in `core`.

mod channel;
mod fault;
mod hook;
mod hub;
mod json;
mod postman;
mod services;
mod text;
mod web;

pub use hook::Hook;
pub use hub::{Acknowledgement, Hub};
