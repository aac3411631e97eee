//! Real nodes on loopback: the demo, the test harness and the benchmarks.
//!
//! Everything here drives the program as a user does, by running it.

mod bench;
mod demo;
mod dice;
mod error;
mod model;
pub mod netns;
mod node;
mod playground;
mod program;
mod redis;
mod service;
pub mod signing;
mod topology;

pub use bench::{Figure, Suite, bench};
pub use demo::{Line, demo};
pub use dice::Dice;
pub use error::{Error, Result};
pub use model::{Asked, Ending, Model, Reply, Said};
pub use node::Node;
pub use playground::{down, up};
pub use program::{Program, Ran, wait_until, write_files};
pub use redis::Redis;
pub use service::{Service, State};
pub use topology::Topology;
