//! MCP on standard input and output.

use crate::{Exit, Output, Result, session::Target};

pub(super) async fn run(_: &Target, _: Output) -> Result {
    Ok(Exit::Failed)
}
