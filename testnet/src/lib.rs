//! Real nodes on loopback: the demo, the test harness and the benchmarks.
//!
//! Everything here drives the program as a user does, by running it.

mod bench;
mod demo;
mod error;
mod node;
mod playground;
mod program;

pub use bench::{Figure, bench};
pub use demo::{Line, demo};
pub use error::{Error, Result};
pub use node::Node;
pub use playground::{Topology, down, up};
pub use program::{Program, Ran, wait_until, write_files};
